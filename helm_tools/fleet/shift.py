"""One shift, as its worker sees it: claim the run, start its process, and save and report as it goes."""

import asyncio
import contextlib
import hashlib
import os
import select
import subprocess
import threading
import time
from collections.abc import Callable, Coroutine
from dataclasses import replace
from datetime import timedelta
from typing import IO, Any, TypeVar

from temporalio.client import Client, RPCTimeoutOrCancelledError
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from helm_tools.fleet import checkpoint, fenced, packing
from helm_tools.fleet import job as wire
from helm_tools.fleet.home import clone_of
from helm_tools.fleet.job import Job, Lease, Line, Progress, Standing
from helm_tools.forge.find import forge_for
from helm_tools.policy.load import load_policy
from helm_tools.run import artifacts, storage
from helm_tools.run import events as e
from helm_tools.run.folders import Folders
from helm_tools.run.record import Escalation, Run
from helm_tools.run.state import ACTIVE, State
from helm_tools.shared import runtime
from helm_tools.shared.errors import HelmError
from helm_tools.shared.process import Tree
from helm_tools.store import events

T = TypeVar("T")
CALL = timedelta(seconds=10)
TICK_SECONDS = 1.0
REPORT_SECONDS = 15  # for spending alone; anything else is reported at once
_UNREPORTED = ("activity", "created")  # what an agent does is transcript, and stays on the worker


class Unreachable(Exception):
    """Temporal gave no answer."""


class Link:
    """A shift's line to its workflow. The shift runs in a thread, Temporal's client on the worker's loop."""

    def __init__(self, client: Client, lease: Lease, say: Callable[[str], None]) -> None:
        self.lease = lease
        self._client, self._say = client, say
        self._loop = asyncio.get_running_loop()
        self._handle = client.get_workflow_handle(wire.workflow_id(lease.run))
        self._holder = f"{lease.run} {lease.epoch} {lease.attempt}"
        self._turn: str | None = None
        self._turn_seconds = self._kept_at = 0.0
        self._complaint = ""

    def _wait(self, call: Coroutine[Any, Any, T]) -> T:
        bounded = asyncio.wait_for(call, CALL.total_seconds() + 5)
        try:
            return asyncio.run_coroutine_threadsafe(bounded, self._loop).result()
        except (RPCError, RPCTimeoutOrCancelledError, TimeoutError) as error:
            raise Unreachable(str(error) or "Temporal gave no answer") from error

    def complain(self, trouble: str) -> None:
        if trouble != self._complaint:
            self._say(f"{self.lease.run}: {trouble}")
        self._complaint = trouble

    def claim(self) -> Job | None:
        job: Job | None = self._wait(self._handle.execute_update("claim", self.lease, result_type=Job))
        self._turn_seconds = job.takeover_seconds if job else 0
        return job

    def standing(self) -> Standing:
        if self._turn and time.monotonic() - self._kept_at > self._turn_seconds / 4:
            self._keep_turn(kept=True)
        found: Standing = self._wait(
            self._handle.query("standing", self.lease, result_type=Standing, rpc_timeout=CALL)
        )
        return found

    def is_holder(self) -> bool:
        found = self.standing()
        return found.holds or found.halted

    def report(self, progress: Progress) -> None:
        self._wait(self._handle.signal("report", args=[self.lease, progress], rpc_timeout=CALL))

    def take_turn(self, target: str) -> bool:
        name = "helm-turn-" + hashlib.sha256(f"{self.lease.origin} {target}".encode()).hexdigest()[:16]
        start = self._client.start_workflow(
            "helm-turn",
            args=[self._holder, self._turn_seconds],
            id=name,
            task_queue=wire.WORKFLOWS_QUEUE,
            rpc_timeout=CALL,
        )
        try:
            self._wait(start)
        except WorkflowAlreadyStartedError:
            return False
        self._turn, self._kept_at = name, time.monotonic()
        return True

    def release_turn(self) -> None:
        self._keep_turn(kept=False)
        self._turn = None

    def _keep_turn(self, *, kept: bool) -> None:
        """A turn that is lost does no harm: the merge still checks that the target has not moved."""
        self._kept_at = time.monotonic()
        if self._turn:
            with contextlib.suppress(Unreachable):
                turn = self._client.get_workflow_handle(self._turn)
                self._wait(turn.signal("keep", args=[self._holder, kept], rpc_timeout=CALL))


class Backlog:
    """The lines of a run's log that its workflow has yet to get. It reads each event once."""

    def __init__(self, run_id: str) -> None:
        self._run_id, self._seen = run_id, events.chain_head()[0]
        self._lines: list[Line] = []

    def lines(self) -> list[Line]:
        for event in events.read(self._run_id, after=self._seen):
            self._seen = event.id
            if event.kind not in _UNREPORTED:
                self._lines.append(Line(event.kind, event.text[:2000], event.data))
        return self._lines

    def clear(self) -> None:
        self._lines = []


class Shift:
    def __init__(self, job: Job, link: Link, ending: threading.Event) -> None:
        self.job, self.link, self.ending = job, link, ending
        self.repo = clone_of(job.origin)
        forge = forge_for(self.repo, load_policy())
        if forge is None:
            raise HelmError(
                f"this worker knows no forge for {job.origin}", "add it to `forges` in its policy"
            )
        if job.worker != link.lease.worker:
            forge.preflight()
        self.forge, self.saver = forge, checkpoint.Saver(self.repo, forge)
        self._backlog = Backlog(job.id)
        self._reported: Run | None = None
        self._reported_at = self._saved_at = self._confirmed_at = time.monotonic()

    def work(self, leaving: threading.Event) -> None:
        run = checkpoint.import_run(self.job, self.repo, self.forge, self.link.lease.worker)
        if self.job.worker != self.link.lease.worker:
            self._report(run)
        self._confirmed_at = time.monotonic()
        argv = [*runtime.helmctl_argv(runtime.lasting_copy()), "shift", run.id]
        logs = Folders.of(run.id).logs
        with (
            (logs / "supervisor.log").open("ab") as log,
            Tree(argv, cwd=logs, env=os.environ, stdin=subprocess.PIPE, stderr=log) as tree,
        ):
            try:
                ended = self._attend(tree)
            finally:
                self.link.release_turn()
            code = tree.end()
        if ended and code:
            storage.apply(run.id, e.Revived())  # which escalates if it happens again and again
        self._finish(leaving.is_set())

    def _attend(self, tree: Tree) -> bool:
        """Whether the process ended by itself."""
        questions, answers = tree.keeper.stdout, tree.keeper.stdin
        assert questions and answers
        asked = ""
        while not self.ending.is_set():
            if not asked and select.select([questions], [], [], TICK_SECONDS)[0]:
                asked = os.read(questions.fileno(), 64).decode(errors="replace").strip()
                if not asked:
                    tree.keeper.wait()
                    return True
            try:
                if not self._tick(asked, answers):
                    return False
                asked = ""
            except Unreachable:
                if time.monotonic() - self._confirmed_at > self.job.takeover_seconds:
                    raise  # another worker has the run by now, so this one must stop spending
                time.sleep(TICK_SECONDS)
        return False

    def _tick(self, asked: str, answers: IO[bytes]) -> bool:
        """False once the run is another's, or a person has something to say."""
        run = storage.load(self.job.id)
        try:
            if run.state in ACTIVE:  # a stop is reported once the run is tidy
                self._keep_up(run)
        except HelmError as error:  # origin is down; the work is still here, and is saved later
            self.link.complain(error.message)
        if not asked and time.monotonic() - self._confirmed_at < min(5, self.job.takeover_seconds / 12):
            return True
        standing = self.link.standing()
        self._confirmed_at = time.monotonic()
        if not standing.holds:
            return False
        has_news = checkpoint.post(run, standing.messages)
        if asked == fenced.RELEASE:
            self.link.release_turn()
        if asked:
            granted = self.link.take_turn(run.packet.pr_target) if asked == fenced.TURN else not has_news
            os.write(answers.fileno(), b"yes\n" if granted else b"no\n")
        return True

    def _keep_up(self, run: Run) -> None:
        """The record never runs ahead of the work that is saved."""
        now, before = time.monotonic(), self._reported
        moved = before is None or replace(run, spent=before.spent) != before
        staged = before is None or (run.stage, run.head, run.published.described) != (
            before.stage,
            before.head,
            before.published.described,
        )
        if staged or now - self._saved_at > min(60, self.job.takeover_seconds / 2):
            self._saved_at = now
            self._save(run)
        if moved or self._backlog.lines() or (run != before and now - self._reported_at > REPORT_SECONDS):
            self._report(run)

    def _save(self, run: Run) -> None:
        if (found := self.saver.prepare(run)) and self.link.is_holder():
            self.saver.push(run, *found)

    def _report(self, run: Run, *, leaving: bool = False) -> None:
        progress = packing.progress_of(run, self._backlog.lines())
        stopped = run.state is State.ESCALATED
        texts = {name: artifacts.read(run.id, name)[:100_000] for name in packing.TEXTS if stopped}
        texts = {name: text for name, text in texts.items() if text}
        self.link.report(
            replace(progress, delivered=checkpoint.delivered(run.id), texts=texts, leaving=leaving)
        )
        self._backlog.clear()
        self._reported, self._reported_at = run, time.monotonic()

    def _finish(self, leaving: bool) -> None:
        run = storage.load(self.job.id)
        if run.state in (State.MERGED, State.UNCHANGED):
            if self.link.is_holder():
                self.forge.set_ref(checkpoint.ref_of(run.id), None)
        elif self._reported or packing.pack_record(run) != self.job.record:
            self._save(run)
        if leaving or self._backlog.lines() or packing.pack_record(run) != self.job.record:
            self._report(run, leaving=leaving)


def refuse(job: Job, link: Link, error: HelmError) -> None:
    """Tell the person of trouble that trying again would not fix."""
    run = packing.unpack(job.packet, job.record)
    stop = Escalation(
        error.code, f"on the worker {link.lease.worker}: {error.message}", next_step=error.next_step
    )
    progress = packing.after_event(run, e.Escalated(stop))
    link.report(replace(progress, refused=True))
