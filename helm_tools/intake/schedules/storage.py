"""A schedule's record, in the store. Stored records must keep opening, so a new field needs a default."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from helm_tools.intake.records import decode, encode
from helm_tools.intake.schedules.timing import Timing
from helm_tools.packet.model import Packet
from helm_tools.run.record import Environment
from helm_tools.shared.errors import BadInput
from helm_tools.shared.locks import locked
from helm_tools.store.db import query


@dataclass(frozen=True)
class Schedule:
    id: str
    source: str  # what its runs carry; a later schedule of the same name has another
    project: str
    packet: Packet
    timing: Timing
    next_at: float | None  # None once it has finished
    environment: Environment = field(default_factory=Environment)
    max_count: int | None = None
    count: int = 0
    paused: bool = False
    trouble: str = ""  # why its last run could not start
    retry_at: float = 0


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
