"""The fleet as `run` sees it: starts and steers fleet runs, and brings their copies up to date."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import cache

from helm_tools.fleet import mirror, packing
from helm_tools.fleet.home import origin_of
from helm_tools.fleet.job import Job, Line, Order
from helm_tools.fleet.server import Server
from helm_tools.packet.load import normal_form
from helm_tools.policy.model import FleetPolicy
from helm_tools.run import context, fleet_copies, registry, storage
from helm_tools.run import events as e
from helm_tools.run.record import Environment, Run
from helm_tools.run.state import ENDED, NEEDS_PERSON
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.secrets import is_secret, redact, what_is_redacted
from helm_tools.shared.text import some
from helm_tools.store import facts

OBEY_SECONDS = 120
LOOK_SECONDS = 20
POLL_SECONDS = 0.3
LISTING_LAG_SECONDS = 600


@cache
def connect(settings: FleetPolicy) -> "FleetClient":
    return FleetClient(settings)


class FleetClient:
    def __init__(self, settings: FleetPolicy) -> None:
        self._settings, self.server = settings, Server(settings)

    def submit(self, run: Run) -> None:
        job = job_for(run, self._settings.takeover_seconds)
        self.server.start(job)
        mirror.save(job)

    def command(self, run_id: str, event: e.Command) -> None:
        order = packing.order_for(run_id, event)
        self.server.signal(run_id, "order", order)
        job = self._once_done_with(run_id, order)
        mirror.save(job)
        if refusal := job.refusals.get(order.id):
            raise HelmError(refusal, "update Helm on the workers; nothing was changed", code="old_worker")

    def _once_done_with(self, run_id: str, order: Order) -> Job:
        """It is the shift after a stop that takes the pull request out of a merge queue."""
        deadline, enqueued = time.monotonic() + OBEY_SECONDS, storage.load(run_id).candidate.enqueued
        while True:
            job = self.server.job(run_id)
            obeyed = job and (order.id in job.obeyed or job.status["state"] in ENDED)
            if job and obeyed and not (enqueued and job.untidy):
                return job
            if time.monotonic() > deadline or (job is None and not self.server.workers()):
                message = f"the fleet has stored the command for {run_id}, but no worker has carried it out"
                next_step = "it takes effect when one is there; see `helmctl workers`"
                raise HelmError(message, next_step, code="no_worker")
            time.sleep(POLL_SECONDS)

    def sync(self, run_ids: Collection[str] | None = None, *, look: bool = False) -> None:
        unreadable = []
        for run_id in self._changed() if run_ids is None else run_ids:
            for number, message in mirror.untold(run_id).items():
                self.server.signal(run_id, "tell", replace(message, text=redact(message.text)))
                mirror.mark_told(run_id, number)
            try:
                self._fetch(run_id)
            except BadInput as error:  # a newer Helm's packet must not hide the runs after it
                unreadable.append(f"{run_id} ({error.message})")
        if unreadable:
            raise HelmError(f"cannot read {some(unreadable)}", "update Helm on this machine")
        if look and run_ids:
            for run_id in run_ids:
                self._look(run_id)

    def _changed(self) -> list[str]:
        """The runs that are ahead of their copies, and those that the listing cannot speak for."""
        now, listed = time.time(), facts.get("fleet", "listed") or 0
        found = self.server.revisions(since=max(listed - LISTING_LAG_SECONDS, 0))
        newer = [run_id for run_id, revision in found.items() if revision > mirror.revision(run_id)]
        here = [each["id"] for each in registry.statuses(registry.OPEN) if fleet_copies.is_copy(each)]
        here = [run_id for run_id in here if run_id not in found or mirror.untold(run_id)]
        if not newer:
            facts.put("fleet", "listed", now)
        return list(dict.fromkeys([*newer, *here]))

    def _fetch(self, run_id: str) -> None:
        memo = self.server.memo(run_id)
        if not memo or memo["revision"] <= mirror.revision(run_id):
            return
        if job := self.server.job(run_id):
            mirror.save(job)
        elif job := self.server.first_job(run_id):
            mirror.save_status_alone(replace(job, status=memo["status"]))

    def _look(self, run_id: str) -> None:
        """Have a worker look at the pull request of a run that stands still, and wait a while for that."""
        status = registry.status_of(run_id)
        job = self.server.job(run_id) if status["state"] in NEEDS_PERSON and status["pr_url"] else None
        if job is None:
            return
        self.server.signal(run_id, "look")
        deadline, idle, epoch = time.monotonic() + LOOK_SECONDS, job.idle, job.epoch
        while job and job.status["state"] == status["state"] and time.monotonic() < deadline:
            if job.epoch > epoch and job.idle > idle:
                break
            time.sleep(POLL_SECONDS)
            job = self.server.job(run_id)
        if job:
            mirror.save(job)


def job_for(run: Run, takeover_seconds: float) -> Job:
    """The job that hands a run to the fleet, if the run can work on another machine."""
    _check_portable(run)
    run = replace(run, environment=Environment(payer="the account of the worker that takes it"))
    first = packing.progress_of(run, [])
    return Job(
        run.id,
        origin_of(run.project),
        packing.pack_packet(run),
        first.record,
        first.status,
        takeover_seconds,
        labels=list(run.packet.labels),
        after=list(run.packet.after),
        lines=[Line("created", "handed to the fleet")],
        line_count=1,
    )


def _check_portable(run: Run) -> None:
    packet = run.packet
    if secret := next((name for name, value in packet.env.items() if is_secret(name, value)), None):
        raise BadInput(
            f"env: {secret} looks like a secret, which Temporal would store", "set it on the workers instead"
        )
    for name, value in normal_form(packet).items():  # redacted, it would be another command
        if name.endswith(("_command", "_commands")) and (held := what_is_redacted(str(value))):
            raise BadInput(
                f"{name}: it holds {held}, which Temporal would store", "use a variable of the workers"
            )
    if context.files_named(packet):
        raise BadInput(
            "context: it names files of this machine, which workers cannot read", "give their text instead"
        )
    if local := next((other for other in packet.after if not registry.status_of(other).get("fleet")), None):
        raise BadInput(f"after: {local} is not a fleet run", "start this run once it has merged")
