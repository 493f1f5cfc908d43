"""What the benchmarks of the proof share: scratch repositories, and `helmctl prove` with a scratch store."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def environment(scratch: Path) -> dict[str, str]:
    """This project's own Python and tools, and none of the caller's settings."""
    tools = [Path(sys.executable).parent, ROOT / ".tools/bin", ROOT / ".tools/node/node_modules/.bin"]
    return {
        "PATH": os.pathsep.join([*map(str, tools), os.environ["PATH"]]),
        "HOME": str(scratch),
        "HELMCTL_HOME": str(scratch / "state"),
        "LANG": "C.UTF-8",
        "CGO_ENABLED": "0",
        "GOCACHE": str(ROOT / ".tools/go-cache"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "npm_config_update_notifier": "false",
    }


def commit_all(folder: Path, env: dict[str, str]) -> None:
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
    for args in (["init", "-qb", "main"], ["add", "-Af"], ["commit", "-qm", "Change", "--allow-empty"]):
        if args[0] != "init" or not (folder / ".git").exists():
            subprocess.run([*git, *args], cwd=folder, env=env, check=True)


def commit_files(folder: Path, files: dict[str, str], env: dict[str, str]) -> None:
    """Commit a tree of exactly these files. One that starts with #! can be run."""
    folder.mkdir(exist_ok=True)
    if (folder / ".git").exists():
        subprocess.run(["git", "rm", "-rq", "."], cwd=folder, env=env, check=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
    commit_all(folder, env)


def prove(folder: Path, command: str, env: dict[str, str], *options: str) -> dict:
    """The proof of the last commit."""
    argv = [sys.executable, "-m", "helm_tools", "prove", "--json", "--dir", str(folder), "--base", "HEAD~"]
    done = subprocess.run(
        [*argv, "--test-command", command, *options], env=env, capture_output=True, text=True
    )
    if '"passed"' not in done.stdout:
        sys.exit(f"helmctl prove gave no proof for {folder}:\n{done.stderr}")
    return json.loads(done.stdout)
