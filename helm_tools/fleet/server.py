"""Connects to Temporal, and turns its faults into errors that a person can act on.

`Server` has each call that a person's machine makes. They block, for commands and the board's threads.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from helm_tools.fleet import job as wire
from helm_tools.fleet.job import Job, WorkerState
from helm_tools.policy.model import FleetPolicy
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.times import iso

CONNECT_SECONDS = 10


async def connect(settings: FleetPolicy, identity: str = "helmctl") -> Client:
    key = os.environ.get(settings.api_key_env) if settings.api_key_env else None
    if settings.api_key_env and not key:
        raise BadInput(
            f"fleet.api_key_env names {settings.api_key_env}, which is not set", "export the key in it"
        )
    connecting = Client.connect(
        settings.address,
        namespace=settings.namespace,
        api_key=key,
        tls=_tls(settings),
        identity=identity,
        runtime=_quiet_runtime(),
    )
    with explained(settings):
        return await asyncio.wait_for(connecting, CONNECT_SECONDS)


T = TypeVar("T")
Given = ParamSpec("Given")
CALL = timedelta(seconds=15)
QUERY = timedelta(seconds=5)
ANSWER = timedelta(seconds=8)


@cache
def _quiet_runtime() -> Runtime:
    """Temporal's own log would go to standard output, where `--json` allows nothing else."""
    return Runtime(telemetry=TelemetryConfig(logging=None))


def _tls(settings: FleetPolicy) -> TLSConfig | bool:
    """A key is sent in the clear only if the policy says `tls: false`."""
    files = [settings.ca_file, settings.cert_file, settings.key_file]
    if not any(files):
        return bool(settings.api_key_env) if settings.tls is None else settings.tls
    authority, certificate, key = (Path(name).read_bytes() if name else None for name in files)
    return TLSConfig(server_root_ca_cert=authority, client_cert=certificate, client_private_key=key)


@contextmanager
def explained(settings: FleetPolicy) -> Iterator[None]:
    try:
        yield
    except (RPCError, RuntimeError, TimeoutError) as error:
        refused = isinstance(error, RPCError) and error.status in (
            RPCStatusCode.UNAUTHENTICATED,
            RPCStatusCode.PERMISSION_DENIED,
        )
        said = " ".join(str(error).split())[:200] or "it gave no answer"
        next_step = (
            "check the key in fleet.api_key_env, or the certificate"
            if refused
            else "start it, or fix `fleet` in the policy; no run is lost meanwhile"
        )
        message = f"cannot use the fleet's Temporal server at {settings.address}: {said}"
        raise HelmError(message, next_step, code="fleet_unreachable") from None


def _blocking(
    call: Callable[Concatenate["Server", Given], Awaitable[T]],
) -> Callable[Concatenate["Server", Given], T]:
    def wait(server: "Server", /, *args: Given.args, **options: Given.kwargs) -> T:
        return server.wait_for(lambda: call(server, *args, **options))

    return wait


class Server:
    _client: Client  # once the first call has connected

    def __init__(self, settings: FleetPolicy) -> None:
        self._settings = settings
        self._loop = asyncio.new_event_loop()
        self._one_at_a_time = threading.Lock()

    def wait_for(self, call: Callable[[], Awaitable[T]]) -> T:
        with self._one_at_a_time, explained(self._settings):
            if not hasattr(self, "_client"):
                self._client = self._loop.run_until_complete(connect(self._settings))
            return self._loop.run_until_complete(call())

    def _handle(self, run_id: str) -> WorkflowHandle[Any, Any]:
        return self._client.get_workflow_handle(wire.workflow_id(run_id))

    @_blocking
    async def start(self, job: Job) -> None:
        try:
            await self._client.start_workflow(
                wire.RUN_WORKFLOW,
                job,
                id=wire.workflow_id(job.id),
                task_queue=wire.WORKFLOWS_QUEUE,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                memo={"revision": 0, "status": job.status},
                rpc_timeout=CALL,
            )
        except WorkflowAlreadyStartedError:
            message = f"another machine has just given a fleet run the id {job.id}"
            raise HelmError(message, "start it again, which gives it a new id", code="id_taken") from None

    @_blocking
    async def signal(self, run_id: str, name: str, *args: object) -> None:
        with _unless_gone():
            await self._handle(run_id).signal(name, args=args, rpc_timeout=CALL)

    @_blocking
    async def job(self, run_id: str) -> Job | None:
        """As it is now. None if no worker answers."""
        try:
            job: Job = await self._handle(run_id).query("whole", result_type=Job, rpc_timeout=QUERY)
        except RPCError as error:
            if error.status is RPCStatusCode.UNAVAILABLE:
                raise
            return None
        return job

    @_blocking
    async def first_job(self, run_id: str) -> Job | None:
        """As it was handed in, which the server knows without a worker."""
        with _unless_gone():
            async for event in self._handle(run_id).fetch_history_events(page_size=1, rpc_timeout=CALL):
                started = event.workflow_execution_started_event_attributes.input.payloads
                job: Job = (await self._client.data_converter.decode(started, [Job]))[0]
                return job
        return None

    @_blocking
    async def memo(self, run_id: str) -> Mapping[str, Any]:
        """Its `revision` and its `status`. Empty if the server has dropped it."""
        with _unless_gone():
            return await (await self._handle(run_id).describe(rpc_timeout=CALL)).memo()
        return {}

    @_blocking
    async def revisions(self, since: float) -> dict[str, int]:
        """Of the open runs, and of those that have ended since then. The listing can lag."""
        wanted = f"ExecutionStatus = 'Running' OR CloseTime > '{iso(since)}'"
        wanted = f"WorkflowType = '{wire.RUN_WORKFLOW}' AND ({wanted})"
        return {
            each.id.removeprefix(wire.workflow_id("")): await each.memo_value("revision", 0)
            async for each in self._client.list_workflows(wanted, rpc_timeout=CALL)
        }

    @_blocking
    async def workers(self, drain: str | None = None) -> list[WorkerState]:
        """Temporal remembers who polled in the last minutes. Those that answer are there."""
        client = self._client
        request = DescribeTaskQueueRequest(
            namespace=client.namespace,
            task_queue=TaskQueue(name=wire.WORKFLOWS_QUEUE),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        pollers = (await client.workflow_service.describe_task_queue(request, timeout=CALL)).pollers
        names = sorted({poller.identity for poller in pollers})
        answers = await asyncio.gather(*(_ask(client, name, name == drain) for name in names))
        return [answer for answer in answers if answer]


@contextmanager
def _unless_gone() -> Iterator[None]:
    """The workflow has ended, or the server has dropped it after its retention."""
    try:
        yield
    except RPCError as error:
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise


async def _ask(client: Client, name: str, drain: bool) -> WorkerState | None:
    try:
        state: WorkerState | None = await client.execute_workflow(
            "helm-ask",
            drain,
            id=f"helm-ask-{os.urandom(8).hex()}",
            task_queue=wire.control_queue(name),
            result_type=WorkerState,
            execution_timeout=ANSWER,
        )
    except WorkflowFailureError:
        return None
    return state
