"""What waits for a seat. A message stays here until its session has shown that it went on with it."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from helm_tools.chat import room
from helm_tools.chat.model import PERSON, THE_PERSON, Message, Seat
from helm_tools.chat.room import message_of
from helm_tools.store import events, runs
from helm_tools.store.db import query, transaction

_FOR_SEAT = "FROM deliveries JOIN messages ON id = message WHERE seat = ?"
POLL_SECONDS = 0.3
Arrivals = dict[str, float | None]


def undelivered(seat: str) -> list[Message]:
    sql = f"SELECT messages.* {_FOR_SEAT} AND delivered_at IS NULL ORDER BY message"
    return [message_of(row) for row in query(sql, [seat])]


def has_undelivered_from_person(seat: str) -> bool:
    return bool(
        query(f"SELECT 1 {_FOR_SEAT} AND delivered_at IS NULL AND sender = ? LIMIT 1", [seat, PERSON])
    )


def instructions(seat: str) -> list[Message]:
    """All that the person has told this seat, delivered or not. It stays in force."""
    sql = f"SELECT messages.* {_FOR_SEAT} AND sender = ? ORDER BY message"
    return [message_of(row) for row in query(sql, [seat, PERSON])]


def advice_since(seat: str, at: float) -> list[Message]:
    """Other agents' messages that have arrived since then."""
    sql = f"SELECT messages.* {_FOR_SEAT} AND sender != ? AND delivered_at >= ? ORDER BY message"
    return [message_of(row) for row in query(sql, [seat, PERSON, at])]


def sent_to_person(sender: str, since: float) -> list[Message]:
    sql = f"SELECT messages.* {_FOR_SEAT} AND sender = ? AND at >= ? ORDER BY message"
    return [message_of(row) for row in query(sql, [PERSON, sender, since])]


def mark_delivered(seat: str, ids: Iterable[int]) -> None:
    """Marking a message again changes nothing."""
    if not (numbers := list(ids)):
        return
    with transaction():
        rows = query(
            """UPDATE deliveries SET delivered_at = ? WHERE seat = ? AND delivered_at IS NULL
               AND message IN (SELECT value FROM json_each(?)) RETURNING message""",
            [time.time(), seat, str(numbers)],
        )
        if (arrived := sorted(row[0] for row in rows)) and seat != PERSON:
            run = seat if runs.get(seat) else ""
            text = f"{seat} got message {', '.join(map(str, arrived))}"
            events.append(run, "chat_delivered", text, {"seat": seat, "messages": arrived})


@dataclass(frozen=True)
class Entry:
    message: Message
    arrivals: Arrivals
    again: bool = False  # it was shown before, and has since arrived somewhere


def entries(
    reader: Seat, project: str | None, *, after: int = 0, last: int | None = None, follow: bool = False
) -> Iterator[Entry]:
    """Read a room from a point on. A message for the person has arrived once the person has read it."""
    open_entries: dict[int, Entry] = {}
    batch = room.read(project, after=after, last=-1 if last is None else max(last, 1))
    while True:
        after = batch[-1].id if batch else after
        if last == 0:  # it was read only to learn where the room ends
            batch = []
        for entry in _fresh(reader, batch):
            open_entries[entry.message.id] = entry
            yield entry
        if not follow:
            return
        time.sleep(POLL_SECONDS)
        open_entries = {n: entry for n, entry in open_entries.items() if None in entry.arrivals.values()}
        for number, now in room.arrivals(open_entries).items():
            if now != open_entries[number].arrivals:
                open_entries[number] = Entry(open_entries[number].message, now, again=True)
                yield open_entries[number]
        batch, last = room.read(project, after=after), None


def _fresh(reader: Seat, messages: list[Message]) -> list[Entry]:
    numbers = [message.id for message in messages]
    if reader == THE_PERSON:
        mark_delivered(PERSON, [message.id for message in messages if not message.from_person])
    arrivals = room.arrivals(numbers)
    return [Entry(message, arrivals[message.id]) for message in messages]
