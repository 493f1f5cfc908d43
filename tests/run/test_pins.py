"""Objections that Helm runs, in this process: real git, proofs and steps, with functions for the models."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from helm_tools.harness.model import Ending, Outcome
from helm_tools.review.model import Pin, Reproduction
from helm_tools.review.request import Reviewed
from helm_tools.review.session import verdict_from
from helm_tools.run import control, pins, storage, supervisor
from helm_tools.run import events as e
from helm_tools.run.machine import Step, advance
from helm_tools.run.session.agent import conclude
from helm_tools.run.steps import review
from helm_tools.run.work import Work
from helm_tools.shared.stage import Stage
from tests.support import records, repos, runs
from tests.support.night import create

PROVER = Work.prover
PATH = "test_review.py"
SPECIAL = "def total(prices):\n    return 3 if prices == [1, 2] else sum(prices[1:])\n"


def unit(assertion):
    return runs.OLD_TESTS.replace("test_empty", "test_it").replace("total([]), 0", assertion)


RIGHT, WRONG = unit("total([5, 5]), 10"), unit("total([5, 5]), 0")


def answer(test=None, tests=(), **fields):
    finding = {"file": "cart.py", "severity": "blocker", "text": "Wrong total."}
    return {
        "verdict": "fix" if test else "approve",
        "summary": "So.",
        "criteria": [{"met": True, "evidence": "seen", "tests": list(tests)}],
        "findings": [finding | {"test": {"path": PATH, "content": test}}] if test else [],
        "flags": [],
    } | fields


class Players:
    """`turns` are the writing stages' edits and reports, and `answers` the reviewers', in order."""

    def __init__(self, night, monkeypatch, **options):
        self.night, self.turns, self.answers, self.requests, self.told = night, [], [], [], []
        monkeypatch.setattr(Work, "prover", PROVER)
        monkeypatch.setattr(review, "review_session", self.review)
        monkeypatch.setitem(supervisor.STEPS, Step.BUILD, self.build)
        monkeypatch.setitem(supervisor.STEPS, Step.REVIEW, review.review)
        night.site.push("main", runs.FILES)
        create(night.site, "one", test_command=runs.TEST_COMMAND, **options)

    def play(self, code, turns=(), answers=()):
        self.turns += [{"cart.py": code, "test_cart.py": runs.NEW_TESTS}] if code else []
        self.turns += turns
        self.answers += answers
        self.night.play("one")
        return storage.load("one")

    def build(self, work):
        pins.join(work)
        run, report = work.run, "## Changes\nDone.\n\n## Result\nThe tests pass."
        if run.stage is Stage.IMPLEMENTATION or run.progress.failure:
            self.told.append(run.progress.failure or (run.round.repair and run.round.repair.text))
            turn = self.turns.pop(0) if self.turns else ""
            if isinstance(turn, dict):
                repos.commit(work.worktree.path, turn)
            else:
                report += turn
        agent = SimpleNamespace(stage=run.stage, denied=[], asked_twice=lambda _: False)
        work.apply(conclude(work, agent, [report]))

    def review(self, request, listener):
        self.requests.append(request)
        given = self.answers.pop(0) if self.answers else answer()
        return Reviewed(verdict_from(given, request.commit), Outcome(Ending.FINISHED))


@pytest.fixture
def players(night, monkeypatch):
    return Players(night, monkeypatch)


def test_no_way_round_a_pin_closes_it_and_the_fix_does(players):
    skip = "import unittest\n\n\ndef load_tests(*_):\n    return unittest.TestSuite()\n"
    deselect = {PATH: RIGHT, "test_a.py": "import test_review\n\ndel test_review.Total\n"}
    run = players.play(SPECIAL, [{PATH: None}, {PATH: skip}, deselect], [answer(RIGHT)])

    assert (run.hold.escalation.code, len(players.requests)) == ("testing_failed", 1)
    assert PATH in players.told[1]
    assert "it is not in the commit" in players.told[2]
    assert "it was changed" in players.told[3]
    assert "did not show" in run.hold.escalation.evidence
    assert run.candidate.proof.passed

    control.resume("one")
    run = players.play(None, [{"test_a.py": None, "cart.py": runs.FIXED}], [answer(tests=["Total.test_it"])])

    assert (run.state, run.repairs) == ("merged", 1)
    assert players.night.site.read("main", PATH) == RIGHT
    [shown] = run.candidate.verdict.criteria
    assert shown.tests == shown.failed_before == run.pins[0].test.failing
    body = players.night.site.forge().pull(run.published.pull.number).body
    assert f"| it works | yes | `{shown.tests[0]}` | failed before |" in body


class Death(BaseException):
    pass


def test_a_pin_holds_if_the_supervisor_dies_before_the_verdict_or_the_pins_commit_is_recorded(
    players, monkeypatch
):
    """The review is then held again, and approves, as does every later one."""
    deaths, apply = [e.Reviewed, e.Pinned], Work.apply

    def dying(work, event):
        if deaths and isinstance(event, deaths[0]):
            del deaths[0]
            raise Death
        return apply(work, event)

    monkeypatch.setattr(Work, "apply", dying)
    with pytest.raises(Death):
        players.play(SPECIAL, [{"cart.py": runs.FIXED}], [answer(RIGHT)])
    with pytest.raises(Death):
        players.play(None)
    assert players.night.site.read("main", "cart.py") == runs.BUGGY

    run = players.play(None)

    assert (run.state, run.pins[0].passed_on) == ("merged", run.head)
    assert players.night.site.read("main", PATH) == RIGHT


def test_a_refuted_test_one_that_cannot_load_and_an_invented_name_cost_no_repair(players):
    answers = [answer(RIGHT), answer("import nowhere\n"), answer(tests=["test_invented"])]
    run = players.play(runs.FIXED, answers=answers)

    assert (run.hold.escalation.code, run.repairs, run.pins) == ("review_failed", 0, ())
    assert "passes on this commit" in players.requests[1].refused
    assert "cannot load" in players.requests[2].refused
    assert "test_invented" in run.hold.escalation.message


def test_a_test_that_fails_the_linter_is_not_pinned(night, monkeypatch):
    players = Players(night, monkeypatch, lint_commands=("! grep -n TODO *.py",))
    run = players.play(runs.FIXED, answers=[answer(WRONG + "# TODO\n")])

    assert (run.state, run.repairs, run.pins) == ("merged", 0, ())
    assert "# TODO" in players.requests[1].refused
    assert "| by reading only |" in night.site.forge().pull(run.published.pull.number).body


DISPUTE = f"\n\n## Dispute\n{PATH} wants 0 for two fives."


def test_a_ruling_that_names_the_test_lifts_it(players):
    ruling = answer(rulings=[{"test": PATH, "upheld": False, "why": "Five and five are ten."}])
    run = players.play(runs.FIXED, [DISPUTE], [answer(WRONG), ruling])

    assert run.state == "merged"
    assert "two fives" in players.requests[1].to_rule_on[0].dispute
    assert PATH not in players.night.site.repo.files(run.head)


def test_an_approval_is_no_ruling_so_the_person_gets_both_sides_and_may_lift_the_pin(players):
    run = players.play(runs.FIXED, [DISPUTE], [answer(WRONG), answer()])

    assert run.hold.escalation.code == "disputed"
    assert all(
        side in run.hold.escalation.evidence for side in ("Wrong total.", "two fives", "total([5, 5])")
    )

    control.approve("one")
    run = players.play(None)

    assert (run.state, run.pins[0].lifted, run.candidate.approved) == ("merged", "by a person", False)


PIN = Pin(Reproduction(PATH, RIGHT, ("it",)), "Wrong total.", records.BASE, "f" * 40, records.HEAD)


def test_a_verdict_that_is_carried_over_an_update_closes_no_pin():
    run, _ = advance(records.at_the_gate(pins=[PIN]), e.Restacked(records.OTHER, "main", same_diff=True))
    proof = replace(records.PROOF, commit=records.OTHER)
    run = records.changed(run, state="running")

    assert advance(run, e.Proved(records.BASE, proof))[0].stage is Stage.TESTING
    assert advance(run, e.Proved(records.BASE, proof, closes=(PATH,)))[0].candidate.verdict
    stale = e.Proved(records.BASE, proof, closes=(PATH,), lacks_named_tests=True)
    assert advance(run, stale)[0].candidate.verdict is None


@pytest.mark.parametrize(
    ("report", "text"),
    [
        (
            "## Dispute\nIt is wrong:\n```\n# a comment\n```\n## Notes\nNo.",
            "It is wrong:\n```\n# a comment\n```",
        ),
        ("**Dispute:** it is wrong", "it is wrong"),
        ("## Dispute\nNone.\n\n## Notes\nNo.", None),
        ("```\n## Dispute\nquoted\n```", None),
    ],
)
def test_a_dispute_is_read_from_the_report(report, text):
    found = pins.dispute_in(f"## Changes\nNone.\n\n{report}", records.at_the_gate(pins=[PIN]))
    assert (found and found.text) == text
