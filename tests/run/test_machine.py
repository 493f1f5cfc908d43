"""The pure state machine."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.policy.model import Limits
from helm_tools.proof.model import Evidence, Flag, FlagCode, Probed, ProbeResult
from helm_tools.run import events as e
from helm_tools.run.commands import next_action
from helm_tools.run.machine import MOST_RESTARTS, NO_EVIDENCE, Step, advance
from helm_tools.run.record import Candidate, Escalation, Repair, from_stored, to_stored
from helm_tools.run.state import ENDED, State
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import Stage
from tests.support.records import BASE, HEAD, OTHER, PACKET, PROOF, VERDICT, at_the_gate, new_run

BLOCKER = Blocker("x", "a fact", "a step")


def after(run, *events):
    step = None
    for event in events:
        run, step = advance(run, event)
    return run, step


def test_the_steps_of_a_run_in_order():
    run, steps = new_run(), []
    for event in [
        e.Admitted(),
        e.Prepared(),
        *(
            e.StageFinished(Stage(name), HEAD)
            for name in ("discovery", "planning", "implementation", "testing")
        ),
        e.Proved(BASE, PROOF),
        e.StageFinished(Stage.PR, HEAD),
        e.Published(HEAD, None),
        e.Reviewed(VERDICT),
        e.Merged(OTHER, by_helm=True),
    ]:
        run, step = advance(run, event)
        steps.append(step)
    assert " ".join(steps) == "prepare build build build build prove build publish review merge stop"


def test_failed_proofs_use_up_the_testing_stages_attempts():
    round_trip = [e.StageFinished(Stage.TESTING, HEAD), e.Proved(BASE, replace(PROOF, passed=False), "red")]
    testing = new_run(state=State.RUNNING, stage=Stage.TESTING)

    assert after(testing, *round_trip * 2)[0].state is State.RUNNING
    stopped, _ = after(testing, *round_trip * 3)
    assert (stopped.state, stopped.stage, stopped.hold.escalation.code) == (
        "escalated",
        "testing",
        "testing_failed",
    )
    resumed, _ = after(stopped, e.Resumed(Limits(), "try x"))
    assert (resumed.attempt, resumed.progress.failure, resumed.instructions) == (1, "red", ("try x",))


FLAGGED = replace(PROOF, flags=(Flag("tests_lost:test_cart.py", FlagCode.TESTS_LOST, "it lost some"),))
UNSHOWN = replace(PROOF, evidence=Evidence.NONE)
NEW_FUNCTION = replace(UNSHOWN, functions=(Probed("cart.py", "fee", ProbeResult.CHECKED, new=True),))
IMPLEMENTED, TESTED = (e.StageFinished(stage, HEAD) for stage in (Stage.IMPLEMENTATION, Stage.TESTING))


def quick_run(stage=Stage.IMPLEMENTATION, **fields):
    return new_run(state=State.RUNNING, stage=stage, packet=replace(PACKET, quick=True, **fields))


@pytest.mark.parametrize(
    ("proof", "stage", "told"),
    [
        (PROOF, "pr", ""),
        (NEW_FUNCTION, "pr", ""),
        (replace(PROOF, passed=False), "testing", "trouble"),
        (FLAGGED, "testing", "trouble"),
        (UNSHOWN, "testing", NO_EVIDENCE),
    ],
)
def test_a_quick_run_has_a_testing_stage_only_if_its_proof_has_something_to_say(proof, stage, told):
    proving, step = after(quick_run(), IMPLEMENTED)
    run, _ = after(from_stored(to_stored(proving)), e.Proved(BASE, proof, "trouble"))
    assert (step, run.stage, run.progress.failure, run.attempt) == (Step.PROVE, stage, told, 1)


@pytest.mark.parametrize("proof", [FLAGGED, UNSHOWN])
def test_a_quick_run_calls_the_testing_stage_once_for_what_is_no_failure(proof):
    proved = e.Proved(BASE, proof)
    assert after(quick_run(), IMPLEMENTED, proved, TESTED, proved)[0].stage is Stage.PR


def test_a_quick_run_with_no_suite_keeps_its_testing_stage():
    assert after(quick_run(test_command="none"), IMPLEMENTED)[0].stage is Stage.TESTING


def test_a_quick_run_that_was_stored_after_its_testing_stage_does_not_go_back_to_it():
    stored = to_stored(quick_run(Stage.PROVE)) | {"head": HEAD}
    del stored["testing_put_off"]
    assert after(from_stored(stored), e.Proved(BASE, UNSHOWN))[0].stage is Stage.PR


def test_restarts_cost_no_attempt_but_do_not_go_on_for_ever():
    working = new_run(state=State.RUNNING, stage=Stage.TESTING)
    crash = e.Restarted("crashed", "killed")
    assert after(working, *[crash] * (MOST_RESTARTS - 1))[0].attempt == 1
    assert after(working, *[crash] * MOST_RESTARTS)[0].hold.escalation.code == "crashed"
    assert after(working, *[e.Revived(), e.Admitted()] * 11)[0].hold.escalation.code == "supervisor_dies"


def test_an_outage_does_not_count_as_waiting_for_checks():
    checks, outage = e.Waiting((BLOCKER,), 100), e.Waiting((BLOCKER,), 130, wake_at=9000)
    run, _ = after(at_the_gate(), checks, outage, e.Waiting((BLOCKER,), 9000))
    assert 9000 - run.hold.waiting_since == 30
    met_twice, _ = after(at_the_gate(), outage, outage)
    assert met_twice.hold.waiting_since == 9000


def test_testing_hears_of_a_flag_once_and_again_only_if_it_has_grown():
    def proved(*tests):
        flag = Flag("tests_lost:test_cart.py", FlagCode.TESTS_LOST, "it lost some", tests)
        return e.Proved(BASE, replace(PROOF, flags=(flag,)))

    heard, _ = after(new_run(state=State.RUNNING, stage=Stage.PROVE, head=HEAD), proved("one"))
    assert heard.stage is Stage.TESTING
    repaired, _ = after(heard, proved("one"), e.RepairStarted(Repair("red")))
    assert after(repaired, proved("one"))[0].stage is Stage.PR
    assert after(repaired, proved("one", "two"))[0].stage is Stage.TESTING


def test_repairs_are_capped_and_a_follow_up_costs_none():
    spent = at_the_gate(repairs=3)
    assert after(spent, e.RepairStarted(Repair("red")))[0].hold.escalation.code == "repairs_spent"
    revised, step = after(at_the_gate(repairs=3, approved_commit=HEAD), e.Revised("more"))
    assert (revised.repairs, revised.stage, revised.candidate.approved) == (3, "implementation", False)
    assert step is Step.ASK_FOR_SLOT


def test_a_step_that_ends_after_a_cancel_changes_nothing_but_a_merge_is_recorded():
    cancelled, _ = after(at_the_gate(), e.Cancelled())
    assert after(cancelled, e.RepairStarted(Repair("red")), e.Ready((BLOCKER,)))[0] == cancelled
    assert after(cancelled, e.Merged(OTHER, by_helm=True))[0].state is State.MERGED


def test_an_approval_is_not_lost_to_a_look_that_began_before_it():
    run, step = after(at_the_gate(), e.Approved(HEAD), e.Ready((BLOCKER,)))
    assert (run.candidate.approved, step) == (True, Step.ASK_FOR_SLOT)


@pytest.mark.parametrize("resume", [e.Resumed(Limits()), e.Revived()])
def test_spending_and_attempts_outlive_an_interruption(resume):
    run = new_run(state=State.RUNNING, stage=Stage.TESTING, failures={Stage.TESTING: 2})
    run, _ = after(run, e.Spent(usd=2, seconds=60), resume)
    assert (run.spent.cost_usd, run.spent.seconds, run.attempt) == (2, 60, 3)


EVENTS = [
    *(
        e.Admitted(),
        e.Revived(),
        e.Prepared(),
        e.Woke(),
        e.Paused(),
        e.Cancelled(),
        e.Announced(),
        e.Outrun(),
    ),
    *(e.Proved(BASE, PROOF), e.Published(HEAD, None), e.Reviewed(VERDICT), e.Approved(HEAD), e.Revised("é")),
    *(e.StageFinished(Stage.TESTING, HEAD), e.StageFailed(Stage.TESTING, "no"), e.MergeProved(OTHER, HEAD)),
    *(e.Waiting((BLOCKER,), 1, 2), e.Ready((BLOCKER,)), e.Escalated(Escalation("question", "why?"))),
    *(e.Resumed(Limits(), "so"), e.RepairStarted(Repair("red", feedback=("1",))), e.Spent(1, 1, author="m")),
]


@given(st.lists(st.sampled_from(EVENTS), max_size=25))
def test_any_record_can_be_stored_and_an_ended_run_stays_ended(events):
    run = new_run()
    for event in events:
        before, (run, step) = run, advance(run, event)
        assert from_stored(json.loads(json.dumps(to_stored(run)))) == run
        assert run.spent.cost_usd >= before.spent.cost_usd
        assert run.state is not State.ESCALATED or run.hold.escalation
        assert before.state not in ENDED or (run.state, step) == (before.state, Step.STOP)


@pytest.mark.parametrize("code", ["question", "agent"])
@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ("2", "Check both"),
        ("Option 1.", "Signup only"),
        ("the last", "the last"),
    ],
)
def test_an_answer_makes_sense_to_an_agent_that_never_saw_the_options(code, answer, told):
    stop = Escalation(code, "Where?", options=("Signup only", "Check both"))
    run, _ = after(new_run(), e.Admitted(), e.Escalated(stop), e.Resumed(Limits(), answer))
    asked = "(In answer to: Where?)\nThe options were:\n(1) Signup only\n(2) Check both"
    assert run.instructions == (f"{told}\n{asked}",)


def test_nothing_that_spoke_for_a_commit_speaks_for_the_next():
    outruns = at_the_gate(state=State.READY, blockers=(Blocker("target_outruns", "so", "approve"),))
    approved, _ = after(outruns, e.Approved(HEAD), e.Admitted(), e.MergeProved(BASE, HEAD), e.Enqueued(HEAD))
    assert approved.candidate == Candidate(
        HEAD, PROOF, VERDICT, True, True, BASE, enqueued=True, accepted=("target_outruns",)
    )

    for move in (e.HeadMoved(OTHER, "pushed"), e.StageFinished(Stage.TESTING, OTHER)):
        moved, _ = after(approved, move, e.Approved(HEAD), e.Reviewed(VERDICT))
        assert (moved.candidate, moved.last_verdict) == (Candidate(OTHER), VERDICT)


def test_a_stored_waiver_of_an_earlier_commit_is_not_the_heads():
    stored = at_the_gate(head=OTHER, approved_commit=HEAD, outrun_accepted=True, merge_proved=(BASE, HEAD))
    assert stored.candidate == Candidate(OTHER)


def test_an_edit_by_hand_is_looked_for_however_often_the_run_is_resumed():
    resume = e.Resumed(Limits())
    assert after(at_the_gate(), e.Paused(), resume, resume, e.Admitted())[1] is Step.TAKE_STOCK


def test_a_paused_question_advises_its_answer():
    paused, _ = after(at_the_gate(), e.Escalated(Escalation("question", "Which?")), e.Paused())
    assert next_action(paused) == 'helmctl resume shop-0001 --answer "your answer"'
