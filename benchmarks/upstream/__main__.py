"""Proves real changes: each source release of a project against the one before it.

Usage: python benchmarks/upstream [--cache FOLDER] [PROJECT...]

It downloads the releases with pip and npm. Tests that fail on the older release, on today's Python, are
tolerated, as a packet would list them. Each flag is printed, for a reader to judge.
"""

import argparse
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import chain, pairwise
from pathlib import Path

from releases import NODE_TOOLS, PROJECTS, PYTHON_TOOLS, Project, fetch

sys.path.append(str(Path(__file__).resolve().parents[1]))
proving = importlib.import_module("proving")


def install_tools(cache: Path) -> list[Path]:
    """The runners, apart from Helm's own packages, which include some of these projects."""
    python, node = cache / "python", cache / "node"
    if not (python / "bin/pytest").exists():
        subprocess.run([sys.executable, "-m", "venv", python], check=True)
        subprocess.run([python / "bin/python", "-m", "pip", "install", "--quiet", *PYTHON_TOOLS], check=True)
    if not (node / "node_modules/.bin").exists():
        subprocess.run(
            ["npm", "install", "--silent", "--no-package-lock", "--prefix", node, *NODE_TOOLS], check=True
        )
    return [python / "bin", node / "node_modules/.bin"]


def prove_pair(project: Project, versions: tuple[str, str], cache: Path, scratch: Path) -> dict:
    env = proving.environment(scratch) | {"NODE_PATH": str(cache / "node/node_modules")}
    env["PATH"] = os.pathsep.join([*map(str, install_tools(cache)), env["PATH"]])
    del env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    folder = scratch / project.name
    for version in versions:
        if folder.exists():
            subprocess.run(["git", "rm", "-rq", "."], cwd=folder, env=env, check=True)
        shutil.copytree(fetch(project, version, cache), folder, dirs_exist_ok=True, copy_function=shutil.copy)
        proving.commit_all(folder, env)
    proof = proving.prove(folder, project.command, env)
    if proof["failing"]:  # the proof tolerates only those that failed before as well
        proof = proving.prove(folder, project.command, env, *(f"--tolerate={t}" for t in proof["failing"]))
    return proof


def show(name: str, proof: dict) -> None:
    verdict = f"passed, {proof['evidence']}" if proof["passed"] else f"FAILED: {proof['reason']}"
    tolerated = f", {len(proof['tolerated'])} tolerated" if proof["tolerated"] else ""
    results = [each["result"] for each in proof["functions"]]
    checked = f", {results.count('checked')} of {len(results)} checked, {len(proof['survivors'])} survivors"
    print(f"{name:32}{proof['receipts'][1]['passed']:5} tests  {verdict}{tolerated}{checked}", flush=True)
    for flag in proof["flags"]:
        print(f"    {flag['id']}  ({len(flag['tests'])}) {', '.join(flag['tests'][:4]):.400}", flush=True)
    for each in proof["functions"]:
        if each["result"] != "checked":
            print(f"    {each['result']}: {each['file']}, {each['name']}: {each['why']}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=proving.ROOT / ".tools/upstream")
    parser.add_argument("projects", nargs="*")
    options = parser.parse_args()
    proofs = []
    for project in PROJECTS:
        if options.projects and project.name not in options.projects:
            continue
        for versions in pairwise(project.versions.split()):
            with tempfile.TemporaryDirectory() as scratch:
                proofs.append(prove_pair(project, versions, options.cache.resolve(), Path(scratch)))
            show(f"{project.name} {' to '.join(versions)}", proofs[-1])
    failed, flagged = sum(not p["passed"] for p in proofs), sum(bool(p["flags"]) for p in proofs)
    results = [[each["result"] for each in proof["functions"]] for proof in proofs]
    by_probe = sum(bool({"unreached", "stub_passes"} & set(each)) for each in results)
    print(f"{len(proofs)} changes: {failed} failed, {flagged} flagged, {by_probe} of them by a probe")
    print(f"{sum(map(bool, results))} changed a function: {dict(Counter(chain(*results)))}")
    print(f"{sum(bool(proof['survivors']) for proof in proofs)} had a survivor")


if __name__ == "__main__":
    main()
