"""The one state machine: a pure function from a record and an event to the next record and step.

prepare → discovery → planning → implementation → testing → prove → pr → review → merge
                                       ▲             ▲────────┘ failed              │
                                       └──────────── repair ────────────────────────┘
"""

from dataclasses import replace
from enum import StrEnum
from functools import singledispatch

from helm_tools.run.core import events as e
from helm_tools.run.core.record import Escalation, Repair, Reply, Run
from helm_tools.run.core.state import ACTIVE, ENDED, SUPERVISED, State
from helm_tools.shared.stage import AGENT_STAGES, WRITING_STAGES, Stage

# Sessions or supervisors that may end early, one after another with no progress, before a person is told.
MOST_RESTARTS = 5
BEFORE_CODE = (Stage.PREPARE, Stage.DISCOVERY, Stage.PLANNING)
AFTER_CODE = (Stage.PROVE, Stage.PR, Stage.REVIEW, Stage.MERGE)
# An answer to one of these asks for a change to the code. Any other only lets the run try again.
ANSWERED_WITH_CODE = frozenset(
    {"flags", "not_approved", "no_evidence", "protected_path", "secret", "changes_requested"}
)


class Step(StrEnum):
    PREPARE = "prepare"
    TAKE_STOCK = "take_stock"
    BUILD = "build"
    PROVE = "prove"
    PUBLISH = "publish"
    REVIEW = "review"
    MERGE = "merge"
    SLEEP = "sleep"
    ASK_FOR_PLACE = "ask_for_place"
    STOP = "stop"


def advance(run: Run, event: e.Event) -> tuple[Run, Step]:
    after = _apply(event, run) if _counts(event, run) else run
    return after, next_step(after)


def next_step(run: Run) -> Step:
    if run.state is State.QUEUED:
        return Step.ASK_FOR_PLACE
    if run.state not in SUPERVISED:
        return Step.STOP
    if run.state is State.WAITING and run.stage is not Stage.MERGE:
        return Step.SLEEP
    if run.take_stock:
        return Step.TAKE_STOCK
    if run.stage is Stage.PR and run.described:
        return Step.PUBLISH
    return Step.BUILD if run.stage in AGENT_STAGES else Step(run.stage)


def _counts(event: e.Event, run: Run) -> bool:
    """A step that ends just after the person stopped the run must not move it on."""
    if isinstance(event, e.Fact):
        return True
    if isinstance(event, e.Command):
        return run.state not in ENDED
    if run.state is State.QUEUED and isinstance(event, e.Waiting | e.Ready):
        return False  # the person has just said something that the gate has not seen
    return run.state in ACTIVE or (run.state is State.READY and isinstance(event, e.Ready | e.Unsettled))


def _become(run: Run, state: State) -> Run:
    return replace(run, state=state, blockers=(), escalation=None, wake_at=None, waiting_since=None)


def _go(run: Run, stage: Stage) -> Run:
    """A run at the gate holds no place, so it queues for one when there is work again."""
    if run.stage is Stage.MERGE and run.state in SUPERVISED:
        run = _become(run, State.QUEUED)
    return replace(run, stage=stage, in_stage=False, failure="", handoff="", restarts=0, just_asked=False)


def _escalate(run: Run, escalation: Escalation) -> Run:
    return replace(_become(run, State.ESCALATED), escalation=escalation)


def _send_back(run: Run, stage: Stage, reason: str) -> Run:
    count = run.failures.get(stage, 0) + 1
    run = replace(_go(run, stage), failures=run.failures | {stage: count}, failure=reason)
    if count < run.limits.attempts:
        return run
    first_line = reason.partition("\n")[0]
    message = f"{stage} failed {'once' if count == 1 else f'{count} times'}: {first_line}"
    return _escalate(run, Escalation(f"{stage}_failed", message, reason))


def _rework(run: Run, repair: Repair) -> Run:
    return replace(
        _go(run, Stage.IMPLEMENTATION),
        repair=repair,
        failures={},
        flags_heard=False,
        approved_commit=None,
        described=run.described and not repair.asked,
        handled=(*run.handled, *repair.feedback),
        replies=(*run.replies, *(Reply(each, head=run.head) for each in repair.feedback)),
    )


@singledispatch
def _apply(event: e.Event, run: Run) -> Run:
    raise TypeError(f"the state machine has no rule for {type(event).__name__}")


# Places and processes


@_apply.register
def _(event: e.Admitted, run: Run) -> Run:
    since = run.waiting_since if run.stage is Stage.MERGE else None
    return replace(_become(run, State.RUNNING), waiting_since=since)


@_apply.register
def _(event: e.Supervised, run: Run) -> Run:
    return replace(run, supervisor_pid=event.pid)


@_apply.register
def _(event: e.Held, run: Run) -> Run:
    return replace(run, blockers=event.blockers) if run.state is State.QUEUED else run


@_apply.register
def _(event: e.Revived, run: Run) -> Run:
    if run.restarts >= 2 * MOST_RESTARTS:
        message = f"its supervisor died {run.restarts} times in a row without progress"
        return _escalate(run, Escalation("supervisor_dies", message, next_step="read its supervisor.log"))
    return replace(run, state=State.QUEUED, blockers=(), wake_at=None, restarts=run.restarts + 1)


@_apply.register
def _(event: e.Waiting, run: Run) -> Run:
    """A wait with a set end, as for a forge that is down, does not use up the time that checks may take."""
    excused = event.wake_at - event.since if event.wake_at else 0
    since = min(run.waiting_since or event.since, event.since) + excused
    return replace(
        run, state=State.WAITING, blockers=event.blockers, wake_at=event.wake_at, waiting_since=since
    )


@_apply.register
def _(event: e.Woke | e.Unsettled, run: Run) -> Run:
    return _become(run, State.QUEUED)


@_apply.register
def _(event: e.Spent, run: Run) -> Run:
    new = event.author and event.author not in run.authors
    return replace(
        run,
        cost_usd=run.cost_usd + event.usd,
        cost_estimated=run.cost_estimated or event.estimated,
        seconds=run.seconds + event.seconds,
        authors=(*run.authors, event.author) if event.author and new else run.authors,
    )


@_apply.register
def _(event: e.Escalated, run: Run) -> Run:
    asked = run.just_asked or event.escalation.code == "question"
    return replace(_escalate(run, event.escalation), blockers=event.blockers, just_asked=asked)


# Preparing and building


@_apply.register
def _(event: e.Branched, run: Run) -> Run:
    return replace(run, base=event.base, head=event.head, ports=event.ports, pushed=event.pushed)


@_apply.register
def _(event: e.SettingUp, run: Run) -> Run:
    return replace(run, needs_teardown=True)


@_apply.register
def _(event: e.SetUp, run: Run) -> Run:
    return replace(run, set_up=True)


@_apply.register
def _(event: e.Littered, run: Run) -> Run:
    return replace(run, litter=event.litter)


@_apply.register
def _(event: e.TornDown, run: Run) -> Run:
    return replace(run, set_up=False, needs_teardown=False)


@_apply.register
def _(event: e.WorktreeRemade, run: Run) -> Run:
    return replace(run, set_up=False)


@_apply.register
def _(event: e.Prepared, run: Run) -> Run:
    return _go(run, Stage.IMPLEMENTATION if run.packet.quick else Stage.DISCOVERY)


@_apply.register
def _(event: e.BaselineTaken, run: Run) -> Run:
    # What the suite leaves on the target, it also leaves when an agent or a commit hook runs it.
    litter = tuple(sorted({*run.litter, *event.baseline.receipt.untracked_after}))
    return replace(run, baseline=event.baseline, litter=litter)


@_apply.register
def _(event: e.StageStarted, run: Run) -> Run:
    return replace(run, in_stage=True)


@_apply.register
def _(event: e.StageFinished, run: Run) -> Run:
    run = replace(run, head=event.head) if event.stage in WRITING_STAGES else run
    if event.stage is Stage.PR:
        return replace(_go(run, Stage.PR), described=True)
    order = list(Stage)
    run = _go(run, order[order.index(event.stage) + 1])
    if event.stage is Stage.PLANNING and run.packet.approve_plan:
        waits = replace(run, stage=Stage.PLANNING)
        return _escalate(waits, Escalation("plan", "the plan waits for your approval"))
    return run


@_apply.register
def _(event: e.StageFailed, run: Run) -> Run:
    return _send_back(run, event.stage, event.reason)


@_apply.register
def _(event: e.NothingToDo, run: Run) -> Run:
    return _become(run, State.UNCHANGED)


@_apply.register
def _(event: e.HandedOff, run: Run) -> Run:
    return replace(run, handoff=event.text)


@_apply.register
def _(event: e.Restarted, run: Run) -> Run:
    run = replace(run, restarts=run.restarts + 1)
    most = run.limits.attempts if event.code == "stalled" else MOST_RESTARTS
    if run.restarts < max(most, 2):
        return run
    message = f"{run.restarts} sessions in a row ended early in {run.stage}: {event.reason}"
    return _escalate(run, Escalation(event.code, message))


# Proving, publishing and reviewing


@_apply.register
def _(event: e.Proved, run: Run) -> Run:
    proof = event.proof
    run = replace(run, base=event.base, proof=proof)
    if proof and not proof.passed:
        return _send_back(run, Stage.TESTING, event.trouble)
    flags = {" ".join([flag.id, *flag.tests]) for flag in proof.flags} if proof else set()
    are_new = not flags <= set(run.known_flags)
    run = replace(run, known_flags=tuple(sorted(flags)))
    if are_new and not run.flags_heard:
        return replace(_go(run, Stage.TESTING), failure=event.trouble, flags_heard=True)
    return _go(run, Stage.PR)


@_apply.register
def _(event: e.Published, run: Run) -> Run:
    run = replace(run, pushed=event.commit, pull=event.pull, repair=None)
    return _go(run, Stage.REVIEW) if run.stage is Stage.PR else run


@_apply.register
def _(event: e.Reviewed, run: Run) -> Run:
    return replace(_go(run, Stage.MERGE), verdict=event.verdict, reviews=run.reviews + 1, failures={})


@_apply.register
def _(event: e.Announced, run: Run) -> Run:
    return replace(run, announced=run.reviews, replies=())


# At the gate


@_apply.register
def _(event: e.RepairStarted, run: Run) -> Run:
    if event.repair.asked:
        return _rework(run, event.repair)
    if run.repairs >= run.limits.repairs:
        message = f"{event.repair.cause}, and no repair is left (limits.repairs is {run.limits.repairs})"
        stopped = _escalate(run, Escalation("repairs_spent", message, event.repair.text))
        return replace(stopped, blockers=event.blockers)
    return replace(_rework(run, event.repair), repairs=run.repairs + 1)


@_apply.register
def _(event: e.HeadMoved, run: Run) -> Run:
    return replace(
        _go(run, Stage.PROVE),
        head=event.head,
        pushed=event.pushed or run.pushed,
        chases=run.chases + event.chased,
        flags_heard=True,  # the agents must not undo what a person did on purpose; the reviewer hears of it
        take_stock=False,
    )


@_apply.register
def _(event: e.StockTaken, run: Run) -> Run:
    return replace(run, take_stock=False)


@_apply.register
def _(event: e.SentTo, run: Run) -> Run:
    return _go(run, event.stage)


@_apply.register
def _(event: e.MergeProved, run: Run) -> Run:
    return replace(run, merge_proved=(event.target, event.head))


@_apply.register
def _(event: e.Outrun, run: Run) -> Run:
    return replace(run, chases=run.chases + 1)


@_apply.register
def _(event: e.Enqueued, run: Run) -> Run:
    return replace(run, enqueued=event.commit)


@_apply.register
def _(event: e.Dequeued, run: Run) -> Run:
    return replace(run, enqueued=None)


@_apply.register
def _(event: e.Ready, run: Run) -> Run:
    return replace(_become(run, State.READY), blockers=event.blockers)


@_apply.register
def _(event: e.Merged, run: Run) -> Run:
    return replace(_become(run, State.MERGED), stage=Stage.MERGE, merged_commit=event.commit)


# The person's word


@_apply.register
def _(event: e.Cancelled, run: Run) -> Run:
    return _become(run, State.CANCELLED)


@_apply.register
def _(event: e.Paused, run: Run) -> Run:
    """An open question stays open, so that `resume --answer` still answers it."""
    return replace(_become(run, State.PAUSED), escalation=run.escalation)


@_apply.register
def _(event: e.Resumed, run: Run) -> Run:
    stop = run.escalation or Escalation("", "")
    after = replace(
        _become(run, State.QUEUED),
        limits=event.limits,
        environment=event.environment or run.environment,
        restarts=0,
        goes_alone=run.goes_alone or stop.code == "prerequisite_cancelled",
        take_stock=run.state not in ACTIVE and run.stage in AFTER_CODE,
    )
    if run.escalation or run.state is State.READY:
        after = replace(after, failures={}, chases=0)
    if stop.code == "merge_queue":
        after = replace(after, enqueued=None)
    if stop.code == "repairs_spent":
        after = replace(after, repairs=0)
    if stop.code == "same_family":
        after = _go(after, Stage.REVIEW)
    return _answered(after, stop, event)


def _instruct(run: Run, text: str, messages_before: int) -> Run:
    places = (*run.messages_before, messages_before)
    return replace(run, instructions=(*run.instructions, text), messages_before=places)


def _answered(run: Run, stop: Escalation, event: e.Resumed) -> Run:
    answer = event.answer
    if stop.feedback:
        replies = [Reply(feedback, answer) for feedback in stop.feedback if answer]
        return replace(run, handled=(*run.handled, *stop.feedback), replies=(*run.replies, *replies))
    if not answer:
        return run
    run = _instruct(run, _standing_alone(answer, stop), event.messages_before)
    if run.stage in AFTER_CODE and (stop.code in ANSWERED_WITH_CODE or not stop.code):
        return _rework(run, Repair("the person's answer", answer, asked=True, needs_commit=False))
    return run


def _standing_alone(answer: str, stop: Escalation) -> str:
    """Its readers start with an empty context, where "2" or "the second" means nothing."""
    if stop.code not in ("question", "agent"):
        return answer
    options = {str(number): option for number, option in enumerate(stop.options, 1)}
    chosen = options.get(answer.lower().removeprefix("option").strip(" #.)"))
    text = f"{chosen or answer}\n(In answer to: {stop.message})"
    listed = " ".join(f"({number}) {option}" for number, option in options.items())
    return f"{text}\nThe options were: {listed}" if options and not chosen else text


@_apply.register
def _(event: e.Approved, run: Run) -> Run:
    outrun = any(blocker.code == "target_outruns" for blocker in run.blockers)
    return replace(_become(run, State.QUEUED), approved_commit=event.commit, outrun_accepted=outrun, chases=0)


@_apply.register
def _(event: e.PlanApproved, run: Run) -> Run:
    return _go(_become(run, State.QUEUED), Stage.IMPLEMENTATION)


@_apply.register
def _(event: e.Revised, run: Run) -> Run:
    run = replace(_instruct(_become(run, State.QUEUED), event.text, event.messages_before), failures={})
    if run.stage in BEFORE_CODE:
        return run
    unfinished = run.repair or Repair("")
    text = "\n\n".join(filter(None, [unfinished.text, event.text]))
    return _rework(run, Repair("the person asked for a change", text, merge=unfinished.merge, asked=True))
