"""Runs the old tests on the old code, beside discovery."""

import contextlib
import threading

from helm_tools.git import incidental
from helm_tools.proof.model import Baseline, Stopped
from helm_tools.run.core import events as e
from helm_tools.run.stored import storage
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError

# Its checkout waits for a stage's first tool call, or this long, as it would slow the session's start.
HEAD_START_SECONDS = 10


def start(work: Work) -> None:
    if work.run.baseline or work.run.packet.untested or work.baseline_job:
        return
    run, ended = work.run, threading.Event()
    prover = work.prover(stop=lambda: ended.is_set() or work.stopping.is_set())

    def take() -> None:
        work.baseline_may_start.wait(HEAD_START_SECONDS)
        if ended.is_set():
            return
        # `settle` meets the same trouble, and reports it.
        with contextlib.suppress(Stopped, HelmError, OSError):
            baseline = prover.baseline(run.base)
            if not baseline.cannot_start:
                _foresee_rewrites(work, baseline)
                storage.apply(run.id, e.BaselineTaken(baseline))

    work.baseline_job = job = threading.Thread(target=take, daemon=True)
    job.start()
    work.held.callback(job.join)
    work.held.callback(work.baseline_may_start.set)
    work.held.callback(ended.set)


def _foresee_rewrites(work: Work, baseline: Baseline) -> None:
    """What the suite does to a lock file on the target, it will also do when an agent runs it."""
    for name in baseline.receipt.changes_after if work.has_own_repository else ():
        incidental.foresee(work.worktree, name, work.folders.proof_checkout / name)


def arrived(work: Work, patience: float) -> bool:
    """Whether implementation may start, after waiting this long at most."""
    work.baseline_may_start.set()
    if work.baseline_job:
        work.baseline_job.join(patience)
    return work.run.packet.untested or work.reload().baseline is not None


def settle(work: Work) -> bool:
    """Wait for the baseline. False if the suite cannot start, and the run has escalated."""
    work.baseline_may_start.set()
    if work.baseline_job and work.baseline_job.is_alive():
        work.say("waiting for the baseline")
        with work.clock.stopped():  # most of it may be the queue; the suite has a timeout of its own
            work.baseline_job.join()
    if arrived(work, 0):
        return True
    baseline = work.prover().baseline(work.run.base)
    if not baseline.cannot_start:
        work.apply(e.BaselineTaken(baseline))
        return True
    if baseline.receipt.setup_failed:
        work.escalate(
            "setup_failed",
            "setup_command worked in the agents' worktree, and failed when it ran again in the proof's",
            evidence=f"```\n{baseline.output}\n```",
            next_step=f"helmctl cancel {work.run.id}, and start again with a setup_command that can run "
            "twice, or a teardown_command that undoes it",
        )
        return False
    work.escalate(
        "suite_cannot_start",
        f"the suite cannot start on {work.run.packet.pr_target}: `{baseline.receipt.command}` "
        f"exited with {baseline.receipt.exit_code}",
        evidence=f"```\n{baseline.output}\n```",
        next_step="install what it lacks (if a command is wrong, cancel and start a new run)",
    )
    return False
