"""What waits for a seat. A message stays here until its session has shown that it went on with it."""

import time
from collections.abc import Iterable

from helm_tools.chat.model import PERSON, Message
from helm_tools.chat.room import message_of
from helm_tools.store import events, runs
from helm_tools.store.db import query, transaction

_FOR_SEAT = "FROM deliveries JOIN messages ON id = message WHERE seat = ?"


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
