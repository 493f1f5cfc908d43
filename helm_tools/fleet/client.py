"""Starts, reads and steers fleet runs from any machine."""

import asyncio
import contextlib
import os
import threading
import time
from collections.abc import Collection, Coroutine, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, TypeVar

import msgspec
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDReusePolicy
from temporalio.service import RPCError, RPCStatusCode

from helm_tools.fleet import connection, mirror, packing
from helm_tools.fleet import job as wire
from helm_tools.fleet.job import Job, Line, Order, WorkerState
from helm_tools.fleet.origins import origin_of
from helm_tools.policy.model import FleetPolicy
from helm_tools.run.core import events as e
from helm_tools.run.core.record import Environment, Run
from helm_tools.run.core.state import ENDED, NEEDS_PERSON
from helm_tools.run.stored import artifacts, registry
from helm_tools.run.workplace import context
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.secrets import is_secret, redact
from helm_tools.store import facts

T = TypeVar("T")
CALL = timedelta(seconds=15)
QUERY = timedelta(seconds=5)
OBEY_SECONDS = 120
LOOK_SECONDS = 20


@cache
def connect(settings: FleetPolicy) -> "FleetClient":
    return FleetClient(settings)


class FleetClient:
    """Blocking, for the command line and the board's threads."""

    def __init__(self, settings: FleetPolicy) -> None:
        self._settings = settings
        self._loop = asyncio.new_event_loop()
        self._one_at_a_time = threading.Lock()
        self._connected: Client | None = None

    def _wait(self, call: Coroutine[Any, Any, T]) -> T:
        with self._one_at_a_time, connection.explained(self._settings):
            return self._loop.run_until_complete(call)

    async def _client(self) -> Client:
        self._connected = self._connected or await connection.connect(self._settings)
        return self._connected

    async def _handle(self, run_id: str) -> WorkflowHandle[Any, Any]:
        return (await self._client()).get_workflow_handle(wire.workflow_id(run_id))

    def submit(self, run: Run) -> None:
        _check_portable(run)
        run = replace(run, environment=Environment(payer="the account of the worker that takes it"))
        first = packing.progress_of(run, [])
        job = Job(
            run.id,
            origin_of(run.project),
            packing.pack_packet(run),
            first.record,
            first.status,
            self._settings.takeover_seconds,
            labels=list(run.packet.labels),
            after=list(run.packet.after),
            lines=[Line("created", "handed to the fleet")],
            line_count=1,
        )
        self._wait(self._start(job))
        mirror.save(job)

    async def _start(self, job: Job) -> None:
        await (await self._client()).start_workflow(
            wire.RUN_WORKFLOW,
            job,
            id=wire.workflow_id(job.id),
            task_queue=wire.WORKFLOWS_QUEUE,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            memo={"revision": 0, "status": job.status},
            rpc_timeout=CALL,
        )

    def command(self, run_id: str, event: e.Command) -> None:
        texts = {"plan.md": artifacts.read(run_id, "plan.md")} if isinstance(event, e.PlanApproved) else {}
        order = Order(os.urandom(8).hex(), type(event).__name__, msgspec.to_builtins(event), texts)
        self._wait(self._signal(run_id, "order", order))
        deadline = time.monotonic() + OBEY_SECONDS
        while not ((job := self._wait(self._whole(run_id))) and _is_done_with(job, order)):
            if time.monotonic() > deadline or (job is None and not self.workers()):
                message = f"the fleet has stored the command for {run_id}, but no worker has carried it out"
                raise HelmError(
                    message, "it takes effect when one is there; see `helmctl workers`", code="no_worker"
                )
            time.sleep(0.3)
        mirror.save(job)

    async def _signal(self, run_id: str, name: str, *args: object) -> None:
        with _unless_gone():
            await (await self._handle(run_id)).signal(name, args=args, rpc_timeout=CALL)

    async def _whole(self, run_id: str) -> Job | None:
        """None if no worker answers."""
        try:
            job: Job = await (await self._handle(run_id)).query("whole", result_type=Job, rpc_timeout=QUERY)
        except RPCError as error:
            if error.status is RPCStatusCode.UNAVAILABLE:
                raise
            return None
        return job

    def sync(self, run_ids: Collection[str] | None = None, *, look: bool = False) -> None:
        chosen = self._wait(self._changed()) if run_ids is None else run_ids
        for run_id in chosen:
            for number, message in mirror.untold(run_id).items():
                self._wait(self._signal(run_id, "tell", replace(message, text=redact(message.text))))
                mirror.mark_told(run_id, number)
            self._wait(self._fetch(run_id))
        if look and run_ids:
            for run_id in run_ids:
                self._look(run_id)

    def _look(self, run_id: str) -> None:
        """Have a worker look at the pull request of a run that stands still, and wait a while for that."""
        status = registry.status_of(run_id)
        if (
            status["state"] not in NEEDS_PERSON
            or not status["pr_url"]
            or not (job := self._wait(self._whole(run_id)))
        ):
            return
        self._wait(self._signal(run_id, "look"))
        deadline, idle, epoch = time.monotonic() + LOOK_SECONDS, job.idle, job.epoch
        while job and job.status["state"] == status["state"] and time.monotonic() < deadline:
            if job.epoch > epoch and job.idle > idle:
                break
            time.sleep(0.3)
            job = self._wait(self._whole(run_id))
        if job:
            mirror.save(job)

    async def _changed(self) -> list[str]:
        """The runs that are ahead of their copies, and those that the listing cannot speak for."""
        client, now = await self._client(), time.time()
        since = datetime.fromtimestamp((facts.get("fleet", "listed") or 600) - 600, UTC).isoformat()
        wanted = (
            f"WorkflowType = '{wire.RUN_WORKFLOW}' AND (ExecutionStatus = 'Running' OR CloseTime > '{since}')"
        )
        found = {
            each.id.removeprefix(wire.workflow_id("")): await each.memo_value("revision", 0)
            async for each in client.list_workflows(wanted, rpc_timeout=CALL)
        }
        newer = [run_id for run_id, revision in found.items() if revision > mirror.revision(run_id)]
        here = [each["id"] for each in registry.statuses(registry.OPEN) if "fleet" in each]
        here = [run_id for run_id in here if run_id not in found or mirror.untold(run_id)]
        facts.put("fleet", "listed", now if not newer else facts.get("fleet", "listed"))
        return list(dict.fromkeys([*newer, *here]))

    async def _fetch(self, run_id: str) -> None:
        handle = await self._handle(run_id)
        with _unless_gone():
            memo = await (await handle.describe(rpc_timeout=CALL)).memo()
            if memo["revision"] <= mirror.revision(run_id):
                return
            if job := await self._whole(run_id):
                mirror.save(job)
                return
            async for event in handle.fetch_history_events(page_size=1, rpc_timeout=CALL):
                started = event.workflow_execution_started_event_attributes.input.payloads
                [job] = await (await self._client()).data_converter.decode(started, [Job])
                mirror.save_status_alone(replace(job, status=memo["status"]))
                return

    def workers(self, drain: str | None = None) -> list[WorkerState]:
        return self._wait(self._workers(drain))

    async def _workers(self, drain: str | None) -> list[WorkerState]:
        """Temporal remembers who polled in the last minutes. Those that answer are there."""
        client = await self._client()
        request = DescribeTaskQueueRequest(
            namespace=client.namespace,
            task_queue=TaskQueue(name=wire.WORKFLOWS_QUEUE),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        pollers = (await client.workflow_service.describe_task_queue(request, timeout=CALL)).pollers
        names = sorted({poller.identity for poller in pollers})
        answers = await asyncio.gather(*(self._ask(client, name, name == drain) for name in names))
        return [answer for answer in answers if answer]

    async def _ask(self, client: Client, name: str, drain: bool) -> WorkerState | None:
        try:
            state: WorkerState | None = await client.execute_workflow(
                "helm-ask",
                drain,
                id=f"helm-ask-{os.urandom(8).hex()}",
                task_queue=wire.control_queue(name),
                result_type=WorkerState,
                execution_timeout=timedelta(seconds=8),
            )
        except WorkflowFailureError:
            return None
        return state


def _is_done_with(job: Job, order: Order) -> bool:
    return order.id in job.obeyed or job.status["state"] in ENDED


@contextlib.contextmanager
def _unless_gone() -> Iterator[None]:
    """The workflow has ended, or the server has dropped it after its retention."""
    try:
        yield
    except RPCError as error:
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise


def _check_portable(run: Run) -> None:
    packet = run.packet
    if secret := next((name for name, value in packet.env.items() if is_secret(name, value)), None):
        raise BadInput(
            f"env: {secret} looks like a secret, which Temporal would store", "set it on the workers instead"
        )
    if context.files_named(packet):
        raise BadInput(
            "context: it names files of this machine, which workers cannot read", "give their text instead"
        )
    if local := next((other for other in packet.after if not registry.status_of(other).get("fleet")), None):
        raise BadInput(f"after: {local} is not a fleet run", "start this run once it has merged")
