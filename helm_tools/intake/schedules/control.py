"""What a person can do with a schedule, from the command line or the board, and the firing of those due."""

import itertools
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from helm_tools.documents.fault import quoted
from helm_tools.intake import launch, links
from helm_tools.intake.jobs import explained
from helm_tools.intake.schedules import storage
from helm_tools.intake.schedules.storage import Schedule
from helm_tools.intake.schedules.timing import Timing, following, in_words
from helm_tools.notify.notices import announce
from helm_tools.packet.model import Packet
from helm_tools.run import queue
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.inside import require_person
from helm_tools.store import events
from helm_tools.store.archive import is_archived
from helm_tools.store.db import transaction

_NAME = re.compile(r"\w[\w.-]{0,63}")
RETRY_SECONDS = 300


def add(
    packet: Packet, timing: Timing, first_at: float, *, name: str | None = None, max_count: int | None = None
) -> Schedule:
    """The packet is checked as for a run, so that a fault shows now and not in the night."""
    require_person("schedule add")
    if name is not None and not _NAME.fullmatch(name):
        raise BadInput(f"{quoted(name)} cannot name a schedule", "use up to 64 letters, digits, - and _")
    trial = launch.on_fresh_branch(packet)
    with transaction():
        if name and storage.lookup(name):
            raise BadInput(f'there is a schedule "{name}" already', "remove it first, or give another --name")
        name = name or _free_name(packet.branch_name)
        schedule = Schedule(
            id=name,
            source=f"schedule:{name}:{os.urandom(3).hex()}",
            project=trial.project,
            packet=replace(packet, after=trial.packet.after),
            timing=timing,
            next_at=first_at,
            environment=trial.environment,
            max_count=max_count,
        )
        return _keep(schedule, f"added ({in_words(timing)})")


def _free_name(branch: str) -> str:
    plain = re.sub(r"[^\w.-]+", "-", branch)[:56]
    names = itertools.chain([plain], (f"{plain}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not storage.lookup(name))


def pause(name: str) -> Schedule:
    require_person("schedule pause")
    with storage.in_hand(name):
        return _keep(replace(storage.load(name), paused=True), "paused")


def resume(name: str) -> Schedule:
    """The times that passed in the pause are skipped, unless it has only the one."""
    require_person("schedule resume")
    with storage.in_hand(name):
        schedule, now = storage.load(name), time.time()
        next_at = schedule.next_at
        if next_at is None:
            raise BadInput(f'the schedule "{name}" has finished', "add a new one")
        if schedule.paused and schedule.timing.repeats and next_at <= now:
            next_at = following(schedule.timing, next_at, now)
        return _keep(replace(schedule, paused=False, next_at=next_at, retry_at=0), "resumed")


def remove(name: str) -> Schedule:
    """A run that it has started goes on."""
    require_person("schedule remove")
    with storage.in_hand(name), transaction():
        schedule = _keep(storage.load(name), "removed")
        storage.delete(name)
        return schedule


def _keep(schedule: Schedule, what: str) -> Schedule:
    storage.save(schedule)
    events.append("", "schedule", f"the schedule {schedule.id} was {what}", {"schedule": schedule.id})
    return schedule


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
