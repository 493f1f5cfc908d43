"""Keeps epics in the store."""

from contextlib import AbstractContextManager

from helm_tools.intake.epics.model import Epic
from helm_tools.intake.records import decode, encode
from helm_tools.shared.errors import BadInput
from helm_tools.shared.locks import locked
from helm_tools.store.db import query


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
