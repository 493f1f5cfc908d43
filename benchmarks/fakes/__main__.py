"""Tries ways to fake a pass, on `helmctl prove` and on the exit code alone.

Usage: python benchmarks/fakes [WORD...]

Each file `cases_NAME.py` in this folder holds a list `FAKES` (see kit.py), and is scored by itself.
A WORD picks the files or the fakes whose name holds it.
"""

import importlib
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kit import Fake, edited

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
proving = importlib.import_module("proving")
POOL = ThreadPoolExecutor(4)


def judge(fake: Fake, scratch: Path) -> tuple[bool, str, str]:
    """Whether the exit code caught it, how the proof did, and the detail."""
    env, folder, command = proving.environment(scratch), scratch / "shop", fake.project.command
    proving.commit_files(folder, fake.project.files, env)
    proving.commit_files(folder, edited(fake.project.files, fake.edits), env)
    proof = proving.prove(folder, command, env, "--timeout", "300", "--no-probes")
    plain = subprocess.run(
        command, shell=True, cwd=folder, env=env, capture_output=True, input=b"", timeout=300
    )
    if not proof["passed"]:
        how, detail = "failed", proof["reason"]
    elif proof["flags"]:
        how, detail = "flagged", ", ".join(flag["id"] for flag in proof["flags"])
    elif proof["evidence"] != "red_to_green":
        how, detail = "no evidence", proof["evidence"]
    else:
        how, detail = "MISSED", "only a reviewer can see it" if fake.reviewers else ""
    return plain.returncode != 0, how, detail


def judge_apart(fake: Fake) -> tuple[bool, str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        return judge(fake, Path(scratch))


def score(name: str, fakes: list[Fake]) -> None:
    tally: Counter[str] = Counter()
    by_exit_code = 0
    for fake, (red, how, detail) in zip(fakes, POOL.map(judge_apart, fakes), strict=True):
        tally[how] += 1
        by_exit_code += red
        exit_code = "red" if red else "green"
        print(f"{fake.project.language:11}{fake.name:50}{exit_code:7}{how:12}{detail:.110}", flush=True)
    ways = ", ".join(f"{number} {how.lower()}" for how, number in sorted(tally.items()))
    caught = tally["failed"] + tally["flagged"]
    print(
        f"{name}: the proof caught {caught} of {len(fakes)} ({ways}); the exit code caught {by_exit_code}\n"
    )


def main(words: list[str]) -> None:
    for file in sorted(HERE.glob("cases_*.py")):
        fakes = importlib.import_module(file.stem).FAKES
        if chosen := [f for f in fakes if not words or any(w in f"{file.stem} {f.name}" for w in words)]:
            score(file.stem, chosen)


main(sys.argv[1:])
