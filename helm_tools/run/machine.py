"""The one state machine: a pure function from a record and an event to the next record and step.

prepare → discovery → planning → implementation → testing → prove → pr → review → merge
                                       ▲             ▲────────┘ failed              │
                                       └──────────── repair ────────────────────────┘

A quick run goes from prepare to implementation to prove, and to testing only if that proof gives it cause.
"""

from dataclasses import replace
from enum import StrEnum
from functools import singledispatch

from helm_tools.policy.model import THE_OWNER
from helm_tools.review.rules import both_sides, pins_text, ruled
from helm_tools.run import events as e
from helm_tools.run import reports
from helm_tools.run.commands import may_lift
from helm_tools.run.record import (
    Asks,
    Candidate,
    Earlier,
    Escalation,
    Hold,
    Instructor,
    Progress,
    Repair,
    Reply,
    Round,
    Run,
    Spending,
)
from helm_tools.run.state import ACTIVE, ENDED, SUPERVISED, State
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import AGENT_STAGES, WRITING_STAGES, Stage
from helm_tools.shared.stops import Answer, Remedy, Reset, Stop, row_of

# Sessions or supervisors that may end early, one after another with no progress, before a person is told.
MOST_RESTARTS = 5
BEFORE_CODE = (Stage.PREPARE, Stage.DISCOVERY, Stage.PLANNING)
AFTER_CODE = (Stage.PROVE, Stage.PR, Stage.REVIEW, Stage.MERGE)
NO_EVIDENCE = (
    "The suite passes, but no test shows the change: none fails on the old code for what that code does. "
    "Add one. If none can, as for a refactor or a document, check the change in another way and say how."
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
    ASK_FOR_SLOT = "ask_for_slot"
    STOP = "stop"


def advance(run: Run, event: e.Event) -> tuple[Run, Step]:
    after = _apply(event, run) if _counts(event, run) else run
    after = _without_models(run, after) if run.reverts else after
    return after, next_step(after)


def _without_models(before: Run, run: Run) -> Run:
    """A revert has no reviewer, and stops for the person where another run would call an agent."""
    if run.stage is Stage.REVIEW:
        return _go(run, Stage.MERGE)
    if run.stage not in WRITING_STAGES:
        return run
    repair = run.round.repair or Repair("its proof failed", run.progress.failure)
    message = f"a revert has no agent, and {repair.cause}"
    next_step = f"change it in its worktree and `helmctl resume {run.id}`, or `helmctl cancel {run.id}`"
    stayed = replace(before, candidate=run.candidate, published=replace(run.published, described=True))
    return _escalate(stayed, Escalation(Stop.REVERT_STUCK, message, repair.text, next_step))


def next_step(run: Run) -> Step:
    if run.state is State.QUEUED:
        return Step.ASK_FOR_SLOT
    if run.state not in SUPERVISED:
        return Step.STOP
    if run.state is State.WAITING and run.stage is not Stage.MERGE:
        return Step.SLEEP
    if run.checkout.take_stock:
        return Step.TAKE_STOCK
    if run.stage is Stage.PR and run.published.described:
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
    return run.state in ACTIVE or (
        run.state is State.READY and isinstance(event, e.Ready | e.Unsettled | e.Escalated)
    )


def _become(run: Run, state: State, hold: Hold | None = None) -> Run:
    return replace(run, state=state, hold=hold or Hold())


def _go(run: Run, stage: Stage, failure: str = "") -> Run:
    """A run at the gate holds no slot, so it queues for one when there is work again."""
    if run.stage is Stage.MERGE and run.state in SUPERVISED:
        run = _become(run, State.QUEUED)
    return replace(run, stage=stage, progress=Progress(failure=failure))


def _at(run: Run, head: str) -> Run:
    """Nothing that spoke for one commit speaks for the next."""
    if head == run.head:
        return run
    return replace(run, candidate=Candidate(head), earlier=Earlier(run.last_proof, run.last_verdict))


def _escalate(run: Run, escalation: Escalation, blockers: tuple[Blocker, ...] = ()) -> Run:
    return _become(run, State.ESCALATED, Hold(blockers, escalation))


def _send_back(run: Run, stage: Stage, reason: str) -> Run:
    count = run.round.failures.get(stage, 0) + 1
    run = replace(
        _go(run, stage, reason), round=replace(run.round, failures=run.round.failures | {stage: count})
    )
    if count < run.limits.attempts:
        return run
    first_line = reason.partition("\n")[0]
    message = f"{stage} failed {'once' if count == 1 else f'{count} times'}: {first_line}"
    return _escalate(run, Escalation(f"{stage}_failed", message, reason))


def _with_attempts(run: Run) -> Run:
    return replace(run, round=replace(run.round, failures={}))


def _restarted(run: Run, restarts: int) -> Run:
    return replace(run, progress=replace(run.progress, restarts=restarts))


def _rework(run: Run, repair: Repair) -> Run:
    published = replace(
        run.published,
        described=run.published.described and not repair.asked,
        handled=(*run.published.handled, *repair.feedback),
        replies=(*run.published.replies, *(Reply(each, head=run.head) for each in repair.feedback)),
    )
    candidate = replace(run.candidate, approved=False, approver="", outrun_accepted=False, accepted=())
    return replace(
        _go(run, Stage.IMPLEMENTATION),
        round=Round(
            repair, flags_heard=repair.catches_up, resolves=repair.merge if repair.catches_up else None
        ),
        candidate=candidate,
        published=published,
    )


@singledispatch
def _apply(event: e.Event, run: Run) -> Run:
    raise TypeError(f"the state machine has no rule for {type(event).__name__}")


# Slots and processes


@_apply.register
def _(event: e.Admitted, run: Run) -> Run:
    since = run.hold.waiting_since if run.stage is Stage.MERGE else None
    return _become(run, State.RUNNING, Hold(waiting_since=since))


@_apply.register
def _(event: e.Supervised, run: Run) -> Run:
    return replace(run, supervisor_pid=event.pid)


@_apply.register
def _(event: e.Held, run: Run) -> Run:
    return replace(run, hold=replace(run.hold, blockers=event.blockers)) if run.state is State.QUEUED else run


@_apply.register
def _(event: e.Revived, run: Run) -> Run:
    restarts = run.progress.restarts
    if restarts >= 2 * MOST_RESTARTS:
        message = f"its supervisor died {restarts} times in a row without progress"
        return _escalate(run, Escalation(Stop.SUPERVISOR_DIES, message, next_step="read its supervisor.log"))
    return _become(_restarted(run, restarts + 1), State.QUEUED, Hold(waiting_since=run.hold.waiting_since))


@_apply.register
def _(event: e.Waiting, run: Run) -> Run:
    """A wait with a set end, as for a forge that is down, does not use up the time that checks may take."""
    excused = event.wake_at - event.since if event.wake_at else 0
    since = min(run.hold.waiting_since or event.since, event.since) + excused
    return _become(run, State.WAITING, Hold(event.blockers, None, event.wake_at, since))


@_apply.register
def _(event: e.Woke | e.Unsettled, run: Run) -> Run:
    return _become(run, State.QUEUED)


@_apply.register
def _(event: e.Spent, run: Run) -> Run:
    old = run.spent
    spent = Spending(
        old.cost_usd + event.usd, old.cost_estimated or event.estimated, old.seconds + event.seconds
    )
    return replace(run, spent=spent, authors=tuple(dict.fromkeys(filter(None, [*run.authors, event.author]))))


@_apply.register
def _(event: e.Allotted, run: Run) -> Run:
    """In the packet too, from which `resume` takes the budget anew."""
    packet = replace(run.packet, budget=replace(run.packet.budget, usd=event.usd))
    return replace(run, packet=packet, limits=replace(run.limits, usd=event.usd))


@_apply.register
def _(event: e.Escalated, run: Run) -> Run:
    if event.escalation.code == Stop.QUESTION:
        run = replace(run, progress=replace(run.progress, just_asked=True))
    return _escalate(run, event.escalation, event.blockers)


# Preparing and building


@_apply.register
def _(event: e.Branched, run: Run) -> Run:
    return replace(
        _at(run, event.head),
        base=event.base,
        checkout=replace(run.checkout, ports=event.ports),
        published=replace(run.published, pushed=event.pushed),
    )


@_apply.register
def _(event: e.SettingUp, run: Run) -> Run:
    return replace(run, checkout=replace(run.checkout, needs_teardown=True))


@_apply.register
def _(event: e.SetUp | e.WorktreeRemade, run: Run) -> Run:
    return replace(run, checkout=replace(run.checkout, set_up=isinstance(event, e.SetUp)))


@_apply.register
def _(event: e.Littered, run: Run) -> Run:
    return replace(run, checkout=replace(run.checkout, litter=event.litter))


@_apply.register
def _(event: e.TornDown, run: Run) -> Run:
    return replace(run, checkout=replace(run.checkout, set_up=False, needs_teardown=False))


@_apply.register
def _(event: e.Prepared, run: Run) -> Run:
    return _go(run, Stage.IMPLEMENTATION if run.packet.quick else Stage.DISCOVERY)


@_apply.register
def _(event: e.BaselineTaken, run: Run) -> Run:
    # What the suite leaves on the target, it also leaves when an agent or a commit hook runs it.
    litter = tuple(sorted({*run.checkout.litter, *event.baseline.receipt.untracked_after}))
    return replace(run, baseline=event.baseline, checkout=replace(run.checkout, litter=litter))


@_apply.register
def _(event: e.StageStarted, run: Run) -> Run:
    return replace(run, progress=replace(run.progress, in_stage=True))


@_apply.register
def _(event: e.StageFinished, run: Run) -> Run:
    run = reports.with_caveats(run, event.stage, event.caveats)
    if event.stage in WRITING_STAGES and event.head != run.head:
        # Only the diff can tell whether a repair changed the design, so the pr stage reads it again.
        described = run.published.described and bool(run.round.resolves)
        run = replace(_at(run, event.head), published=replace(run.published, described=described))
    if event.stage is Stage.PR:
        return replace(_go(run, Stage.PR), published=replace(run.published, described=True))
    if event.stage is Stage.PLANNING and run.packet.approve_plan:
        stop = Escalation(Stop.PLAN, f"the plan waits for your approval{event.redaction}")
        return _escalate(_go(run, Stage.PLANNING), stop)
    if event.stage is Stage.IMPLEMENTATION and (run.round.resolves or run.disputed_pins):
        return _go(run, Stage.PROVE)  # the testing stage is called if the proof fails
    if event.stage is Stage.IMPLEMENTATION and run.packet.quick and not run.packet.untested:
        return replace(_go(run, Stage.PROVE), round=replace(run.round, testing_put_off=True))
    order = list(Stage)
    return _go(run, order[order.index(event.stage) + 1])


@_apply.register
def _(event: e.StageFailed, run: Run) -> Run:
    return _send_back(run, event.stage, event.reason)


@_apply.register
def _(event: e.NothingToDo, run: Run) -> Run:
    return _become(run, State.UNCHANGED)


@_apply.register
def _(event: e.HandedOff, run: Run) -> Run:
    return replace(run, progress=replace(run.progress, handoff=event.text))


@_apply.register
def _(event: e.Restarted, run: Run) -> Run:
    restarts = run.progress.restarts + 1
    run = _restarted(run, restarts)
    if restarts < max(run.limits.attempts if event.code == Stop.STALLED else MOST_RESTARTS, 2):
        return run
    message = f"{restarts} sessions in a row ended early in {run.stage}: {event.reason}"
    return _escalate(run, Escalation(event.code, message))


# Proving, publishing and reviewing


@_apply.register
def _(event: e.Proved, run: Run) -> Run:
    proof = event.proof
    if proof and proof.commit != run.head:
        return run
    flags = {" ".join([flag.id, *flag.tests]) for flag in proof.flags} if proof else set()
    are_new = not flags <= set(run.known_flags)
    put_off = run.round.testing_put_off
    before = run.earlier.proof
    differs = (
        are_new or event.lacks_named_tests or not (before and proof and proof.evidence == before.evidence)
    )
    if run.candidate.carried_from and proof and differs:
        run = _at(_at(run, ""), run.head)  # whoever approved it saw another proof
    run = replace(
        run,
        base=event.base,
        stack=run.stack if run.stack.trees else replace(run.stack, onto=""),
        candidate=replace(run.candidate, proof=proof),
        earlier=replace(run.earlier, proof=None),
        round=replace(run.round, testing_put_off=False),
    )
    run = _closing(run, event.closes)
    if run.disputed_pins:  # no repair can go on before the ruling
        return _go(run, Stage.REVIEW)
    if proof and (run.open_pins or not proof.passed):
        # A stage that has not run yet has not failed.
        return (_go if put_off else _send_back)(run, Stage.TESTING, event.trouble)
    run = replace(run, known_flags=tuple(sorted(flags)))
    if are_new and not run.round.flags_heard:
        return replace(_go(run, Stage.TESTING, event.trouble), round=replace(run.round, flags_heard=True))
    if put_off and proof and not proof.has_evidence:
        return _go(run, Stage.TESTING, NO_EVIDENCE)
    return _go(run, Stage.PR)


def _closing(run: Run, paths: tuple[str, ...]) -> Run:
    """Only a proof that passes closes a pin. Any dispute over it then ends."""
    pins = (
        replace(pin, passed_on=run.head, dispute="", upheld="")
        if pin.path in paths and run.is_proved
        else replace(pin, passed_on="")
        for pin in run.pins
    )
    return replace(run, pins=tuple(pins))


@_apply.register
def _(event: e.Pinned, run: Run) -> Run:
    pins = {pin.path: pin for pin in (*run.pins, event.pin)}
    return replace(run, pins=tuple(pins.values()))


@_apply.register
def _(event: e.Disputed, run: Run) -> Run:
    pins = (
        replace(pin, dispute=event.text, upheld="") if pin.path in event.paths else pin for pin in run.pins
    )
    repair = run.round.repair and replace(run.round.repair, needs_commit=False)
    return replace(run, pins=tuple(pins), round=replace(run.round, dispute=event.text, repair=repair))


@_apply.register
def _(event: e.Ruled, run: Run) -> Run:
    decided = {pin.path: ruled(pin, event.rulings) for pin in run.disputed_pins}
    run = replace(run, pins=tuple(decided.get(pin.path, pin) for pin in run.pins))
    if not (upheld := [pin for pin in decided.values() if not pin.lifted]):
        return _go(run, Stage.PROVE)
    paths, sides = ", ".join(pin.path for pin in upheld), "\n\n".join(map(both_sides, upheld))
    stop = Escalation(
        Stop.DISPUTED,
        f"the author and the reviewer differ over the pinned test {paths}",
        sides,
        f"`helmctl approve {run.id}` lifts the pin; `helmctl resume {run.id}` has the author make it pass",
    )
    heard = f"A reviewer and the person have heard the dispute, and the pin stands.\n{pins_text(upheld)}"
    return _escalate(_go(run, Stage.IMPLEMENTATION, f"{heard}\n\n{sides}"), stop)


@_apply.register
def _(event: e.Published, run: Run) -> Run:
    published = replace(run.published, pushed=event.commit, pull=event.pull, wording=event.wording)
    run = replace(run, published=published)
    if run.stage is not Stage.PR:  # the person has asked for more meanwhile
        return run
    if run.candidate.carried_from and not run.round.repair:
        return replace(
            _go(run, Stage.MERGE), published=replace(run.published, reviews=run.published.reviews + 1)
        )
    return replace(_go(run, Stage.REVIEW), round=replace(run.round, repair=None))


@_apply.register
def _(event: e.Reviewed, run: Run) -> Run:
    if event.verdict.commit != run.head:
        return run
    run = reports.keeping_nits(run, event.verdict)
    return replace(
        _with_attempts(_go(run, Stage.MERGE)),
        candidate=replace(run.candidate, verdict=event.verdict, carried_from=None),
        earlier=replace(run.earlier, verdict=None),
        published=replace(run.published, reviews=run.published.reviews + 1),
    )


@_apply.register
def _(event: e.Arrived, run: Run) -> Run:
    is_news = event.commit == run.head and not run.candidate.arrival
    return replace(run, candidate=replace(run.candidate, arrival=event.how)) if is_news else run


@_apply.register
def _(event: e.Announced, run: Run) -> Run:
    told = replace(run.published, announced=run.published.reviews, replies=(), credited=event.credited)
    return replace(run, published=told)


# At the gate


@_apply.register
def _(event: e.CommentsRead, run: Run) -> Run:
    """One that was dealt with, and has been edited since, counts anew."""
    old = run.published
    handled = tuple(each for each in old.handled if each not in event.readings)
    return replace(run, published=replace(old, readings=old.readings | event.readings, handled=handled))


@_apply.register
def _(event: e.RepairStarted, run: Run) -> Run:
    if event.repair.asked or event.repair.is_free:
        return _rework(run, event.repair)
    if run.repairs >= run.limits.repairs:
        message = f"{event.repair.cause}, and no repair is left (limits.repairs is {run.limits.repairs})"
        return _escalate(run, Escalation(Stop.REPAIRS_SPENT, message, event.repair.text), event.blockers)
    return replace(_rework(run, event.repair), repairs=run.repairs + 1)


@_apply.register
def _(event: e.HeadMoved, run: Run) -> Run:
    return replace(
        _go(_at(run, event.head), Stage.PROVE),
        published=replace(run.published, pushed=event.pushed or run.published.pushed),
        base=event.base or run.base,
        chases=run.chases + event.chased,
        # The agents must not undo what a person did on purpose. The reviewer hears of its flags.
        round=replace(run.round, flags_heard=True, resolves=None),
        checkout=replace(run.checkout, take_stock=False),
    )


@_apply.register
def _(event: e.StackedOn, run: Run) -> Run:
    run = replace(run, stack=replace(run.stack, below=tuple(dict.fromkeys([*run.stack.below, event.lower]))))
    return _become(run, State.QUEUED) if run.state is State.READY else run


@_apply.register
def _(event: e.Stacked, run: Run) -> Run:
    return replace(run, stack=replace(event.stack, below=run.stack.below), base=event.base)


@_apply.register
def _(event: e.Restacked, run: Run) -> Run:
    """The one case in which a verdict and an approval outlive their commit. A proof never does."""
    old, moved = run.candidate, _apply(e.HeadMoved(event.head, ""), run)
    if not (event.same_diff and old.verdict):
        return moved
    carried = Candidate(
        event.head,
        verdict=replace(old.verdict, commit=event.head, base=run.base),
        approved=old.approved,
        approver=old.approver,
        carried_from=old.carried_from or old.head,
    )
    return replace(moved, candidate=carried, earlier=replace(moved.earlier, verdict=None))


@_apply.register
def _(event: e.StockTaken, run: Run) -> Run:
    return replace(run, checkout=replace(run.checkout, take_stock=False))


@_apply.register
def _(event: e.SentTo, run: Run) -> Run:
    return _go(run, event.stage)


@_apply.register
def _(event: e.MergeProved, run: Run) -> Run:
    old = run.candidate
    new = tuple(flag for flag in event.flags if flag not in old.merge_flags)
    # An approval answers only the flags that the person could see.
    proved = replace(
        old, proved_with=event.target, merge_flags=old.merge_flags + new, approved=old.approved and not new
    )
    return replace(run, candidate=proved) if event.head == run.head else run


@_apply.register
def _(event: e.Outrun, run: Run) -> Run:
    return replace(run, chases=run.chases + 1)


@_apply.register
def _(event: e.Enqueued, run: Run) -> Run:
    return replace(run, candidate=replace(run.candidate, enqueued=event.commit == run.head))


@_apply.register
def _(event: e.Dequeued, run: Run) -> Run:
    return replace(run, candidate=replace(run.candidate, enqueued=False))


@_apply.register
def _(event: e.Ready, run: Run) -> Run:
    return _become(run, State.READY, Hold(event.blockers))


@_apply.register
def _(event: e.Merged, run: Run) -> Run:
    merged = _become(run, State.MERGED)
    return replace(merged, stage=Stage.MERGE, merged_commit=event.commit, merged_by_helm=event.by_helm)


# The person's commands


@_apply.register
def _(event: e.Cancelled, run: Run) -> Run:
    return _become(run, State.CANCELLED)


@_apply.register
def _(event: e.Paused, run: Run) -> Run:
    """An open question stays open, so that `resume --answer` still answers it."""
    return _become(run, State.PAUSED, Hold(escalation=run.hold.escalation))


def _queued(run: Run) -> Run:
    """The person may have edited the worktree of a run that stood still. Only a look at it clears that."""
    if run.state not in ACTIVE and run.stage in AFTER_CODE:
        run = replace(run, checkout=replace(run.checkout, take_stock=True))
    return _become(run, State.QUEUED)


@_apply.register
def _(event: e.Resumed, run: Run) -> Run:
    stop = run.hold.escalation or Escalation("", "")
    resets = row_of(stop.code).resets
    after = replace(
        _restarted(_queued(run), 0),
        limits=event.limits,
        environment=event.environment or run.environment,
        goes_alone=run.goes_alone or Reset.PREREQUISITES in resets,
        repairs=0 if Reset.REPAIRS in resets else run.repairs,
    )
    if stop.code or run.state is State.READY:
        after = replace(_with_attempts(after), chases=0)
    if Reset.REPAIRS in resets:  # with a limit of none, the run would stop again at once
        after = replace(after, limits=replace(after.limits, repairs=max(1, after.limits.repairs)))
    if Reset.MERGE_QUEUE in resets:
        after = _apply(e.Dequeued(), after)
    if Reset.REVIEW in resets:
        after = _go(after, Stage.REVIEW)
    return _answered(after, stop, event)


def _instruct(run: Run, text: str, event: e.Resumed | e.Revised, stop: str = "") -> Run:
    return replace(
        run,
        instructions=(*run.instructions, text),
        messages_before=(*run.messages_before, event.messages_before),
        instructors=(*run.instructors, Instructor(event.by, stop)),
    )


def _answered(run: Run, stop: Escalation, event: e.Resumed) -> Run:
    answer, does = event.answer, row_of(stop.code).answer
    if answer:
        run = replace(run, answered_by=tuple(dict.fromkeys([*run.answered_by, event.by or THE_OWNER])))
    if stop.feedback:
        owed = (Reply(feedback, answer, by=event.by) for feedback in stop.feedback if answer)
        replies = (*run.published.replies, *owed)
        handled = (*run.published.handled, *stop.feedback)
        return replace(run, published=replace(run.published, handled=handled, replies=replies))
    if not answer:
        return run
    text = _standing_alone(answer, stop) if Answer.TO_AN_AGENT in does else answer
    run = _instruct(run, text, event, stop.code)
    if run.stage in AFTER_CODE and (Answer.STARTS_A_REPAIR in does or not stop.code):
        return _rework(run, Repair("the person's answer", answer, asked=True, needs_commit=False))
    if run.stage is Stage.MERGE or run.candidate.carried_from:  # the gate starts a round for it
        run = replace(run, round=replace(run.round, unheard_answer=True))
    if run.round.repair:  # the answer may be to leave the code as it is
        return replace(run, round=replace(run.round, repair=replace(run.round.repair, needs_commit=False)))
    return run


def _standing_alone(answer: str, stop: Escalation) -> str:
    """Its readers start with an empty context, where "2" or "the second" means nothing."""
    options = {str(number): option for number, option in enumerate(stop.options, 1)}
    chosen = options.get(answer.lower().removeprefix("option").strip(" #.)"))
    text = f"{chosen or answer}\n(In answer to: {stop.question or stop.message})"
    listed = "".join(f"\n({number}) {option}" for number, option in options.items())
    return f"{text}\nThe options were:{listed}" if options else text


@_apply.register
def _(event: e.Approved, run: Run) -> Run:
    if event.commit != run.head:  # on a fleet, the head may have moved while the command was on its way
        return run
    outrun = any(blocker.code == Stop.TARGET_OUTRUNS for blocker in run.hold.blockers)
    candidate = replace(run.candidate, approved=True, outrun_accepted=outrun or run.candidate.outrun_accepted)
    accepted = (*candidate.accepted, *_in_the_way(run.hold.blockers))
    candidate = replace(candidate, approver=event.by, accepted=accepted)
    # It overrules the comments that the person could see holding the merge, and no later one.
    seen = [name for name, each in run.published.readings.items() if each.asks in (Asks.HOLD, Asks.UNSURE)]
    published = replace(run.published, handled=tuple(dict.fromkeys([*run.published.handled, *seen])))
    return replace(_become(run, State.QUEUED), candidate=candidate, published=published, chases=0)


def _in_the_way(blockers: tuple[Blocker, ...]) -> list[str]:
    """The first, and those of its kind. Whoever approves a flag has not agreed to merge before CI starts."""
    remedies = [row_of(each.code).remedy for each in blockers]
    shown = blockers[:1] if remedies[:1] == [Remedy.WAIT] else blockers
    return [each.code for each in shown if row_of(each.code).remedy is remedies[0]]


@_apply.register
def _(event: e.PlanApproved, run: Run) -> Run:
    run = replace(run, plan_approved_by=event.by or THE_OWNER)
    return _go(_become(run, State.QUEUED), Stage.IMPLEMENTATION)


@_apply.register
def _(event: e.Steered, run: Run) -> Run:
    return replace(run, steered_by=run.steered_by or event.by)


@_apply.register
def _(event: e.PinsLifted, run: Run) -> Run:
    """It approves no merge: the change is proved and reviewed again, without those tests."""
    disputed = bool(run.hold.escalation and run.hold.escalation.code == Stop.DISPUTED)
    named = [pin for pin in run.open_pins if pin.path == event.path and may_lift(run)]
    upheld = [pin for pin in run.pins if pin.upheld and not pin.lifted and disputed]
    if not (lifted := named if event.path else upheld):
        return run
    pins = (replace(pin, lifted=f"by {event.who}") if pin in lifted else pin for pin in run.pins)
    run = _with_attempts(replace(run, pins=tuple(pins)))
    if disputed or run.stage is not Stage.IMPLEMENTATION or not (repair := run.round.repair):
        return _queued(_go(run, Stage.PROVE))
    # The repair may have more to do than that test asked for.
    text = f"{repair.text}\n\nThe person has lifted the pin {event.path}: change nothing for that test."
    return _queued(
        replace(run, round=replace(run.round, repair=replace(repair, text=text, needs_commit=False)))
    )


@_apply.register
def _(event: e.Revised, run: Run) -> Run:
    run = _with_attempts(_instruct(_become(run, State.QUEUED), event.text, event))
    if run.stage in BEFORE_CODE:
        return run
    unfinished = run.round.repair or Repair("")
    text = "\n\n".join(filter(None, [unfinished.text, event.text]))
    return _rework(
        run,
        Repair(
            "the person asked for a change",
            text,
            merge=unfinished.merge,
            of_target=unfinished.of_target,
            asked=True,
        ),
    )
