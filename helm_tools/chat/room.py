"""Posting to a room, and reading it."""

import sqlite3
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from helm_tools.chat.model import EVERYONE, PERSON, Message, Seat, SeatKind
from helm_tools.chat.seats import mentions, recipients, require_open
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable
from helm_tools.store import events, facts
from helm_tools.store.db import query, transaction

LONGEST_BYTES = 64 * 1024
AGENT_POSTS_PER_MINUTE = 12
AGENT_POSTS_UNATTENDED = 30
_MEMBERS = "members' messages"


def post(
    sender: Seat, text: str, to: Sequence[str] = (), project: Path | str | None = None, *, member: str = ""
) -> tuple[Message, list[Seat]]:
    """Store a message for the seats in `to`, or else for those that the text starts with.

    `member` names whoever speaks from the person's seat, if that is not the owner.
    """
    check_text(text)
    names = [name.removeprefix("@") for name in to] or mentions(text)
    room = sender.project or (str(project) if project else None)
    # One transaction, so that a run cannot end between being found and getting the message.
    with transaction():
        seats = recipients(sender, names, room)
        room = _room_for(seats, names, room)
        if sender.kind is not SeatKind.PERSON:
            _check_rate(sender, seats)
        else:
            for seat in seats:
                require_open(seat)
        row = query(
            """INSERT INTO messages (at, project, sender, sender_kind, text)
               VALUES (?, ?, ?, ?, ?) RETURNING *""",
            [time.time(), room, sender.name, sender.kind.value, text],
        )[0]
        for seat in seats:
            query("INSERT INTO deliveries (seat, message) VALUES (?, ?)", [seat.name, row["id"]])
        message = message_of(row)
        if member:
            facts.put(_MEMBERS, str(message.id), member)
        _record(message, sender, seats)
    return message, seats


def check_text(text: str) -> None:
    size = len(text.encode(errors="replace"))
    if size > LONGEST_BYTES:
        raise BadInput(
            f"the message is over {LONGEST_BYTES // 1024} KB",
            "put it in a file, and post the file's path",
            code="message_too_long",
        )
    if not text.strip():
        raise BadInput("the message is empty", "give its text, or `-` to read it from standard input")
    if "\0" in text or readable(text) != text:
        raise BadInput("the message is not UTF-8 text", "put it in a file, and post the file's path")


def _room_for(seats: list[Seat], names: Sequence[str], room: str | None) -> str:
    if room is None and (not names or EVERYONE in names):
        raise BadInput("no room is named, and this is not a git checkout", "give --to SEAT or --dir PROJECT")
    rooms = {seat.project for seat in seats if seat.project} or {room or ""}
    if len(rooms) > 1:
        raise BadInput(f"those seats are in different rooms: {', '.join(sorted(rooms))}", "post once to each")
    return rooms.pop()


def _check_rate(sender: Seat, seats: list[Seat]) -> None:
    """A rate alone would let two agents talk slowly for ever, so there is also a count."""
    sent = "SELECT count(*) FROM messages WHERE project = ? AND sender = ?"
    who = [sender.project, sender.name]
    if query(f"{sent} AND at > ?", [*who, time.time() - 60])[0][0] >= AGENT_POSTS_PER_MINUTE:
        raise HelmError(
            f"{sender.name} has posted {AGENT_POSTS_PER_MINUTE} messages in the last minute",
            "go on with your work, and say it in one message later",
            code="chat_rate",
        )
    since_person = "id > (SELECT coalesce(max(id), 0) FROM messages WHERE project = ? AND sender = ?)"
    to_agents = "EXISTS (SELECT 1 FROM deliveries WHERE message = id AND seat != ?)"
    count = query(f"{sent} AND {since_person} AND {to_agents}", [*who, sender.project, PERSON, PERSON])[0][0]
    if count >= AGENT_POSTS_UNATTENDED and any(seat.name != PERSON for seat in seats):
        raise HelmError(
            f"{sender.name} has sent other agents {count} messages since the person last spoke in this room",
            "go on with your work, or post to `person`",
            code="chat_rate",
        )


def _record(message: Message, sender: Seat, seats: list[Seat]) -> None:
    runs = [seat.name for seat in (sender, *seats) if seat.kind is SeatKind.RUN]
    names = [seat.name for seat in seats]
    line = " ".join(redact(message.text).split())  # redacted first: a cut would leave half a secret
    speaker = member_of(message) or sender.name
    events.append(
        runs[0] if len(runs) == 1 or sender.kind is SeatKind.RUN else "",
        "chat",
        f"{speaker} to {', '.join(names) or 'the room'}: {line[:300]}{'…' if line[300:] else ''}",
        {"message": message.id, "project": message.project, "sender": sender.name, "to": names},
    )


def message_of(row: sqlite3.Row) -> Message:
    kind = SeatKind(row["sender_kind"])
    return Message(row["id"], row["at"], row["project"], row["sender"], kind, row["text"])


def member_of(message: Message) -> str | None:
    """Who spoke from the person's seat, if that was not the owner."""
    return facts.get(_MEMBERS, str(message.id)) if message.from_person else None


def read(project: Path | str | None, *, after: int = 0, last: int = -1) -> list[Message]:
    """The messages of one room, or of all, in order."""
    where, values = ("project = ?", [str(project)]) if project else ("1", [])
    sql = f"SELECT * FROM messages WHERE {where} AND id > ? ORDER BY id DESC LIMIT ?"
    return [message_of(row) for row in reversed(query(sql, [*values, after, last]))]


def arrivals(ids: Collection[int]) -> dict[int, dict[str, float | None]]:
    """For each message, the seats that it is for, and when it arrived at each."""
    found: dict[int, dict[str, float | None]] = {number: {} for number in ids}
    sql = "SELECT * FROM deliveries WHERE message IN (SELECT value FROM json_each(?)) ORDER BY rowid"
    for row in query(sql, [str(list(ids))]):
        found[row["message"]][row["seat"]] = row["delivered_at"]
    return found
