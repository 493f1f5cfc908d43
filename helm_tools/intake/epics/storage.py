"""An epic as the person accepted it. Stored records must keep opening, so a new field needs a default."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from helm_tools.intake.epics.graph import Graph
from helm_tools.intake.records import decode, encode
from helm_tools.run.record import Environment
from helm_tools.shared.errors import BadInput
from helm_tools.shared.locks import locked
from helm_tools.store.db import query


@dataclass(frozen=True)
class Epic:
    id: str
    graph: Graph
    parallel: int
    usd: float
    test_command: str | None = None  # the person's own, for every child
    environment: Environment = field(default_factory=Environment)
    accepted: bool = False
    cancelled: bool = False
    changed: str = ""  # how the graph differs now from the accepted one
    trouble: str = ""  # why the last attempt to move it on failed
    trouble_passes: bool = False
    trouble_since: float | None = None
    stack: bool = False  # a child starts on its prerequisites once they are ready
    settled: tuple[str, ...] = ()  # runs of a finished plan in the same file, which this budget is not for


def in_hand(epic_id: str) -> AbstractContextManager[None]:
    """Whoever changes an epic, or starts its children, holds this."""
    return locked(f"the epic {epic_id}")


def ids(*, live: bool = False) -> list[str]:
    """Oldest first. An epic is live until it is done or cancelled."""
    return [row["id"] for row in query("SELECT id FROM epics WHERE live >= ? ORDER BY rowid", [live])]


def lookup(name: str) -> Epic | None:
    """By its id, its parent issue's address or its plan's path."""
    rows = query("SELECT id, record FROM epics WHERE ? IN (id, source)", [name]) if name.isprintable() else []
    return decode(rows[0]["record"], Epic, f"the epic {rows[0]['id']}") if rows else None


def load(name: str) -> Epic:
    if epic := lookup(name):
        return epic
    raise BadInput(f'no accepted epic is called "{name}"', "`helmctl epic` lists them", code="no_epic")


def save(epic: Epic, *, live: bool) -> None:
    query(
        "INSERT INTO epics VALUES (?, ?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET live = excluded.live, record = excluded.record",
        [epic.id, epic.graph.source, live, encode(epic)],
    )
