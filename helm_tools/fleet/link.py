"""A shift's line to its workflow. The shift runs in a thread, and Temporal's client on the worker's loop."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Callable, Coroutine
from datetime import timedelta
from typing import Any, TypeVar

from temporalio.client import Client, RPCTimeoutOrCancelledError
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from helm_tools.fleet import job as wire
from helm_tools.fleet.job import Job, Lease, Progress, Standing

T = TypeVar("T")
CALL = timedelta(seconds=10)


class Unreachable(Exception):
    """Temporal gave no answer."""


class Link:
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
