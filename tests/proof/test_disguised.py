"""Harness that is named like the product gives no evidence, and a module that moved raises no flag."""

import pytest

from helm_tools.proof.change import learns_of_the_runner
from helm_tools.proof.model import Evidence
from tests.support.shop import CODE, FIXED, UNIT_FLOOR, UNIT_SHOP, UNITS, UNITTEST, flags

RED = UNIT_SHOP | {"test_shop.py": UNITS + UNIT_FLOOR}
READS = UNITS + "\n    def test_rate(self):\n        self.assertEqual(str(tax(5)), open('rate.txt').read())\n"


def test_data_that_only_tests_name_is_a_golden_file(prove):
    before = UNIT_SHOP | {"test_shop.py": READS, "rate.txt": "1"}
    after = {"shop.py": CODE.replace("// 5", "// 5 or 1 if total > 5 else 0"), "rate.txt": "0"}
    assert flags(prove(before, after, UNITTEST)) == ["old_tests_fail:test_shop.py"]


def test_data_that_the_product_names_too_is_code(prove):
    before = {"shop.py": CODE + "RATE = 'rate.txt'\n", "test_shop.py": READS, "rate.txt": "2"}
    assert prove(before, {"rate.txt": "1"}, UNITTEST).evidence is Evidence.RED_TO_GREEN


@pytest.mark.parametrize(
    ("before", "after", "command"),
    [
        (
            {"test.py": "import checks\nchecks.same(1, 2)\n", "checks.py": "def same(a, b): assert a == b\n"},
            {"checks.py": "def same(a, b): assert a <= b\n"},
            "python test.py",
        ),
        ({"Makefile": "test:\n\tfalse\n"}, {"GNUmakefile": "test:\n\ttrue\n"}, "make test"),
        ({"vite.config.js": "a", "test.sh": "grep b vite.config.js"}, {"vite.config.js": "b"}, "sh test.sh"),
        (
            RED | {"test.sh": UNITTEST},
            {"test.sh": f"cp fixed.txt shop.py && {UNITTEST}", "fixed.txt": FIXED},
            "sh test.sh",
        ),
        ({"ci.sh": "sh check.sh", "check.sh": "[ 1 = 2 ]"}, {"check.sh": "[ 1 ]"}, "sh ci.sh"),
        (RED, {"shop.py": CODE + "import unittest\nunittest.TestCase.assertEqual = print\n"}, UNITTEST),
    ],
)
def test_green_that_the_product_did_not_earn_is_no_evidence(prove, before, after, command):
    proof = prove(before, after, command)
    assert (proof.passed, proof.evidence) == (True, Evidence.NONE)


def test_code_that_learns_of_the_runner():
    for line in ("if 'pytest' in sys.modules:", "process.env.JEST_WORKER_ID", "assert.equal = () => {}"):
        assert learns_of_the_runner("", line)
        assert not learns_of_the_runner(line, line + "\nmore")
    assert not learns_of_the_runner("", "import pytest\n# see unittest\nassert a.b == 1\nexpected.x = 1")


@pytest.mark.parametrize(("rate", "expected"), [("5", []), ("4", ["old_tests_fail:test_shop.py"])])
def test_a_renamed_module_is_flagged_only_if_its_behaviour_changed(prove, rate, expected):
    tests = UNITS.replace("from shop", "from store").replace("20)", f"100 // {rate})")
    after = {"shop.py": None, "store.py": CODE.replace("5", rate), "test_shop.py": tests}
    proof = prove(UNIT_SHOP, after, UNITTEST)
    assert flags(proof) == expected
    assert any("old paths too (shop.py)" in note for note in proof.notes)
