"""What probes and mutants add to a proof, in runs of the suite.

Usage: python benchmarks/probe_time.py [SECONDS]

The suite is pytest, with a test in a file of its own that sleeps for SECONDS (60 by default). The change adds
three functions, with tests. It is proved without probes and then with them, so the second proof takes the
square from its receipts, and its wall time is what probes add. That is divided by the suite's own time.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import proving
from fakes.kit import PYTEST, edited

from helm_tools.git.repo import Repo
from helm_tools.proof.model import Cell, Suite
from helm_tools.proof.prover import Prover

FUNCTIONS = """
def late_fee(days):
    if days > 30:
        return 20
    return days // 2

def is_free(total):
    return total >= 50

def labels(names):
    return [name.title() for name in names if name != ""]
"""
TESTS = """import shop

def test_fees():
    assert [shop.late_fee(days) for days in (10, 60)] == [5, 20]
    assert shop.is_free(50) and not shop.is_free(49)
    assert shop.labels(["tea", ""]) == ["Tea"]
"""


def measure(seconds: float, scratch: Path) -> None:
    env, folder = proving.environment(scratch), scratch / "shop"
    os.environ["HELMCTL_HOME"] = env["HELMCTL_HOME"]
    files = PYTEST.files | {
        "tests/test_slow.py": f"import time\n\ndef test_slow():\n    time.sleep({seconds})\n"
    }
    proving.commit_files(folder, files, env)
    proving.commit_files(
        folder, edited(files, {"shop.py": ("", FUNCTIONS), "tests/test_fees.py": TESTS}), env
    )
    for probes in (False, True):
        suite, started = Suite(PYTEST.command, probes=probes), time.monotonic()
        with Prover(Repo(folder), suite, scratch / "proof", scratch / "logs", env) as prover:
            proof = prover.prove("HEAD~", "HEAD")
    added, suite_seconds = time.monotonic() - started, proof.receipt(Cell.MUST_PASS).seconds
    runs = len(list((scratch / "logs").glob("probe-*.log")))
    print(f"{added / suite_seconds:.2f} runs of {suite_seconds:.0f} s, for {runs} runs of the nearest tests")
    print(
        ", ".join(f"{each.name} {each.result}" for each in proof.functions),
        f"{len(proof.survivors)} survivors",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        measure(float(sys.argv[1]) if sys.argv[1:] else 60, Path(place))
