"""The workflows. They are replayed from stored histories, so change their commands only under `patched`."""

import asyncio
import contextlib
from collections.abc import Callable
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

from helm_tools.fleet import job as wire
from helm_tools.fleet.job import Job, Lease, Line, Message, Order, Progress, Standing, WorkerState
from helm_tools.run.state import ENDED, Prerequisite

LONGEST_HISTORY = 600
MOST_LINES = 300
ONCE = RetryPolicy(maximum_attempts=1)


async def _until(condition: Callable[[], bool], seconds: float | None) -> None:
    with contextlib.suppress(TimeoutError):
        await workflow.wait_condition(condition, timeout=seconds)


@workflow.defn(name=wire.RUN_WORKFLOW)
class RunWorkflow:
    """Owns one run. Workers move it in shifts; between shifts it holds no worker's slot."""

    @workflow.init
    def __init__(self, job: Job) -> None:
        self.job = job
        self.lease: Lease | None = None
        self.open_epoch = 0

    @property
    def state(self) -> str:
        return str(self.job.status["state"])

    @workflow.run
    async def run(self, job: Job) -> str:
        while self.state not in ENDED or job.untidy:
            if workflow.info().get_current_history_length() > LONGEST_HISTORY:
                await workflow.wait_condition(workflow.all_handlers_finished)
                workflow.continue_as_new(job)
            if job.orders:
                await self._obey(job.orders[0])
            elif job.after and self.state == "queued":
                await self._await_prerequisite()
            elif job.untidy or await self._is_due():
                await self._shift()
        await workflow.wait_condition(workflow.all_handlers_finished)
        return self.state

    async def _is_due(self) -> bool:
        """Sleep until there is something for a worker to do. False if an order came first."""
        job = self.job
        if self.state == "waiting":
            pause = min(60, 2 * 1.3 ** min(job.idle, 20))
            seconds = max(pause, job.wake_at - workflow.time()) if job.wake_at else pause
            await _until(lambda: bool(job.orders), seconds)
        elif self.state not in ("queued", "running"):
            watched = self.state == "ready" or bool(job.status["pr_url"])
            look_in = min(900, 30 * 2 ** min(job.idle, 5)) if watched else None
            await _until(lambda: bool(job.orders) or (watched and job.nudged), look_in)
        return not job.orders

    async def _await_prerequisite(self) -> None:
        other = self.job.after[0]
        state = await workflow.execute_local_activity(
            "state_of", other, result_type=str, start_to_close_timeout=timedelta(seconds=30)
        )
        standing = Prerequisite.of(state)
        if standing in (Prerequisite.MET, Prerequisite.CANCELLED):
            self.job.after.pop(0)
            self.job.idle = 0
        if standing is Prerequisite.CANCELLED:
            self.job.orders.append(Order(f"after-{other}", wire.PREREQUISITE_CANCELLED, {"other": other}))
        elif standing is not Prerequisite.MET:
            self.job.idle += 1
            await _until(lambda: bool(self.job.orders), min(60, self.job.idle))

    async def _obey(self, order: Order) -> None:
        job = self.job
        progress = await workflow.execute_local_activity(
            "decide",
            args=[job.packet, job.record, order],
            result_type=Progress,
            start_to_close_timeout=timedelta(seconds=60),
        )
        job.orders.pop(0)
        job.obeyed = [*job.obeyed[-20:], order.id]
        job.refusals = {name: why for name, why in job.refusals.items() if name in job.obeyed}
        if progress.refused:
            job.refusals[order.id] = progress.lines[0].text
        job.idle = 0
        self._take(progress)
        job.untidy = bool(job.worker) and self.state in ("paused", "cancelled")

    async def _shift(self) -> None:
        """On the run's own worker if that answers, else on any. Temporal's retry is the takeover."""
        job = self.job
        job.nudged = False
        job.epoch += 1
        self.open_epoch, self.lease = job.epoch, None
        takeover = timedelta(seconds=job.takeover_seconds)
        own = job.stays or (job.untidy and self.state != "merged")
        shift = workflow.start_activity(
            "shift",
            Lease(job.id, job.origin, job.epoch),
            task_queue=wire.own_queue(job.worker) if own else wire.shared_queue(job.labels),
            schedule_to_start_timeout=takeover if own else None,
            start_to_close_timeout=timedelta(days=30),
            heartbeat_timeout=takeover * 0.6,
            retry_policy=ONCE
            if own
            else RetryPolicy(maximum_interval=max(takeover / 6, timedelta(seconds=1))),
        )
        await workflow.wait_condition(lambda: shift.done() or (bool(job.orders) and self.lease is None))
        self.open_epoch = 0
        shift.cancel()  # if nobody has claimed it, an order need not wait for a free worker
        try:
            await shift
        except (ActivityError, asyncio.CancelledError):
            job.stays = job.stays and self.lease is None and bool(job.orders)
            job.untidy = job.untidy and self.state == "merged" and own
        else:
            job.untidy = False
        self.lease = None
        job.idle += 1

    def _take(self, progress: Progress) -> None:
        job = self.job
        if any(progress.status[key] != job.status[key] for key in ("stage", "head")):
            job.idle = 0
        job.record, job.status, job.wake_at = progress.record, progress.status, progress.wake_at
        job.texts |= progress.texts
        job.lines = [*job.lines, *progress.lines][-MOST_LINES:]
        job.line_count += len(progress.lines)
        for message in job.messages:
            message.delivered = message.delivered or message.id in progress.delivered
        job.revision += 1
        workflow.upsert_memo({"revision": job.revision, "status": job.status})

    @workflow.update
    def claim(self, lease: Lease) -> Job | None:
        newer = self.lease is None or lease.attempt >= self.lease.attempt
        if lease.epoch != self.open_epoch or not newer:
            return None
        self.lease = lease
        return self.job

    @workflow.signal
    def report(self, lease: Lease, progress: Progress) -> None:
        if lease != self.lease:
            return
        job = self.job
        if progress.refused:
            self._take(progress)
            return
        if job.worker != lease.worker:
            moved = f"taken over by {lease.worker}" if job.worker else f"on the worker {lease.worker}"
            progress.lines.insert(0, Line("worker", moved))
        job.worker, job.stays = lease.worker, not progress.leaving
        self._take(progress)
        job.untidy = self.state in ENDED

    @workflow.signal
    def order(self, order: Order) -> None:
        if order.id not in [*self.job.obeyed, *(each.id for each in self.job.orders)]:
            if "messages_before" in order.fields:  # its sender could count only its own machine's
                order.fields["messages_before"] = len(self.job.messages)
            self.job.orders.append(order)

    @workflow.signal
    def tell(self, message: Message) -> None:
        if all(each.id != message.id for each in self.job.messages):
            self.job.messages.append(message)
            self.job.nudged = True

    @workflow.signal
    def look(self) -> None:
        self.job.nudged = True

    @workflow.query
    def standing(self, lease: Lease) -> Standing:
        waiting = [message for message in self.job.messages if not message.delivered]
        holder, ordered = lease == self.lease, bool(self.job.orders)
        return Standing(holder and not ordered, holder and ordered, waiting)

    @workflow.query
    def whole(self) -> Job:
        return self.job


@workflow.defn(name="helm-turn")
class Turn:
    """One run's turn to merge into a target. Temporal runs one workflow of an id at a time."""

    def __init__(self) -> None:
        self.said: list[tuple[str, bool]] = []

    @workflow.run
    async def run(self, holder: str, seconds: float) -> None:
        while (holder, False) not in self.said:
            self.said.clear()
            await _until(lambda: any(who == holder for who, _ in self.said), seconds)
            if (holder, True) not in self.said:
                return

    @workflow.signal
    def keep(self, holder: str, kept: bool) -> None:
        self.said.append((holder, kept))


@workflow.defn(name="helm-ask")
class Ask:
    """Carries a question to one worker, on that worker's own queue."""

    @workflow.run
    async def run(self, drain: bool) -> WorkerState:
        state: WorkerState = await workflow.execute_local_activity(
            "describe", drain, result_type=WorkerState, start_to_close_timeout=timedelta(seconds=5)
        )
        return state
