"""What a person can do to a run. The command line and the board both call these."""

import contextlib
import os
import re
import signal
from collections.abc import Iterator
from dataclasses import replace

from helm_tools.chat import delivery, room
from helm_tools.chat.model import THE_PERSON
from helm_tools.policy.load import load_policy
from helm_tools.run import queue
from helm_tools.run.core import events as e
from helm_tools.run.core.record import Run
from helm_tools.run.core.state import ACTIVE, ENDED, SUPERVISED, State
from helm_tools.run.operate import start
from helm_tools.run.stored import artifacts, elsewhere, lock, storage
from helm_tools.run.stored.folders import Folders
from helm_tools.run.workplace import environment
from helm_tools.shared import process
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.inside import require_person
from helm_tools.shared.locks import locked
from helm_tools.shared.stage import Stage

STOP_SECONDS = 20
TIDY_SECONDS = 330


def controls(run_id: str) -> contextlib.AbstractContextManager[None]:
    """Whoever holds this can look at a run and act on it with no other command in between."""
    return locked(f"the controls of {run_id}")


@contextlib.contextmanager
def _in_hand(run_id: str, command: str) -> Iterator[Run]:
    """One person's command at a time, and only once a supervisor that is leaving has left."""
    require_person(command)
    with controls(run_id):
        if storage.load(run_id).state not in ACTIVE:
            with lock.taken(run_id, TIDY_SECONDS):
                pass
        yield storage.load(run_id)


def _carry_out(run: Run, event: e.Command) -> None:
    if run.fleet:
        elsewhere.required().command(run.id, event)
    else:
        storage.apply(run.id, event)
        queue.dispatch(own=[run.id])


def _require_open(run: Run, next_step: str) -> None:
    if run.state in ENDED:
        raise HelmError(f"{run.id} is already {run.state}", next_step, code="ended")


def resume(
    run_id: str,
    answer: str = "",
    *,
    usd: float | None = None,
    minutes: float | None = None,
    here: bool = False,
) -> None:
    """`here` moves the run to this process's environment and account."""
    with _in_hand(run_id, "resume") as run:
        if answer or usd or minutes:
            _require_open(run, "start a new run for more work")
        if run.state in ENDED:
            return
        if (
            run.state is State.RUNNING
            and (run.fleet or lock.is_held(run_id))
            and not (usd or minutes or here)
        ):
            if answer:
                room.post(THE_PERSON, answer, [run_id])
                elsewhere.sync([run_id] if run.fleet else [])
            return
        event = _resumed(run, answer.strip(), usd, minutes, here=here)
        if (event.environment or event.answer) and _is_moving(run):
            # Else the step in hand could end later, and move the run past the work that is asked for.
            _require_open(_halt(run, e.Paused()), "start a new run for more work")
        _carry_out(run, event)


def _resumed(run: Run, answer: str, usd: float | None, minutes: float | None, *, here: bool) -> e.Resumed:
    policy, code = load_policy(), run.escalation.code if run.escalation else ""
    if code == "plan" and not answer:
        next_step = f"`helmctl approve {run.id}` accepts it; `resume --answer TEXT` has it planned again"
        raise BadInput(f"the plan of {run.id} waits for your approval", next_step)
    if code == "question" and not answer and run.escalation:
        raise BadInput(run.escalation.message, f'helmctl resume {run.id} --answer "your answer"')
    limits = start.limits_for(run.packet, policy)
    limits = replace(
        limits,
        usd=usd or max(run.limits.usd, limits.usd),
        minutes=minutes or max(run.limits.minutes, limits.minutes),
    )
    event = e.Resumed(limits, answer, messages_before=len(delivery.instructions(run.id)))
    if run.fleet:
        return event
    if here or code in ("auth", "billing"):
        return replace(event, environment=environment.capture(os.environ, run.packet, policy))
    restored = environment.restore(run.environment, os.environ, policy, own=True)
    if run.stage is not Stage.MERGE and (blocker := environment.payer_blocker(run, restored)):
        raise HelmError(f"{run.id} was not resumed: {blocker.message}", blocker.next_step, code=blocker.code)
    return event


def revive(run_id: str) -> None:
    """Carry on with a run whose supervisor died. It needs no authority, as it changes nothing."""
    with controls(run_id):
        with lock.taken(run_id) as held:
            if held is not None and (run := storage.load(run_id)).state in SUPERVISED and not run.fleet:
                storage.apply(run_id, e.Revived())
        queue.dispatch()


def approve(run_id: str, commit: str | None = None) -> None:
    """Approve the plan, or the merge of the commit that the person saw."""
    # An empty one, as from a variable that is not set, must not approve whatever is there.
    if commit is not None and not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
        next_step = f"give at least its first 7 characters, as `helmctl status {run_id}` shows them"
        raise BadInput(f'"{commit}" is not the id of a commit', next_step)
    with _in_hand(run_id, "approve") as run:
        _require_open(run, "there is nothing left to approve")
        if run.escalation and run.escalation.code == "plan":
            artifacts.take_edit(run_id, "plan.md")
            _carry_out(run, e.PlanApproved())
        else:
            _check_approval(run, commit)
            _carry_out(run, e.Approved(run.head))


def _check_approval(run: Run, commit: str | None) -> None:
    if commit and not run.head.startswith(commit.lower()):
        message = f"{run.id} is at {run.head:.12}, not at {commit}"
        raise HelmError(
            message, f"look at `helmctl diff {run.id}`, then approve that commit", code="head_moved"
        )
    proved = run.packet.untested or (run.proof and run.proof.passed and run.proof.commit == run.head)
    if not proved or run.stage is not Stage.MERGE:
        lacks = "has not been reviewed" if proved else "has no passing proof, and no approval can replace one"
        message = f"{run.id} is {run.state} in {run.stage}: its change {lacks}"
        raise HelmError(message, f"`helmctl status {run.id}` says what it needs", code="not_ready")


def revise(run_id: str, text: str) -> None:
    if not text.strip():
        raise BadInput("the follow-up is empty", "say what should change")
    with _in_hand(run_id, "revise") as run:
        _require_open(run, "start a new run for more work")
        if _is_moving(run):
            _require_open(_halt(run, e.Paused()), "start a new run for more work")
        _carry_out(run, e.Revised(text, len(delivery.instructions(run_id))))


def pause(run_id: str) -> None:
    with _in_hand(run_id, "pause") as run:
        _require_open(run, "there is nothing to pause")
        _halt(run, e.Paused())
    queue.dispatch()


def cancel(run_id: str, why: str = "by a person") -> None:
    with _in_hand(run_id, "cancel") as run:
        if run.state is not State.CANCELLED:
            _require_open(run, "there is nothing to cancel")
        if run.state is not State.CANCELLED or (run.enqueued and not run.fleet):
            _halt(run, e.Cancelled(why))
    queue.dispatch()


def _is_moving(run: Run) -> bool:
    """A merge queue goes on though the run has no supervisor."""
    return run.state in SUPERVISED or bool(run.enqueued)


def _halt(run: Run, event: e.Command) -> Run:
    """Record it first: then nobody takes the run for interrupted while its supervisor leaves."""
    from helm_tools.run.steps.tidy import tidy
    from helm_tools.run.work import Work

    if run.fleet:
        _carry_out(run, event)
        return _out_of_queue(storage.load(run.id))
    pid = storage.apply(run.id, event).supervisor_pid
    patience = TIDY_SECONDS if run.packet.teardown_command else STOP_SECONDS
    for number in (signal.SIGTERM, signal.SIGKILL):
        if pid and lock.is_held(run.id):
            _signal(pid, run.id, number)
        with lock.taken(run.id, patience) as held:
            if held is not None:
                process.end_marked("HELMCTL_RUN_DIR", str(Folders.of(run.id).root))
                with Work(run.id) as work:
                    tidy(work)
                    return _out_of_queue(work.run)
    raise HelmError(
        f"the supervisor of {run.id} does not stop", f"end the process {pid} yourself", code="busy"
    )


def _out_of_queue(run: Run) -> Run:
    if run.enqueued and run.pull and run.state is not State.MERGED:
        message = f"{run.id} is {run.state}, but its pull request may still merge from the merge queue"
        raise HelmError(message, f"take it out of the queue at {run.pull.url}", code="merge_queue")
    return run


def _signal(pid: int, run_id: str, number: int) -> None:
    """The lock's holder may be someone else, and the number may by now be another program's."""
    import psutil

    with process.passing_over():
        supervisor = psutil.Process(pid)
        if supervisor.cmdline()[-3:-1] == ["supervise", run_id]:
            supervisor.send_signal(number)
