"""Starts the runs of the schedules that are due."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from helm_tools.intake import launch, links
from helm_tools.intake.jobs import explained
from helm_tools.intake.schedules import storage
from helm_tools.intake.schedules.model import Schedule
from helm_tools.intake.schedules.timing import following
from helm_tools.notify import announce
from helm_tools.run import queue
from helm_tools.shared.errors import HelmError
from helm_tools.store.archive import is_archived

RETRY_SECONDS = 300


@dataclass(frozen=True)
class Fired:
    schedule: str
    run: str | None = None
    trouble: str = ""

    def __str__(self) -> str:
        return f"{self.schedule} started {self.run}" if self.run else f"{self.schedule}: {self.trouble}"


def fire_due(now: float | None = None) -> Iterator[Fired]:
    """Any number of processes may call it at once."""
    for name in storage.ids():
        try:
            with storage.in_hand(name):
                schedule, moment = storage.lookup(name), now or time.time()
                run_id = _fire(schedule, moment) if schedule and _is_due(schedule, moment) else None
            if run_id:
                queue.dispatch()
                yield Fired(name, run_id)
        except (HelmError, OSError) as error:
            yield Fired(name, trouble=explained(error))


def _is_due(schedule: Schedule, now: float) -> bool:
    """While its last run is open it stays due, so it fires once when that has ended."""
    if schedule.paused or schedule.next_at is None or max(schedule.next_at, schedule.retry_at) > now:
        return False
    last = links.latest(schedule.source)
    return (last is None or last.ended) and not is_archived(schedule.project)


def _fire(schedule: Schedule, now: float) -> str:
    try:
        return _start(schedule, now)
    except (HelmError, OSError) as error:
        trouble = f"its run could not start: {explained(error)}"
        storage.save(replace(schedule, trouble=trouble, retry_at=now + RETRY_SECONDS))
        key = f"{schedule.source}-{schedule.count}"
        announce(schedule.project, key, f"Helm: the schedule {schedule.id} needs you", trouble)
        raise


def _start(schedule: Schedule, now: float) -> str:
    stamp = datetime.fromtimestamp(now, ZoneInfo(schedule.timing.zone))
    branch = f"{schedule.packet.branch_name}-{stamp:%Y%m%d-%H%M%S}"
    run = launch.on_fresh_branch(replace(schedule.packet, branch_name=branch))
    count = schedule.count + 1
    next_at = (
        None if count == schedule.max_count else following(schedule.timing, schedule.next_at or now, now)
    )
    fired = replace(schedule, count=count, next_at=next_at, trouble="", retry_at=0)
    launch.enqueue(run, schedule.source, environment=schedule.environment, also=lambda: storage.save(fired))
    return run.id
