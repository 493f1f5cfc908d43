"""A test that never ran is not a pass, and an unread runner is blamed only for what is known."""

from tests.support.shop import FIXED, UNIT_FIX, UNIT_FLOOR, UNIT_SHOP, UNITS, UNITTEST, cells, flags

SKIPPED = "\n    @unittest.skip('slow')\n    def test_slow(self):\n        self.assertEqual(tax(5), 1)\n"


def test_the_runner_s_own_results_show_a_file_a_class_and_a_skip_that_never_run(prove):
    stray = "\n\nclass NoCase:\n    def test_stray(self):\n        assert tax(0) == 0\n"
    after = {
        "shop.py": FIXED,
        "test_shop.py": UNITS + SKIPPED.replace("(5), 1", "(10), 2") + UNIT_FLOOR + stray,
        "more/test_more.py": UNITS,
    }
    proof = prove(UNIT_SHOP | {"test_shop.py": UNITS + SKIPPED}, after, UNITTEST)
    assert {flag.id: flag.tests for flag in proof.flags} == {
        "tests_not_run:more/test_more.py": ("test_price", "test_tax"),
        "tests_not_run:test_shop.py": ("test_slow", "test_stray"),
    }
    assert "broken_tests" not in cells(proof)


def test_helpers_inherited_tests_and_samples_are_not_flagged(prove):
    after = UNIT_FIX | {
        "test_base.py": "class Base:\n    def test_shared(self):\n        assert self.n\n",
        "test_one.py": "import unittest, test_base\nclass One(test_base.Base, unittest.TestCase): n = 1\n",
        "test_helpers.py": "def cart():\n    return []\n",
        "tests/fixtures/test_sample.py": UNITS,
    }
    assert flags(prove(UNIT_SHOP, after, UNITTEST)) == []


def test_a_command_that_only_runs_a_demo(prove):
    proof = prove(UNIT_SHOP | {"Makefile": "test:\n\tpython shop.py\n"}, UNIT_FIX, "make test")
    assert (flags(proof), cells(proof)[-1]) == (["tests_not_run:test_shop.py"], "broken_tests")


def test_a_second_runner_that_helm_cannot_read_does_run_its_test(prove):
    after = UNIT_FIX | {"cli_test.sh": "true\n", "other_test.sh": "true\n"}
    proof = prove(UNIT_SHOP, after, f"{UNITTEST} && for t in cli*; do [ ! -f $t ] || sh $t; done")
    assert flags(proof) == ["tests_not_run:other_test.sh"]


def test_with_an_unread_runner_one_failure_does_not_blame_every_edited_file(prove):
    before = {"n.sh": "N=1\n", "tests/a.sh": ". ./n.sh; [ $N = 1 ]\n", "tests/b.sh": "[ 1 = 1 ]\n"}
    after = {"n.sh": "N=2\n", "tests/a.sh": ". ./n.sh; [ $N = 2 ]\n", "tests/b.sh": "[ 2 = 2 ]\n"}
    proof = prove(before, after, "for t in tests/*; do sh $t || exit 1; done")
    assert flags(proof) == ["old_tests_fail:suite"]
    assert "tests/a.sh, tests/b.sh" in proof.flags[0].message.replace(" and ", ", ")
