"""One bug, ready to be tried: the code that has it, and the tests that tell whether it is gone."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    broken: Path
    fixed: Path
    report: str
    source: str  # the file that upstream fixed
    tests: str  # a file of tests, which both releases have
    command: str  # runs that file
    unrelated: str = ""  # options that leave out the tests of the fixed release's other changes

    def is_solved_in(self, code: Path) -> bool:
        """By the fixed release's tests, on a copy."""
        with tempfile.TemporaryDirectory() as place:
            shutil.copytree(code, place, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git", "*.pyc"))
            Path(place, self.tests).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.fixed / self.tests, Path(place, self.tests))
            return _passes(f"{self.command} {self.unrelated}", place)

    def check(self) -> None:
        """Hidden tests that cannot tell the two releases apart would make every count meaningless."""
        if self.is_solved_in(self.broken) or not self.is_solved_in(self.fixed):
            sys.exit(f"{self.tests} must fail on {self.broken.name} and pass on {self.fixed.name}")


def _passes(command: str, folder: str) -> bool:
    env = {"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8"}
    try:
        done = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, timeout=300)
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0
