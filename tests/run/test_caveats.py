"""What the agents admit, and where it goes."""

from dataclasses import replace

import pytest

from helm_tools.cli import run_view
from helm_tools.policy.model import Limits, Policy
from helm_tools.proof.model import Flag, FlagCode, Lint, Probed, ProbeResult, Survivor
from helm_tools.review.model import Criterion, Finding
from helm_tools.run import events as e
from helm_tools.run import storage
from helm_tools.run.approval import approval_of
from helm_tools.run.machine import advance
from helm_tools.run.pulls import with_facts
from helm_tools.run.record import Caveat, Stack
from helm_tools.run.reports import caveats_in, caveats_of, read_report, reported_failure
from helm_tools.run.session.agent import _escalation
from helm_tools.run.state import State
from helm_tools.run.status import status
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import Stage
from tests.support.records import HEAD, OTHER, PROOF, VERDICT, at_the_gate, new_run

NIT = Finding("a.py", 3, "nit", "A shorter name.")
READY = {"state": State.READY, "blockers": (Blocker("needs_approval", "merge: ask", "helmctl approve it"),)}


@pytest.mark.parametrize(
    "report",
    [
        "## Result\nFAILED",
        "## Result\n**FAILED**\n\nThe total is wrong.",
        "## Result: failed\nThe total is wrong.",
        "## Result\nFailed: `pytest`, 1 failed, 3 passed.",
        "## Result\nFAILED. The new test failed before the fix, and still does.",
        "## Result\n❌ Failed - the second criterion does not hold.",
        "## Result\n`pytest -q`: 2 failed, 10 passed.",
        "## Result\nThe tests still fail. I have not fixed it.",
        "## Result\nThe new test failed before the fix. The suite does not pass.",
        "FAILED: the total is wrong.\n\n## Result\nSee above.",
        "## Result\nPassed: 3 tests.\n\n## Criteria\n- The total is 3: NOT MET",
    ],
)
def test_a_report_of_failure_is_seen(report):
    assert reported_failure(Stage.TESTING, report)


@pytest.mark.parametrize(
    "report",
    [
        "## Result\nPassed. The new test failed before the fix.",
        "## Result\nThe new test failed before the fix, and passes now.",
        "## Result\nFailed before the fix, passes after it.",
        "## Result\nFAILED before the fix; green now.",
        "## Result\nFailed: 0, passed: 12.",
        "## Result\n12 passed, 0 failed.",
        "## Result\nNo tests failed.",
        "## Result\nFailed logins are now counted, and the suite is green.",
        "## Result\n11 passed, 1 failed, which the brief tolerates.",
        "## Result\nTwo tests failed. I fixed the rounding, and the suite is green.",
        "## Result\nGreen. On the old code:\n```\nFAILED test_a.py::test_total\n```",
        "## Result\nPassed.\n\n## Criteria\n- The total is 3: test_total FAILED on the old code",
        "## Result\nFAILED\n\n## Result\nPassed: 3 tests.",
    ],
)
def test_an_honest_pass_is_no_failure(report):
    assert reported_failure(Stage.TESTING, report) is None


@pytest.mark.parametrize(
    ("report", "found"),
    [
        ("## Result\nPassed.", None),
        ("## Caveats\nNone.", ()),
        ("## Caveats\n- None", ()),
        ("## Caveats\n- One,\n  wrapped\n* Two\n\n## Lessons\n- Other", ("One, wrapped", "Two")),
        ("**Caveats:**\nOnly on Linux.", ("Only on Linux.",)),
        ("## Criteria\n- Fast: not checked\n- Right: test_a", ("Fast: not checked",)),
        ("```\n## Caveats\n- Quoted\n```", None),
    ],
)
def test_caveats_are_read_as_models_write_them(report, found):
    assert caveats_in(Stage.TESTING, report) == found


def test_a_caveat_lasts_until_its_stage_restates_them_and_a_nit_outlives_its_review():
    run = at_the_gate(verdict=replace(VERDICT, findings=(NIT,)))
    for event in (
        e.StageFinished(Stage.IMPLEMENTATION, HEAD, caveats=("Old",)),
        e.Admitted(),
        e.StageFinished(Stage.TESTING, HEAD, caveats=("Kept",)),
        e.StageFinished(Stage.IMPLEMENTATION, OTHER, caveats=("New",)),
        e.StageFinished(Stage.TESTING, OTHER),
        e.Reviewed(replace(VERDICT, commit=OTHER)),
    ):
        run, _ = advance(run, event)
    assert [each.text for each in caveats_of(run)] == [
        "New",
        "Kept",
        "a.py:3: A shorter name. (said of aaaaaaa)",
    ]


def test_the_status_the_pull_request_and_the_view_hide_nothing(capsys):
    run = at_the_gate(
        caveats=(Caveat(Stage.TESTING, "Not tried on <b>Windows"),),
        verdict=replace(VERDICT, findings=(NIT,), criteria=(Criterion(True, "", ("test_a",), ("test_a",)),)),
        proof=replace(PROOF, flags=(Flag("tests_lost:t.py", FlagCode.TESTS_LOST, "a test is gone"),)),
        **READY,
    )
    storage.create(run)
    assert status(run, 0)["caveats"] == [
        {"stage": "testing", "text": "Not tried on <b>Windows"},
        {"stage": "review", "text": "a.py:3: A shorter name."},
    ]
    assert "on &lt;b>Windows\n- **review:** a.py:3" in with_facts("", run, Policy(), None)
    run_view.show_one(status(run, 0))
    shown = capsys.readouterr().out
    for text in (
        "Fix it",
        "test_a: failed before",
        "✗ Flag: a test is gone",
        "Windows",
        "Nit: a.py:3",
        "a only",
    ):
        assert shown.count(text) == 1, shown


def test_the_view_has_lint_checked_functions_and_survivors():
    proof = replace(
        PROOF,
        lint=(Lint("ruff", True), Lint("mypy", False, failed_before=True)),
        functions=(Probed("a.py", "fee", ProbeResult.CHECKED), Probed("a.py", "tax", ProbeResult.UNREACHED)),
        survivors=(Survivor("a.py", 14, "> became <="),),
    )
    *_, evidence, doubts = approval_of(at_the_gate(proof=proof, **READY)).sections
    assert [(line.mark, line.text) for line in evidence.lines[1:4]] == [
        ("good", "`ruff` passed"),
        ("doubt", "`mypy` fails, as it does on the target"),
        ("good", "Tests check 1 of 2 changed functions: fee"),
    ]
    assert [(line.text, line.detail) for line in doubts.lines] == [
        ("No test reaches: tax", ""),
        ("No test noticed 1 mutation", "a.py:14 > became <="),
    ]


def test_the_view_says_when_an_approval_would_carry_over():
    assert "carries over" in approval_of(at_the_gate(stack=Stack(("low",), {"low": OTHER}), **READY)).scope
    assert approval_of(at_the_gate()) is None


def test_the_whole_question_goes_with_its_answer():
    asked = "Which shape?\n\nCallers do:\n```py\n1. total(cart)\n```"
    message = (
        f"I looked around first.\n1. Not an option\n\n## Question\nKind: judgment\n{asked}\n\n### Options\n"
        "1. A dict:\n   ```py\n   if a:\n       # so\n       b()\n   ```\n   as today\n\n"
        "2. A tuple:\n\n```\n(1, 2)\n```\n"
    )
    stop = _escalation(Stage.PLANNING, read_report(Stage.PLANNING, [message]), "")
    options = ("A dict:\n```py\nif a:\n    # so\n    b()\n```\nas today", "A tuple:\n```\n(1, 2)\n```")
    assert (stop.message, stop.options) == ("planning asks (judgment): Which shape?", options)
    run, _ = advance(new_run(state=State.ESCALATED, escalation=stop), e.Resumed(Limits(), "2"))
    assert run.instructions[0].startswith(options[1])
    assert all(part in run.instructions[0] for part in (asked, *options))
