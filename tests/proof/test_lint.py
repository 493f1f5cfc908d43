"""Lint as a part of the proof."""

import subprocess

import pytest

from helm_tools.git.repo import Repo
from helm_tools.proof import report
from helm_tools.proof.lint import installation_check
from helm_tools.proof.model import Suite
from helm_tools.proof.receipts import receipt_problem
from helm_tools.shared.errors import HelmError
from tests.support.repos import commit, new_repo
from tests.support.shop import FIXED, UNIT_FIX, UNIT_SHOP, UNITTEST, cells

NO_TODO = "! grep -Hn TODO *.py"
FORMAT = "sed 's/ *$//' shop.py >tidy && mv tidy shop.py && echo >>uv.lock"
SHOP = UNIT_SHOP | {"uv.lock": "version = 1\n"}


def results(proof):
    return [(each.passed, each.failed_before) for each in proof.lint]


def test_each_failure_is_told_with_its_output_and_the_suite_does_not_run(prove, tmp_path):
    proof = prove(
        SHOP,
        {"shop.py": FIXED + "# TODO  \n"},
        f"touch {tmp_path}/ran",
        lint_commands=(FORMAT, "true", NO_TODO),
    )
    assert (proof.passed, results(proof)) == (False, [(False, False), (True, False), (False, False)])
    assert cells(proof) == ["lint_baseline"] * 2 + ["lint"] * 3
    assert not (tmp_path / "ran").exists()
    assert [receipt_problem(Repo(tmp_path / "my shop"), each) for each in proof.receipts] == [None] * 5
    for text in (report.failure_text(proof), report.proof_text(proof)):
        assert "shop.py:7:# TODO" in text and "it rewrote shop.py)" in text


def test_an_old_failure_is_reported_and_only_it_is_tried_on_the_target(prove, tmp_path):
    proof = prove(SHOP | {"old.py": "# TODO\n"}, UNIT_FIX, UNITTEST, lint_commands=(FORMAT, NO_TODO))
    assert (proof.clean, proof.evidence, results(proof)) == (
        True,
        "red_to_green",
        [(True, False), (False, True)],
    )
    assert [each.command for each in proof.receipts if each.cell == "lint_baseline"] == [NO_TODO]
    notes = report.reviewer_notes(Repo(tmp_path / "my shop"), proof)
    for text in (notes, report.square_markdown(proof), report.proof_text(proof)):
        assert NO_TODO in text and "as it does on the target" in text
    assert f"**Command:** `{UNITTEST}`" in report.square_markdown(proof)


def test_a_merged_result_is_linted_even_with_no_suite(tmp_path, prover_for):
    folder = new_repo(tmp_path / "shop", SHOP)
    with prover_for(folder, Suite("none", lint_commands=(NO_TODO,))) as prover:
        clean = prover.prove_merged(commit(folder, {"a.py": "\n"}))
        assert not prover.prove_merged(commit(folder, {"a.py": "# TODO\n"})).passed
    assert (clean.passed, cells(clean)) == (True, ["lint"])
    assert "lint only" in report.square_markdown(clean) and "Evidence" not in report.square_markdown(clean)


@pytest.mark.parametrize("command", ["no-such-linter .", "python -m no_such_linter", "make lint"])
def test_a_linter_that_is_missing_is_no_old_failure(prove, command):
    with pytest.raises(HelmError, match=r"cannot start.*no.such.linter"):
        prove(SHOP | {"Makefile": "lint:\n\tno-such-linter\n"}, UNIT_FIX, UNITTEST, lint_commands=(command,))


@pytest.mark.parametrize(
    ("before", "after"), [({"lint": "exit 1\n"}, {"lint": None}), ({}, {"lint": "exit 1\n"})]
)
def test_a_linter_that_starts_on_one_side_only_excuses_nothing(prove, before, after):
    assert not prove(SHOP | before, after, UNITTEST, lint_commands=("bash lint",)).passed


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("no-such-linter check .", "no-such-linter"),
        ("cd . && A=1 node_modules/.bin/eslint .", "node_modules/.bin/eslint"),
        ("python -m no_such_linter .", "no_such_linter"),
        ("python -m compileall .", None),
        (NO_TODO, None),
        ("scripts/lint", None),
        ("no-such-linter || true", None),
        (". env/activate && no-such-linter", None),
        ("$LINTER .", None),
    ],
)
def test_a_missing_linter_is_found_without_linting(command, missing, tmp_path):
    tool, check = installation_check(command) or (None, "true")
    assert (tool if subprocess.run(["bash", "-c", check], cwd=tmp_path).returncode else None) == missing
