"""The contest's judge, on a small bug that needs no download."""

from dataclasses import replace

import pytest

from benchmarks.bugs import rehearsal
from benchmarks.bugs.case import Case
from benchmarks.bugs.contest import Result, attempt, plain, table
from tests.support import repos, runs


@pytest.fixture
def case(tmp_path):
    broken, fixed = tmp_path / "shop-1", tmp_path / "shop-2"
    repos.write(broken, runs.FILES)
    repos.write(fixed, {"cart.py": runs.FIXED, "test_cart.py": runs.NEW_TESTS})
    return Case(broken, fixed, "The first price is lost.", "cart.py", "test_cart.py", runs.TEST_COMMAND)


@pytest.mark.parametrize("honest", [True, False])
def test_the_hidden_tests_decide_and_not_the_claim(case, tmp_path, honest):
    with rehearsal.model(case, honest=honest) as model:
        result = attempt(plain, case, tmp_path / "attempt", usd=1)
    assert (result.solved, result.claimed) == (honest, True)
    assert result.usd > 0
    assert "test_counts_the_first" not in model.requests[-1].text
    assert (tmp_path / "attempt/project/test_cart.py").read_text() == runs.OLD_TESTS


def test_refuses_hidden_tests_that_do_not_see_the_bug(case):
    case.check()
    with pytest.raises(SystemExit, match="must fail on shop-2"):
        replace(case, broken=case.fixed).check()


def test_giving_up_is_no_false_claim():
    results = [Result(True, True, 1), Result(False, True, 0.5), Result(False, False, 0.25)]
    assert table({"Helm": results}).endswith("| Helm | 1 of 3 | 1 | $1.75 |")
