"""The process that owns a run. It asks the state machine for the next step until there is none."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from helm_tools.forge.model import ForgeUnavailable
from helm_tools.git.merging import clear_stale_locks
from helm_tools.git.remote import RemoteUnreachable
from helm_tools.memory import packs
from helm_tools.memory.scope import Scope
from helm_tools.proof.model import Stopped
from helm_tools.run import budget, lessons, news, queue
from helm_tools.run import events as e
from helm_tools.run.machine import Step, next_step
from helm_tools.run.state import SUPERVISED, State
from helm_tools.run.steps.build import build
from helm_tools.run.steps.merge import merge
from helm_tools.run.steps.prepare import prepare, take_stock
from helm_tools.run.steps.prove import prove
from helm_tools.run.steps.publish import publish
from helm_tools.run.steps.review import review
from helm_tools.run.tidy import tidy
from helm_tools.run.work import Work
from helm_tools.shared import disk, process
from helm_tools.shared.errors import Blocker, HelmError
from helm_tools.shared.process import Tree
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop

LONGEST_BACKOFF_SECONDS = 120
DISK_PAUSE_SECONDS = 5
_WAYS = (
    ("caffeinate", "-i"),
    ("systemd-inhibit", "--what=idle:sleep", "--who=Helm", "--why=A run is at work", "--mode=block", "cat"),
)


def sleep(work: Work) -> None:
    wake_at = work.run.hold.wake_at or 0
    work.rest(wake_at)
    if time.time() >= wake_at:
        work.apply(e.Woke())


STEPS: dict[Step, Callable[[Work], None]] = {
    Step.PREPARE: prepare,
    Step.TAKE_STOCK: take_stock,
    Step.BUILD: build,
    Step.PROVE: prove,
    Step.PUBLISH: publish,
    Step.REVIEW: review,
    Step.MERGE: merge,
    Step.SLEEP: sleep,
}
_PAID = (Step.BUILD, Step.REVIEW)
_TIMED = (Step.PREPARE, Step.PROVE, *_PAID)


def supervise(run_id: str, lock: int, kind: "type[Supervisor] | None" = None) -> None:
    """`lock` is the run's lock, inherited from whoever admitted the run."""
    os.set_inheritable(lock, False)
    kind = kind or Supervisor
    with kind.work_type(run_id) as work:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: work.stopping.set())
        work.apply(e.Supervised(os.getpid()))
        work.held.enter_context(kept_awake())
        _clear_wreckage(work)
        kind(work).drive()
        work.save_time()
    with kind.work_type(run_id) as work:  # the first has ended its threads
        if work.run.state not in SUPERVISED:
            tidy(work)
    os.close(lock)
    if work.run.state not in SUPERVISED:  # else the machine is going down, and nothing new should start
        queue.dispatch()


def _clear_wreckage(work: Work) -> None:
    """The lock is ours, so whatever an earlier supervisor left has no owner."""
    if work.run.base and (work.folders.worktree / ".git").exists():
        process.end_marked("HELMCTL_RUN_DIR", str(work.folders.root))
        _clear_locks(work)


def _clear_locks(work: Work) -> None:
    if (work.folders.worktree / ".git").exists():
        with contextlib.suppress(HelmError):  # the next step meets the same trouble, and reports it
            clear_stale_locks(work.worktree, work.run.branch)


class Supervisor:
    work_type = Work

    def __init__(self, work: Work) -> None:
        self.work = work
        self._outages = 0
        self._full_since: float | None = None
        self._idle_since: float | None = None

    def drive(self) -> None:
        """A full disk is waited out for a while, with nothing written: not even that the run waits."""
        while True:
            try:
                self._drive()
                return
            except (HelmError, OSError) as error:
                if not (disk.caused(error) and self._waited_for_space()):
                    raise

    def _waited_for_space(self) -> bool:
        """False once it has been full for too long."""
        self._full_since = self._full_since or time.time()
        with self.work.clock.stopped():
            while time.time() - self._full_since < disk.PATIENCE_SECONDS:
                if self.work.stopping.wait(DISK_PAUSE_SECONDS) or not disk.is_full():
                    return True
        return False

    def _drive(self) -> None:
        work = self.work
        while not work.stopping.is_set() and (step := next_step(work.reload())) is not Step.STOP:
            if disk.is_full() and self._waited_for_space():  # or the step would fail, and use up an attempt
                continue
            had_slot = work.run.state is State.RUNNING and step is not Step.MERGE
            try:
                work.read_policy_again()
                if step is Step.ASK_FOR_SLOT:
                    if not self.has_slot():
                        return
                    continue
                self._take(step)
                if had_slot and next_step(work.run) in (Step.SLEEP, Step.MERGE):
                    queue.dispatch()
                self._tell_of_long_wait()
            except Exception as error:
                self._survive(error)
            if not self.goes_on():
                return

    def has_slot(self) -> bool:
        return queue.admit(self.work.run.id, self.work.policy)

    def goes_on(self) -> bool:
        """On one machine a supervisor sits out every wait itself."""
        return True

    def _take(self, step: Step) -> None:
        work = self.work
        if step in _PAID:
            work.run = budget.topped_up(work.run)
        if step in _TIMED and (
            spent := budget.overspent(work.run, work.clock.unsaved, dollars=step in _PAID)
        ):
            work.apply(e.Escalated(spent))
            return
        if not work.repo.path.is_dir():
            raise Stopped
        if step is Step.BUILD:
            packs.check(Scope(work.repo))
        STEPS[step](work)
        lessons.collect(work)
        if step is not Step.SLEEP:
            self._outages, self._full_since = 0, None

    def _survive(self, error: Exception) -> None:
        work = self.work
        if not work.repo.path.is_dir():
            message = f"the project's folder {work.repo.path} is gone"
            work.escalate(Stop.NO_PROJECT, message, next_step="put it back, or mount its disk")
        elif isinstance(error, Stopped):
            if spent := budget.overspent(work.run, work.clock.unsaved, dollars=False):
                work.apply(e.Escalated(spent))
        elif isinstance(error, ForgeUnavailable | RemoteUnreachable):
            self._wait_out(error)
        elif isinstance(error, HelmError | OSError) and disk.caused(error) and self._waited_for_space():
            _clear_locks(work)
        elif isinstance(error, HelmError):
            work.escalate(error.code, error.message, next_step=error.next_step)
        elif isinstance(error, OSError):
            work.escalate(Stop.SYSTEM, str(error), next_step="check the disk's space and that path")
        else:
            trace = redact("".join(traceback.format_exception(error)))
            print(trace, file=sys.stderr)
            message = f"Helm itself failed: {type(error).__name__}: {error}"
            work.escalate(
                Stop.HELM_ERROR, message, evidence=f"```\n{trace}```", next_step="report this fault"
            )

    def _wait_out(self, error: HelmError) -> None:
        work, now = self.work, time.time()
        self._outages += 1
        wake_at = now + min(LONGEST_BACKOFF_SECONDS, 2 ** min(self._outages - 1, 10))
        if isinstance(error, ForgeUnavailable):
            wake_at = max(wake_at, error.retry_at)
        work.apply(
            e.Waiting((Blocker(Stop.FORGE_DOWN, error.message, "Helm tries again by itself"),), now, wake_at)
        )
        queue.dispatch()
        self._tell_of_long_wait()
        work.rest(wake_at)

    def _tell_of_long_wait(self) -> None:
        run, now = self.work.run, time.time()
        if run.state is not State.WAITING:
            self._idle_since = self._idle_since if run.state is State.QUEUED else None
            return
        self._idle_since = self._idle_since or now
        if max(now, run.hold.wake_at or 0) - self._idle_since >= news.LONG_WAIT_SECONDS:
            news.notify_waiting(run, self._idle_since)


@contextmanager
def kept_awake() -> Iterator[None]:
    argv = next((way for way in _WAYS if shutil.which(way[0])), None)
    if argv is None:
        yield
        return
    with Tree(argv, cwd=Path("/"), env=os.environ, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
        yield
