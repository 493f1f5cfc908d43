"""What a person can do to a run. The command line and the board both call these."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from helm_tools.chat import delivery, room
from helm_tools.chat.model import THE_PERSON, Message
from helm_tools.harness import routes
from helm_tools.policy.load import load_policy
from helm_tools.run import artifacts, backend, commands, fleet_copies, lock, queue, start, storage
from helm_tools.run import events as e
from helm_tools.run.record import Run
from helm_tools.run.state import ACTIVE, ENDED, SUPERVISED, State
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.inside import require_person
from helm_tools.shared.locks import locked
from helm_tools.shared.secrets import what_is_redacted
from helm_tools.shared.stops import Answer, Stop


@dataclass(frozen=True)
class Actor:
    """Who gives a command."""

    name: str = ""  # a member's; empty for the owner
    may_approve: bool = True


OWNER = Actor()


def controls(run_id: str) -> contextlib.AbstractContextManager[None]:
    """Whoever holds this can look at a run and act on it with no other command in between."""
    return locked(f"the controls of {run_id}")


@contextlib.contextmanager
def _in_hand(run_id: str, command: str) -> Iterator[Run]:
    """One person's command at a time, and only once a supervisor that is leaving has left."""
    require_person(command)
    with controls(run_id):
        if storage.load(run_id).state not in ACTIVE:
            with lock.taken(run_id, backend.TIDY_SECONDS):
                pass
        yield storage.load(run_id)


def resume(
    run_id: str,
    answer: str = "",
    *,
    usd: float | None = None,
    minutes: float | None = None,
    here: bool = False,
    by: Actor = OWNER,
) -> None:
    """`here` moves the run to this process's environment and account."""
    with _in_hand(run_id, "resume") as run:
        if answer or usd or minutes:
            commands.check_open(run)
        if run.state in ENDED:
            return
        if run.state is State.RUNNING and backend.of(run).is_supervised(run) and not (usd or minutes or here):
            if answer:
                tell(run_id, answer, by=by)
                fleet_copies.sync([run_id])
            return
        event = replace(_resumed(run, answer.strip(), usd, minutes, here=here), by=by.name)
        if commands.redirects(run, event.answer):
            _hold_for_approval(run, by)
        routes.try_again()
        if (event.environment or event.answer) and _is_moving(run):
            # Else the step in hand could end later, and move the run past the work that is asked for.
            commands.check_open(_halt(run, e.Paused(by=by.name)))
        backend.of(run).command(run, event)


def _hold_for_approval(run: Run, by: Actor) -> None:
    """It comes first, so that no crash leaves a member's words in a run that merges by itself."""
    if not (by.may_approve or run.steered_by or run.packet.merge == "ask" or run.state in ENDED):
        backend.of(run).command(run, e.Steered(by=by.name))


def tell(run_id: str, text: str, *, by: Actor = OWNER) -> Message:
    """A chat message, which the run takes as an instruction."""
    if not by.may_approve:
        room.check_text(text)
        _hold_for_approval(storage.load(run_id), by)
    return room.post(THE_PERSON, text, [run_id], member=by.name)[0]


def _resumed(run: Run, answer: str, usd: float | None, minutes: float | None, *, here: bool) -> e.Resumed:
    commands.check_resume(run, answer)
    policy = load_policy()
    limits = start.limits_for(run.packet, policy)
    limits = replace(
        limits,
        usd=usd or max(run.limits.usd, limits.usd),
        minutes=minutes or max(run.limits.minutes, limits.minutes),
    )
    anew = here or Answer.NEW_LOGIN in commands.answers(run)
    variables = backend.of(run).environment_for(run, policy, anew=anew)
    return e.Resumed(limits, answer, variables, len(delivery.instructions(run.id)))


def revive(run_id: str) -> None:
    """Carry on with a run whose supervisor died. It needs no authority, as it changes nothing."""
    with controls(run_id):
        with lock.taken(run_id) as held:
            if (
                held is not None
                and (run := storage.load(run_id)).state in SUPERVISED
                and backend.of(run).is_here
            ):
                storage.apply(run_id, e.Revived())
        queue.dispatch()


def approve(run_id: str, commit: str | None = None, *, by: Actor = OWNER) -> None:
    """Approve the plan, or the merge of the commit that the person saw."""
    # An empty one, as from a variable that is not set, must not approve whatever is there.
    if commit is not None and not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
        next_step = f"give at least its first 7 characters, as `helmctl status {run_id}` shows them"
        raise BadInput(f'"{commit}" is not the id of a commit', next_step)
    with _in_hand(run_id, "approve") as run:
        commands.check_open(run, "there is nothing left to approve")
        if Answer.PLAN_APPROVAL in commands.answers(run):
            held = what_is_redacted(artifacts.take_edit(run_id, "plan.md"))
            backend.of(run).command(run, e.PlanApproved(held, by=by.name))
        elif run.hold.escalation and run.hold.escalation.code == Stop.DISPUTED:
            commands.check_commit(run, commit)
            backend.of(run).command(run, e.PinsLifted(by=by.name))
        else:
            commands.check_approval(run, commit)
            backend.of(run).command(run, e.Approved(run.head, by=by.name))


def lift(run_id: str, path: str, *, by: Actor = OWNER) -> None:
    """Rule that a reviewer's pinned test is wrong."""
    with _in_hand(run_id, "approve") as run:
        commands.check_lift(run, path)
        backend.of(run).command(run, e.PinsLifted(path, by=by.name))


def revise(run_id: str, text: str, *, by: Actor = OWNER) -> None:
    if not text.strip():
        raise BadInput("the follow-up is empty", "say what should change")
    with _in_hand(run_id, "revise") as run:
        commands.check_open(run)
        if run.reverts:
            raise BadInput(f"{run_id} is a revert, which has no agent", "start a new run for more work")
        _hold_for_approval(run, by)
        if _is_moving(run):
            commands.check_open(_halt(run, e.Paused(by=by.name)))
        backend.of(run).command(run, e.Revised(text, len(delivery.instructions(run_id)), by=by.name))


def pause(run_id: str, *, by: Actor = OWNER) -> None:
    with _in_hand(run_id, "pause") as run:
        commands.check_open(run, "there is nothing to pause")
        _halt(run, e.Paused(by=by.name))
    queue.dispatch()


def cancel(run_id: str, why: str = "by a person") -> None:
    with _in_hand(run_id, "cancel") as run:
        if run.state is not State.CANCELLED:
            commands.check_open(run, "there is nothing to cancel")
        if run.state is not State.CANCELLED or (run.candidate.enqueued and backend.of(run).is_here):
            _halt(run, e.Cancelled(why))
    queue.dispatch()


def _is_moving(run: Run) -> bool:
    """A command may have queued it in the middle of a step. A merge queue goes on with no supervisor."""
    home = backend.of(run)
    mid_step = run.state is State.QUEUED and home.is_here and home.is_supervised(run)
    return run.state in SUPERVISED or mid_step or run.candidate.enqueued


def _halt(run: Run, event: e.Command) -> Run:
    run = backend.of(run).halt(run, event)
    if run.candidate.enqueued and run.published.pull and run.state is not State.MERGED:
        message = f"{run.id} is {run.state}, but its pull request may still merge from the merge queue"
        raise HelmError(
            message, f"take it out of the queue at {run.published.pull.url}", code=Stop.MERGE_QUEUE
        )
    return run
