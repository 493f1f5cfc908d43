"""How a schedule stands, from the store alone. The command line and the board read this."""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from helm_tools.intake import links
from helm_tools.intake.schedules import storage, timing
from helm_tools.intake.schedules.storage import Schedule
from helm_tools.shared.secrets import redact
from helm_tools.store.archive import is_archived

MOST_RUNS = 20
ScheduleState = Literal["active", "paused", "finished"]


@dataclass(frozen=True)
class ScheduleView:
    id: str
    task: str
    project: str
    state: ScheduleState
    when: str  # in words
    cron: str | None
    every_seconds: float | None
    zone: str
    next_at: str | None  # ISO 8601, in its zone
    count: int
    max_count: int | None
    runs: tuple[str, ...]  # the latest, newest first
    payer: str
    note: str  # why it does not fire


def all_schedules() -> list[ScheduleView]:
    return [view_of(schedule) for schedule in map(storage.lookup, storage.ids()) if schedule]


def view_of(schedule: Schedule) -> ScheduleView:
    runs = links.of_source(schedule.source)
    state, note = _standing(schedule, runs[-1] if runs else None)
    zone, next_at = ZoneInfo(schedule.timing.zone), schedule.next_at if state == "active" else None
    return ScheduleView(
        id=schedule.id,
        task=redact(schedule.packet.task.partition("\n")[0])[:200],
        project=schedule.project,
        state=state,
        when=timing.in_words(schedule.timing),
        cron=schedule.timing.cron,
        every_seconds=schedule.timing.every_seconds,
        zone=schedule.timing.zone,
        next_at=datetime.fromtimestamp(next_at, zone).isoformat(timespec="seconds") if next_at else None,
        count=schedule.count,
        max_count=schedule.max_count,
        runs=tuple(link.run for link in reversed(runs[-MOST_RUNS:])),
        payer=schedule.environment.payer,
        note=note,
    )


def _standing(schedule: Schedule, last: links.Link | None) -> tuple[ScheduleState, str]:
    if schedule.next_at is None:
        return "finished", ""
    if schedule.paused:
        return "paused", ""
    if is_archived(schedule.project):
        return "paused", "its project is archived"
    if last and not last.ended and schedule.next_at <= time.time():
        return "active", f"it is due, and waits for {last.run} to end, which is {last.state}"
    return "active", schedule.trouble
