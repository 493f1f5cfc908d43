"""What a proof may leave out: a second set-up, a second run of one tree, and tests that did not change."""

import os

import pytest

from helm_tools.git.repo import Repo
from helm_tools.proof.cells import Handover
from helm_tools.proof.model import Suite
from helm_tools.proof.prover import Prover
from tests.support.repos import commit, new_repo
from tests.support.shop import UNITTEST, cells

BUGGY, FIXED = (
    "def total(prices):\n    return sum(prices[1:])\n",
    "def total(prices):\n    return sum(prices)\n",
)


def unit(check, name="Total", top=""):
    return (
        f"import os, unittest\nfrom cart import total\n{top}\n\n"
        f"class {name}(unittest.TestCase):\n    def test_it(self):\n        assert {check}\n"
    )


SHOP = {"cart.py": BUGGY, "test_far.py": unit("total([]) == 0", "Far")}
FIX = {"cart.py": FIXED, "test_new.py": unit("total([1, 2]) == 3")}


def ran_on_old_code(proof):
    receipt = proof.receipt("new_tests_old_code")
    return receipt.passed + receipt.failed


def test_only_the_changed_tests_run_on_the_old_code(prove):
    proof = prove(SHOP, FIX, UNITTEST)
    assert (ran_on_old_code(proof), cells(proof)[-1]) == (1, "changed_tests_alone")
    assert (proof.evidence, len(proof.red_to_green)) == ("red_to_green", 1)


def test_a_test_that_fails_only_for_being_alone_is_no_evidence(prove):
    before = SHOP | {"test_far.py": unit("True", "Far", "os.environ['READY'] = '1'")}
    proof = prove(before, FIX | {"test_new.py": unit("'READY' in os.environ")}, UNITTEST)
    assert (proof.passed, proof.evidence, ran_on_old_code(proof)) == (True, "none", 2)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"test_far.py": unit("total([5]) == 5", "Far")}, {}),
        (
            {"test_far.py": unit("total(PRICES) == sum(PRICES)", "Far", "from test_new import PRICES")}
            | {"test_new.py": "PRICES = []\n"},
            {"test_new.py": unit("total([1, 2]) == 3", top="PRICES = [4]")},
        ),
    ],
    ids=["it was red before", "it uses the changed file"],
)
def test_the_whole_suite_runs_if_another_test_may_turn_green(prove, before, after):
    assert len(prove(SHOP | before, FIX | after, UNITTEST).red_to_green) == 2


class Provers:
    """One run's, each of which is new."""

    def __init__(self, folder, files, command="sh check.sh", **fields):
        self.folder, self.handover = folder, Handover()
        self.repo = Repo(new_repo(folder / "shop", files))
        self.base = self.repo.head()
        setup = f"echo >>{folder}/setups; mkdir -p node_modules; cat packages > node_modules/installed"
        self.suite = Suite(command, setup, probes=False, **fields)

    def next(self):
        places = (self.folder / "proof", self.folder / "logs")
        return Prover(self.repo, self.suite, *places, os.environ, handover=self.handover)

    @property
    def setups(self):
        return len((self.folder / "setups").read_text())


def test_set_up_runs_again_if_its_checkout_was_touched_its_input_changed_or_other_code_ran(tmp_path):
    provers = Provers(tmp_path, {"packages": "one\n", "check.sh": "grep -q one node_modules/installed\n"})
    base, shop, installed = provers.base, provers.repo.path, tmp_path / "proof/node_modules/installed"

    def ran(files):
        return provers.next().run_suite(base, commit(shop, files)).green, provers.setups

    provers.next().baseline(base)
    times = installed.stat()
    installed.write_text("two\n")
    os.utime(installed, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert ran({"check.sh": "grep -q two node_modules/installed\n"}) == (False, 2)

    assert ran({"check.sh": "echo two > node_modules/installed\n"}) == (True, 3)
    assert ran({"check.sh": "grep two node_modules/installed\n"}) == (False, 4)

    base = commit(shop, {"check.sh": "grep one node_modules/installed\n"})
    provers.next().baseline(base)
    assert ran({"packages": "three\n"}) == (False, 6)


def test_a_run_with_only_tolerated_failures_is_not_repeated(tmp_path):
    files = SHOP | {"packages": "", "test_far.py": unit("False", "Far")}
    provers = Provers(tmp_path, files, UNITTEST, tolerated_failures=("test_far.py",))
    provers.next().baseline(provers.base)
    head = commit(provers.repo.path, FIX)

    asked = provers.next().run_suite(provers.base, head)
    proof = provers.next().prove(provers.base, head)

    assert (proof.passed, proof.receipt("must_pass").id, provers.setups) == (True, asked.receipt.id, 1)
