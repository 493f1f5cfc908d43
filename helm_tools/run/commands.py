"""Which of the person's commands a run takes, and which one it advises. Every rule here is pure."""

import re

from helm_tools.run.record import Escalation, Run
from helm_tools.run.state import ENDED, State
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Answer, Reset, Stop, row_of


def answers(run: Run) -> Answer:
    """What the stop that the run is at, if any, takes."""
    return row_of(run.hold.escalation.code).answer if run.hold.escalation else Answer.NONE


def awaits_approval(run: Run) -> bool:
    """Whether it stands at the gate for a person's decision on its head."""
    takes = [answers(run), *(row_of(each.code).answer for each in run.hold.blockers)]
    takes_one = any(Answer.APPROVAL in each for each in takes)
    return run.stage is Stage.MERGE and (takes_one or run.state is State.READY)


def redirects(run: Run, answer: str) -> bool:
    """Whether `resume` would change what the run sets out to do, beyond answering what it asked."""
    stop = run.hold.escalation or Escalation("", "")
    was_asked = Answer.TO_AN_AGENT in answers(run) or bool(stop.feedback)
    return Reset.PREREQUISITES in row_of(stop.code).resets or bool(answer and not was_asked)


def check_open(run: Run, next_step: str = "start a new run for more work") -> None:
    if run.state in ENDED:
        raise HelmError(f"{run.id} is already {run.state}", next_step, code="ended")


def check_resume(run: Run, answer: str) -> None:
    if answer or Answer.REQUIRED not in answers(run) or not run.hold.escalation:
        return
    if Answer.PLAN_APPROVAL in answers(run):
        next_step = f"`helmctl approve {run.id}` accepts it; `resume --answer TEXT` has it planned again"
        raise BadInput(f"the plan of {run.id} waits for your approval", next_step)
    raise BadInput(run.hold.escalation.message, next_action(run))


def check_commit(run: Run, commit: str | None) -> None:
    """`commit` is the start of the id that the person saw."""
    # An update of a stack that left the run's own diff as it was also leaves what the person saw.
    seen = (run.head, run.candidate.carried_from or "")
    if commit and not any(each.startswith(commit.lower()) for each in seen):
        message = f"{run.id} is at {run.head:.12}, not at {commit}"
        next_step = f"look at `helmctl diff {run.id}`, then approve that commit"
        raise HelmError(message, next_step, code=Stop.HEAD_MOVED)


def check_approval(run: Run, commit: str | None) -> None:
    """For the merge of the head."""
    check_commit(run, commit)
    if not run.is_proved:
        lacks = "has no passing proof, and no approval can replace one"
    elif run.stage is not Stage.MERGE:
        lacks = "is being worked on again" if run.candidate.verdict else "has not been reviewed"
    else:
        return
    message = f"{run.id} is {run.state} in {run.stage}: its change {lacks}"
    raise HelmError(message, f"`helmctl status {run.id}` says what it needs", code="not_ready")


def may_lift(run: Run) -> bool:
    """Lifting a pin sets the run going, so it must stand still, and not for an answer."""
    stands = run.state in (State.ESCALATED, State.PAUSED)
    return bool(run.open_pins) and stands and Answer.REQUIRED not in answers(run)


def check_lift(run: Run, path: str) -> None:
    if path not in (pin.path for pin in run.open_pins):
        next_step = "only a pinned test that does not pass yet can be lifted"
        raise HelmError(f'{run.id} has no open pin "{path:.200}"', next_step, code="not_ready")
    if not may_lift(run):
        next_step = "a pin is lifted while its run is paused or stopped, and asks no question"
        raise HelmError(f"{run.id} is {run.state}", next_step, code="not_ready")


def next_action(run: Run) -> str:
    if run.state in (State.ESCALATED, State.PAUSED):
        stop = run.hold.escalation
        return resuming_command(run, stop) if stop else f"helmctl resume {run.id}"
    if run.state in (State.READY, State.QUEUED, State.WAITING) and run.hold.blockers:
        return run.hold.blockers[0].next_step
    return "nothing"


def resuming_command(run: Run, escalation: Escalation) -> str:
    resume, takes = f"helmctl resume {run.id}", row_of(escalation.code).answer
    if Answer.PLAN_APPROVAL in takes:
        return f"helmctl approve {run.id}"
    if Answer.REQUIRED in takes:
        return f'{resume} --answer "your answer"'
    if not escalation.next_step:
        return f'{resume} [--answer "what to do differently"]'
    if re.search(rf"helmctl \w+ {re.escape(run.id)}", escalation.next_step):
        return escalation.next_step
    return f"{escalation.next_step.removesuffix(', then resume')}; then {resume}"


def prerequisite_cancelled(run_id: str, other: str) -> Escalation:
    next_step = f"`helmctl resume {run_id}` starts it all the same; `helmctl cancel {run_id}` drops it"
    message = f"it comes after {other}, which was cancelled"
    return Escalation(Stop.PREREQUISITE_CANCELLED, message, next_step=next_step)
