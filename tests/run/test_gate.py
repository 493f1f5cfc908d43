"""Each case starts from a pull request that may merge, and changes one fact."""

from dataclasses import replace

import pytest

from helm_tools.forge.model import (
    CI,
    Check,
    CheckState,
    Feedback,
    FeedbackKind,
    Mergeable,
    PullRequest,
    PullState,
    Rules,
    WorkflowRun,
)
from helm_tools.policy.model import Policy, Review
from helm_tools.proof.model import Evidence, Flag, FlagCode
from helm_tools.review.model import Criterion, Finding, FlagAnswer, Pin, Reproduction
from helm_tools.run import gate
from helm_tools.run.feedback import reading_of
from helm_tools.run.gate import merge_blockers, remedy
from helm_tools.run.gate_facts import Below, MergeFacts
from helm_tools.run.record import Asks
from helm_tools.run.state import State
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stops import Remedy
from tests.support import records
from tests.support.records import BASE, HEAD, OTHER, PACKET, PROOF, VERDICT, at_the_gate

PULL = PullRequest(1, "pull/1", PullState.OPEN, "fix", HEAD, "main", "Fix it", "", mergeable=Mergeable.CLEAN)
CLEAN = MergeFacts(run=at_the_gate(), target=BASE, holds_target=True, pull=PULL)
FLAG = Flag("tests_lost:test_a.py", FlagCode.TESTS_LOST, "a test is gone")
NIT = Finding("a.py", 1, "nit", "naming")
MOVED = replace(CLEAN, target=OTHER, holds_target=False, run=at_the_gate(merge_proved=(OTHER, HEAD)))


def facts(start=CLEAN, **changes):
    ci = {"ci": CI(changes.pop("checks"))} if "checks" in changes else {}
    return replace(start, **changes | ci)


def run(start=CLEAN, **changes):
    return replace(start, run=records.changed(start.run, **changes))


def said(text, kind=FeedbackKind.COMMENT, **fields):
    return Feedback("1", kind, "colleague", text, **{"trusted": True} | fields)


def read_as(asks):
    comment = said("Words.")
    return run(facts(feedback=(comment,)), readings={comment.id: reading_of(comment, asks)})


def cancelled(attempt):
    return Check(
        "ci", CheckState.CANCELLED, run=WorkflowRun(1, "ci.yml", "push", CheckState.CANCELLED, attempt)
    )


RED = Check("ci", CheckState.RED)
REQUEST = said("No.", FeedbackKind.CHANGES_REQUESTED, standing=True)
CASES = [
    ("unproved", Remedy.PROVE, run(proof=None)),
    ("unproved", Remedy.PROVE, run(proof=replace(PROOF, passed=False))),
    ("unproved", Remedy.PROVE, run(proof=replace(PROOF, commit=OTHER))),
    ("head_moved", Remedy.REVIEW, run(verdict=None)),
    ("head_moved", Remedy.REVIEW, run(verdict=replace(VERDICT, commit=OTHER))),
    ("same_family", Remedy.STOP, facts(policy=Policy(review=Review(require="cross_family")))),
    ("prerequisite_cancelled", Remedy.STOP, facts(below=(Below("lower", State.CANCELLED, OTHER, None),))),
    ("target_rewritten", Remedy.STOP, facts(base_on_target=False)),
    ("stack_moved", Remedy.RESTACK, facts(stack_moved=True)),
    ("below", Remedy.READY, facts(below=(Below("lower", State.READY, OTHER, OTHER),))),
    ("flags", Remedy.ESCALATE, run(merge_flags=("flaky",))),
    ("pinned", Remedy.REPAIR, run(pins=[Pin(Reproduction("test_b.py", ""), "", BASE, passed_on=OTHER)])),
    ("fix_requested", Remedy.REPAIR, run(verdict=replace(VERDICT, verdict="fix"))),
    ("fix_requested", Remedy.REPAIR, run(verdict=replace(VERDICT, criteria=(Criterion(False),)))),
    (
        "fix_requested",
        Remedy.REPAIR,
        run(verdict=replace(VERDICT, findings=(replace(NIT, severity="blocker"),))),
    ),
    ("not_approved", Remedy.ESCALATE, run(verdict=replace(VERDICT, verdict="fix", findings=(NIT,)))),
    ("not_approved", Remedy.ESCALATE, run(verdict=replace(VERDICT, criteria=()))),
    ("flags", Remedy.ESCALATE, run(proof=replace(PROOF, flags=(FLAG,)))),
    (
        "no_evidence",
        Remedy.ESCALATE,
        run(
            facts(policy=Policy(review=Review(require_evidence=True))),
            proof=replace(PROOF, evidence=Evidence.NONE),
        ),
    ),
    ("protected_path", Remedy.ESCALATE, facts(protected_changes=("migrations/1.sql",))),
    ("unread_message", Remedy.REPAIR, facts(unread_message=True)),
    ("checks_red", Remedy.REPAIR, facts(checks=(Check("ci", CheckState.GREEN), Check("ci", CheckState.RED)))),
    ("checks_running", Remedy.WAIT, facts(checks=(Check("lint", CheckState.RUNNING),))),
    ("checks_missing", Remedy.WAIT, facts(rules=Rules(required_checks=("ci",)))),
    ("checks_missing", Remedy.WAIT, facts(ci=CI(expected=True))),
    ("checks_missing", Remedy.WAIT, facts(ci=CI(awaited=("ci.yml",)))),
    ("checks_cancelled", Remedy.RERUN, facts(checks=(cancelled(attempt=1),))),
    ("checks_stuck", Remedy.ESCALATE, facts(checks=(cancelled(attempt=2),))),
    ("checks_stuck", Remedy.ESCALATE, facts(ci=CI(missed=("it skipped the draft",)))),
    ("checks_held", Remedy.READY, facts(checks=(Check("ci", CheckState.HELD),))),
    ("checks_red_on_target", Remedy.READY, facts(checks=(RED,), red_on_target={"ci"})),
    ("checks_outdated", Remedy.UPDATE, facts(MOVED, checks=(RED,), fixed_on_target={"ci"})),
    ("target_red", Remedy.READY, facts(target_red=Blocker("target_red", "main went red", "fix it"))),
    ("feedback", Remedy.REPAIR, read_as(Asks.CHANGE)),
    ("unread_comment", Remedy.READ, facts(feedback=(said("Fix this"),))),
    ("colleague_hold", Remedy.READY, read_as(Asks.HOLD)),
    ("comment_unclear", Remedy.READY, read_as(Asks.UNSURE)),
    ("unread_message", Remedy.REPAIR, run(unheard_answer=True)),
    ("colleague_question", Remedy.ESCALATE, read_as(Asks.QUESTION)),
    ("changes_requested", Remedy.READY, run(facts(feedback=(REQUEST,)), handled=("1",))),
    ("conflict", Remedy.REPAIR, facts(MOVED, pull=replace(PULL, mergeable=Mergeable.CONFLICT))),
    ("behind", Remedy.UPDATE, facts(MOVED, pull=replace(PULL, mergeable=Mergeable.BEHIND))),
    ("behind", Remedy.UPDATE, facts(MOVED, rules=Rules(up_to_date=True))),
    ("target_moved", Remedy.PROVE_MERGE, run(MOVED, merge_proved=None)),
    ("target_moved", Remedy.PROVE_MERGE, run(MOVED, merge_proved=(BASE, HEAD))),
    ("target_outruns", Remedy.READY, run(facts(MOVED, rules=Rules(up_to_date=True)), chases=3)),
    ("mergeable_unknown", Remedy.WAIT, facts(pull=replace(PULL, mergeable=Mergeable.UNKNOWN))),
    ("mergeable_unknown", Remedy.WAIT, facts(pull=replace(PULL, head=OTHER))),
    ("mergeable_unknown", Remedy.WAIT, facts(pull=replace(PULL, mergeable=Mergeable.CONFLICT))),
    ("forge_approval", Remedy.READY, facts(pull=replace(PULL, mergeable=Mergeable.BLOCKED))),
    ("draft", Remedy.READY, facts(pull=replace(PULL, draft=True))),
    ("no_forge", Remedy.READY, facts(pull=None)),
    ("needs_approval", Remedy.READY, run(packet=replace(PACKET, merge="ask"))),
    ("needs_approval", Remedy.READY, run(packet=replace(PACKET, test_command="none"))),
    ("needs_approval", Remedy.READY, run(packet=replace(PACKET, full_suite="checks"))),
    ("needs_approval", Remedy.READY, facts(policy=Policy(merge="ask"))),
    ("needs_approval", Remedy.READY, facts(policy=Policy(review=Review(require="person")))),
]


@pytest.mark.parametrize(("code", "expected", "changed"), CASES, ids=[case[0] for case in CASES])
def test_one_fact_blocks(code, expected, changed):
    [blocker] = merge_blockers(changed)
    assert (blocker.code, remedy([blocker])) == (code, expected)
    assert blocker.message
    assert blocker.next_step


def test_each_rule_has_a_case():
    assert all(any(rule(changed) for _, _, changed in CASES) for rule in gate.MERGE_RULES)


@pytest.mark.parametrize(("code", "changed"), [(code, changed) for code, _, changed in CASES])
def test_what_a_persons_approval_answers(code, changed):
    answerable = code in ("flags", "no_evidence", "needs_approval")
    about_ci = code in ("checks_missing", "checks_stuck", "checks_held", "checks_red_on_target")
    if code in ("target_rewritten", "target_red"):  # only an approval from someone who saw it
        assert not merge_blockers(run(changed, approved_commit=HEAD, accepted=[code]))
    assert (not merge_blockers(run(changed, approved_commit=HEAD))) == answerable
    if about_ci:  # only an approval that was given for this, and never for a required check
        accepted = run(changed, approved_commit=HEAD, accepted=[code])
        assert bool(merge_blockers(accepted)) == bool(changed.rules.required_checks)
        assert merge_blockers(facts(accepted, rules=Rules(required_checks=("ci",))))
    assert merge_blockers(run(changed, approved_commit=OTHER))


@pytest.mark.parametrize(
    "harmless",
    [
        CLEAN,
        MOVED,
        run(verdict=replace(VERDICT, findings=(NIT,))),
        run(
            proof=replace(PROOF, flags=(FLAG,)),
            verdict=replace(VERDICT, flags=(FlagAnswer(FLAG.id, True, "asked"),)),
        ),
        run(facts(MOVED, rules=Rules(merge_queue=True)), merge_proved=None),
        facts(rules=Rules(required_checks=("ci",)), checks=(Check("ci", CheckState.GREEN),)),
        read_as(Asks.NOTHING),
        facts(feedback=(said("LGTM! 👍"),)),
        facts(feedback=(said("", FeedbackKind.APPROVAL),)),
        facts(feedback=(said("Rename it.", trusted=False),)),
        facts(feedback=(said("Rename it.", own=True),)),
        facts(feedback=(said("Rename it.", FeedbackKind.THREAD, resolved=True),)),
        run(facts(feedback=(said("Release 0.1.0 acted on this."),)), handled=("1",)),
        facts(feedback=(replace(REQUEST, trusted=False),)),
        facts(feedback=(replace(REQUEST, standing=False),)),
        run(facts(policy=Policy(review=Review(require="cross_family"))), authors=("gpt-5",)),
    ],
)
def test_these_may_merge(harmless):
    assert merge_blockers(harmless) == []


def test_every_blocker_is_returned_with_the_most_urgent_first():
    changed = run(
        facts(checks=(Check("a", CheckState.RUNNING), Check("b", CheckState.RED))),
        packet=replace(PACKET, merge="ask"),
    )
    assert [each.code for each in merge_blockers(changed)] == [
        "checks_red",
        "checks_running",
        "needs_approval",
    ]


def test_a_branchs_name_is_one_word_in_a_command_to_paste():
    [blocker] = merge_blockers(run(facts(pull=None), packet=replace(PACKET, branch_name="fix;touch${IFS}x")))
    assert "git merge 'fix;touch${IFS}x'`" in blocker.next_step
