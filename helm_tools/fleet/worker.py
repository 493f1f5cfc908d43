"""A worker: takes shifts up to its capacity, for the origins that its own policy lists."""

import asyncio
import contextlib
import itertools
import logging
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from helm_tools.fleet import home, packing, server
from helm_tools.fleet import job as wire
from helm_tools.fleet.job import Lease, Order, Progress, WorkerState
from helm_tools.fleet.shift import Link, Shift, Unreachable, refuse
from helm_tools.fleet.workflows import Ask, RunWorkflow, Turn
from helm_tools.forge.model import ForgeUnavailable
from helm_tools.git.remote import RemoteUnreachable
from helm_tools.policy.model import FleetPolicy
from helm_tools.run.follow import sign_what_is_owed
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact

HEARTBEAT_SECONDS = 1
OWED_SECONDS = 60


class Host:
    def __init__(
        self, client: Client, settings: FleetPolicy, state: WorkerState, say: Callable[[str], None]
    ) -> None:
        self.client, self.settings, self.state, self.say = client, settings, state, say
        self._drained = asyncio.Event()
        self._leaving = threading.Event()
        self._endings: list[threading.Event] = []
        self._slots = asyncio.Semaphore(state.capacity)
        self._threads = ThreadPoolExecutor(state.capacity + 2)

    async def serve(self) -> None:
        """Until it is drained or told to stop."""
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop)
        labels = self.state.labels
        subsets = (
            list(some) for size in range(len(labels) + 1) for some in itertools.combinations(labels, size)
        )
        takers = [
            self._taker(queue)
            for queue in (wire.own_queue(self.state.name), *map(wire.shared_queue, subsets))
        ]
        deciders = [
            self._decider(wire.WORKFLOWS_QUEUE, [RunWorkflow, Turn]),
            self._decider(wire.control_queue(self.state.name), [Ask]),
        ]
        async with asyncio.TaskGroup() as tasks:
            for each in (*takers, *deciders):
                tasks.create_task(each.run())
            self.say(
                f"{self.state.name} is a worker of {self.settings.address}, with {self.state.capacity} slots"
            )
            signing = tasks.create_task(self._sign_what_is_owed())
            await self._drained.wait()
            signing.cancel()
            await asyncio.gather(*(each.shutdown() for each in takers))
            await asyncio.gather(*(each.shutdown() for each in deciders))

    async def _sign_what_is_owed(self) -> None:
        """A merged run has no more shifts, and nobody runs `status` on a worker's store."""
        told: list[str] = []
        while True:
            with contextlib.suppress(HelmError, OSError):
                troubles = await asyncio.to_thread(sign_what_is_owed)
                for trouble in set(troubles) - set(told):
                    self.say(trouble)
                told = troubles
            await asyncio.sleep(OWED_SECONDS)

    def _taker(self, queue: str) -> Worker:
        return Worker(
            self.client,
            task_queue=queue,
            activities=[self.shift],
            max_concurrent_activities=self.state.capacity if "@" not in queue else 100,
            max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
            graceful_shutdown_timeout=timedelta(days=30),
        )

    def _decider(self, queue: str, workflows: list[type]) -> Worker:
        return Worker(
            self.client,
            task_queue=queue,
            workflows=workflows,
            activities=[self.decide, self.state_of, self.describe],
            no_remote_activities=True,
            workflow_runner=UnsandboxedWorkflowRunner(),
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        )

    def _drain(self) -> None:
        self.state.draining = True
        self._leaving.set()
        self._drained.set()

    def _stop(self) -> None:
        """Save each run, and hand it on."""
        self._drain()
        for ending in self._endings:
            ending.set()

    @activity.defn
    async def shift(self, lease: Lease) -> None:
        lease.attempt, lease.worker = activity.info().attempt, self.state.name
        if not home.is_allowed(lease.origin, self.settings.repositories):
            raise ApplicationError(f"{lease.worker} does not take {lease.origin}")
        if self._slots.locked() and activity.info().task_queue != wire.own_queue(lease.worker):
            raise ApplicationError(f"{lease.worker} is full")  # it has several queues, and one set of slots
        ending = threading.Event()
        self._endings.append(ending)
        job = asyncio.ensure_future(self._in_a_slot(Link(self.client, lease, self.say), ending))
        try:
            while not job.done():
                activity.heartbeat()
                await asyncio.wait([job], timeout=HEARTBEAT_SECONDS)
            job.result()
        finally:  # Temporal cancels a shift that it has given to another
            ending.set()
            self._endings.remove(ending)
            await asyncio.wait([job])

    async def _in_a_slot(self, link: Link, ending: threading.Event) -> None:
        async with self._slots:
            if ending.is_set() or self._leaving.is_set():
                raise ApplicationError(f"{link.lease.worker} is leaving")
            self.state.runs.append(link.lease.run)
            try:
                await asyncio.get_running_loop().run_in_executor(self._threads, self._work, link, ending)
            finally:
                self.state.runs.remove(link.lease.run)

    def _work(self, link: Link, ending: threading.Event) -> None:
        try:
            if (job := link.claim()) is None or job.origin != link.lease.origin:
                return
            try:
                Shift(job, link, ending).work(self._leaving)
            except (ForgeUnavailable, RemoteUnreachable):
                raise
            except HelmError as error:
                link.complain(error.message)
                refuse(job, link, error)
        except Exception as error:
            known = isinstance(error, Unreachable | HelmError | OSError)
            said = redact(str(error) if known else traceback.format_exc())
            link.complain(said)
            raise ApplicationError(said) from None

    @activity.defn
    async def decide(self, packet: str, record: str, order: Order) -> Progress:
        return await asyncio.to_thread(packing.decide, packet, record, order)

    @activity.defn
    async def state_of(self, run_id: str) -> str:
        try:
            described = await self.client.get_workflow_handle(wire.workflow_id(run_id)).describe()
        except RPCError as error:
            if error.status is RPCStatusCode.NOT_FOUND:  # past the server's retention, so a person must say
                return "cancelled"
            raise
        return str((await described.memo())["status"]["state"])

    @activity.defn
    async def describe(self, drain: bool) -> WorkerState:
        if drain:
            self.state.draining = True
            asyncio.get_running_loop().call_later(1, self._drain)  # once this answer is on its way
        return self.state


async def serve(settings: FleetPolicy, state: WorkerState, say: Callable[[str], None]) -> None:
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)  # a refused shift is no fault
    client = await server.connect(settings, identity=state.name)
    await Host(client, settings, state, say).serve()
