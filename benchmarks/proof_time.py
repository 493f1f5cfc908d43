"""How long the proof keeps a run waiting, in runs of the suite.

Usage: python benchmarks/proof_time.py [SECONDS]

The suite is pytest with one test that sleeps for SECONDS (10 by default). The baseline runs first and is not
counted, as a run has it done beside discovery. Each ratio is the proof's wall time over the mean of two
plain runs of the suite, one just before the proof and one just after. Probes are off: probe_time.py has them.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import proving
from fakes.kit import PYTEST, edited

from helm_tools.git.repo import Repo
from helm_tools.proof.model import Suite
from helm_tools.proof.prover import Prover

FIX = {"shop.py": ("total - off", "max(total - off, 0)")}
NEW_FILE = "from shop import price\n\n\ndef test_floor():\n    assert price(1, 5) == 0\n"
CHANGES = {
    "a fix, and a test appended": FIX | PYTEST.red_test,
    "a fix, and a new test file": FIX | {"tests/test_floor.py": NEW_FILE},
    "a refactor": {"shop.py": ("total - off", "-off + total")},
    "a fix, and an old test edited": FIX | {"tests/test_shop.py": ("(100, 30) == 70", "(1, 5) == 0")},
}


def timed(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def measure(name: str, seconds: float, scratch: Path) -> None:
    env, folder = proving.environment(scratch), scratch / "shop"
    os.environ["HELMCTL_HOME"] = env["HELMCTL_HOME"]
    slow = f"import time\n\n\ndef test_slow():\n    time.sleep({seconds})\n"
    files = PYTEST.files | {"tests/test_slow.py": slow}
    proving.commit_files(folder, files, env)
    proving.commit_files(folder, edited(files, CHANGES[name]), env)
    trees = scratch / "trees"

    def plain() -> None:
        subprocess.run(PYTEST.command, shell=True, cwd=folder, env=env, check=True, capture_output=True)

    suite = Suite(f"git rev-parse HEAD^{{tree}} >>{trees}; {PYTEST.command}", probes=False)
    with Prover(Repo(folder), suite, scratch / "proof", scratch / "logs", env) as prover:
        prover.baseline("HEAD~")
        before, proof, after = timed(plain), timed(lambda: prover.prove("HEAD~", "HEAD")), timed(plain)
        assert prover.prove("HEAD~", "HEAD").clean
    ran = trees.read_text().split()
    ratio, repeats = 2 * proof / (before + after), len(ran) - len(set(ran))
    print(f"{name:32}{ratio:.2f} runs of {before:.1f} s; {len(ran) - 1} cells, {repeats} trees run twice")


if __name__ == "__main__":
    for change in CHANGES:
        with tempfile.TemporaryDirectory() as place:
            measure(change, float(sys.argv[1]) if sys.argv[1:] else 10, Path(place))
