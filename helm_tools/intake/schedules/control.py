"""What a person can do with a schedule. The command line and the board both call these."""

import itertools
import os
import re
import time
from dataclasses import replace

from helm_tools.documents.fault import quoted
from helm_tools.intake import launch
from helm_tools.intake.schedules import storage
from helm_tools.intake.schedules.model import Schedule, Timing
from helm_tools.intake.schedules.timing import following, in_words
from helm_tools.packet.model import Packet
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person
from helm_tools.store import events
from helm_tools.store.db import transaction

_NAME = re.compile(r"\w[\w.-]{0,63}")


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
