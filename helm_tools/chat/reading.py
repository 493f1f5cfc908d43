"""Reads a room from a point on, and keeps up with it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from helm_tools.chat import room
from helm_tools.chat.delivery import mark_delivered
from helm_tools.chat.model import PERSON, THE_PERSON, Message, Seat

POLL_SECONDS = 0.3
Arrivals = dict[str, float | None]


@dataclass(frozen=True)
class Entry:
    message: Message
    arrivals: Arrivals
    again: bool = False  # it was shown before, and has since arrived somewhere


def entries(
    reader: Seat, project: str | None, *, after: int = 0, last: int | None = None, follow: bool = False
) -> Iterator[Entry]:
    """A message for the person has arrived once the person has read it."""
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
