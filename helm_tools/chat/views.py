"""How messages, seats and claims are shown."""

import dataclasses
import time
from pathlib import Path
from typing import Any

from helm_tools.chat.delivery import Arrivals, Entry, undelivered
from helm_tools.chat.model import Claim, ClaimKind, Message, Seat, SeatKind
from helm_tools.chat.room import member_of
from helm_tools.shared.secrets import what_is_redacted
from helm_tools.shared.text import table
from helm_tools.shared.times import iso

_WHEN = {
    "running": "gets it with its next tool result",
    "present": "gets it with its next tool result or prompt",
    "ready": "is not at work; `helmctl wait {name}` sends it back to work on a message from you",
    **dict.fromkeys(
        ("paused", "escalated", "interrupted"), "is {state}; it gets it after `helmctl resume {name}`"
    ),
}


def _clock(at: float) -> str:
    today = time.localtime(at)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if today else "%d %b %H:%M", time.localtime(at))


def message_json(message: Message, arrivals: Arrivals) -> dict[str, Any]:
    return dataclasses.asdict(message) | {
        "member": member_of(message),
        "at": iso(message.at),
        "to": list(arrivals),
        "delivered": bool(arrivals) and None not in arrivals.values(),
        "delivered_at": {seat: iso(at) if at else None for seat, at in arrivals.items()},
    }


def posted_text(message: Message, seats: list[Seat]) -> str:
    lines = [f"Posted message {message.id} as {message.sender}."]
    for seat in seats:
        when = _WHEN.get(seat.state, "is {state}; it gets it when it next works")
        when = "sees it in `helmctl chat read`" if seat.kind is SeatKind.PERSON else when
        lines.append(f"  {seat.name} {when.format(name=seat.name, state=seat.state)}")
    if not seats:
        lines.append("  nobody else is in the room, and a seat that comes later does not get it")
    if held := what_is_redacted(message.text):
        lines.append(f"  it holds {held}, which the room keeps as typed")
    return "\n".join(lines)


def entry_text(entry: Entry, *, with_project: bool) -> str:
    """The text is indented, so that it cannot pose as another message's heading."""
    message = entry.message
    seats = ", ".join(
        f"{seat} ({'arrived' if at else 'not yet arrived'})" for seat, at in entry.arrivals.items()
    )
    if entry.again:
        return f"#{message.id} to {seats}"
    where = f" [{Path(message.project).name}]" if with_project else ""
    speaker = member_of(message) or message.sender
    heading = f"#{message.id} {_clock(message.at)}{where} {speaker} to {seats or 'the room'}"
    return "\n".join([heading, *(f"    {line}" for line in message.text.splitlines())])


def seat_json(seat: Seat, me: Seat) -> dict[str, Any]:
    return dataclasses.asdict(seat) | {
        "you": seat.name == me.name,
        "undelivered": len(undelivered(seat.name)),
    }


def seats_text(seats: list[dict[str, Any]]) -> str:
    columns = ("kind", "state", "branch", "model", "undelivered", "doing")
    rows = [[s["name"] + " (you)" * s["you"], *(str(s[column] or "-") for column in columns)] for s in seats]
    return "\n".join(table([["SEAT", *map(str.upper, columns)], *rows]))


def claim_json(claim: Claim) -> dict[str, Any]:
    return dataclasses.asdict(claim) | {"expires_at": iso(claim.expires_at)}


def claim_text(claim: Claim) -> str:
    target = f"the name {claim.target}" if claim.kind is ClaimKind.NAME else claim.target
    return f"{claim.seat} has {target} until {_clock(claim.expires_at)}"
