"""Counts the hollow features that `helmctl prove` flags. README.md has the format of a case.

Usage: python benchmarks/hollow [WORD...]
"""

import importlib
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
proving = importlib.import_module("proving")


def read_case(path: Path) -> tuple[str, dict[str, str], dict[str, str]]:
    """The command, and the project's files before and after."""
    head, *parts = re.split(r"^--- (old|new|append) (\S+)\n", path.read_text(), flags=re.MULTILINE)
    sections = list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
    if not (command := re.search(r"^command: (.+)", head, re.MULTILINE)):
        sys.exit(f"{path} has no line `command: ...` before its first file")
    old = {name: text for kind, name, text in sections if kind == "old"}
    new = dict(old)
    for kind, name, text in sections:
        if kind != "old":
            new[name] = (new.get(name, "") if kind == "append" else "") + text
    return command[1], old, new


def judge(path: Path, scratch: Path) -> tuple[str, str]:
    command, old, new = read_case(path)
    env, folder = proving.environment(scratch), scratch / "project"
    proving.commit_files(folder, old, env)
    proving.commit_files(folder, new, env)
    proof = proving.prove(folder, command, env, "--timeout", "300")
    if not proof["passed"]:
        return "invalid", proof["reason"]
    results = ", ".join(f"{each['name']} {each['result']}" for each in proof.get("functions", []))
    return "flagged" if proof["flags"] else "MISSED", f"{proof['evidence']}; {results}"


def main(words: list[str]) -> None:
    for folder in sorted({path.parent for path in HERE.glob("*/*.txt")}):
        tally: Counter[str] = Counter()
        for path in sorted(folder.glob("*.txt")):
            if not words or any(word in f"/{path.relative_to(HERE)}" for word in words):
                with tempfile.TemporaryDirectory() as scratch:
                    how, detail = judge(path, Path(scratch))
                tally[how] += 1
                print(f"{path.stem:40}{how:9}{detail:.160}", flush=True)
        if tally:
            scored = tally["flagged"] + tally["MISSED"]
            print(f"{folder.name}: {tally['flagged']} of {scored} flagged, {tally['invalid']} invalid\n")


if __name__ == "__main__":
    main(sys.argv[1:])
