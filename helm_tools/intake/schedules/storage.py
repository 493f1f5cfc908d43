"""Keeps schedules in the store."""

from contextlib import AbstractContextManager

from helm_tools.intake.records import decode, encode
from helm_tools.intake.schedules.model import Schedule
from helm_tools.shared.errors import BadInput
from helm_tools.shared.locks import locked
from helm_tools.store.db import query


def in_hand(name: str) -> AbstractContextManager[None]:
    """Whoever changes or fires a schedule holds this."""
    return locked(f"the schedule {name}")


def ids() -> list[str]:
    return [row["id"] for row in query("SELECT id FROM schedules ORDER BY id")]


def lookup(name: str) -> Schedule | None:
    rows = query("SELECT record FROM schedules WHERE id = ?", [name]) if name.isprintable() else []
    return decode(rows[0]["record"], Schedule, f"the schedule {name}") if rows else None


def load(name: str) -> Schedule:
    if schedule := lookup(name):
        return schedule
    raise BadInput(f'there is no schedule "{name}"', "`helmctl schedule` lists them", code="no_schedule")


def save(schedule: Schedule) -> None:
    query("INSERT OR REPLACE INTO schedules VALUES (?, ?)", [schedule.id, encode(schedule)])


def delete(name: str) -> None:
    query("DELETE FROM schedules WHERE id = ?", [name])
