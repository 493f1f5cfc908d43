"""Turns `--to` and `@seat` into seats."""

import difflib
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from helm_tools.chat.model import EVERYONE, THE_PERSON, Seat, SeatKind
from helm_tools.chat.seats import seat_named, seats
from helm_tools.shared.errors import BadInput
from helm_tools.shared.text import readable

_MENTION = re.compile(r"\s*@([^\s,:]+)[,:]?")
_WAYS_TO_NAME: tuple[Callable[[Seat, str], bool], ...] = (
    lambda seat, name: seat.branch == name,
    lambda seat, name: seat.kind is SeatKind.RUN and Path(seat.project).name == name,
    lambda seat, name: seat.kind is not SeatKind.PERSON and seat.name.startswith(name),
)


def mentions(text: str) -> list[str]:
    """Only those at the start address anyone: further on, `@property` is just code."""
    names, position = [], 0
    while found := _MENTION.match(text, position):
        names.append(found[1])
        position = found.end()
    return names


def recipients(sender: Seat, names: Sequence[str], room: str | None) -> list[Seat]:
    """With no name, the person speaks to everyone, and an agent to the person."""
    found: dict[str, Seat] = {}
    for name in names or [EVERYONE if sender == THE_PERSON else THE_PERSON.name]:
        if name != EVERYONE:
            seat = _reachable(find_seat(name, room, anywhere=sender == THE_PERSON), sender)
            found[seat.name] = seat
        elif room:
            found |= {seat.name: seat for seat in seats(room) if seat.name != sender.name}
    return list(found.values())


def find_seat(name: str, room: str | None, *, anywhere: bool) -> Seat:
    """By name, branch, project's name or prefix. A seat that is present wins, then one in this room."""
    name = readable(name)
    exact = seat_named(name)
    if exact and (anywhere or exact.project in ("", room)):
        return exact
    known = seats(None if anywhere else room, ended=True)
    present = [seat for seat in known if seat.present]
    for among in (present, known[::-1]):
        for is_named in _WAYS_TO_NAME:
            if name and (matches := [seat for seat in among if is_named(seat, name)]):
                return _the_one(name, [seat for seat in matches if seat.project == room] or matches)
    raise _unknown(name, present)


def _the_one(name: str, matches: list[Seat]) -> Seat:
    if len(matches) > 1 and matches[0].present:
        listed = ", ".join(seat.name + (f" ({seat.branch})" if seat.branch else "") for seat in matches)
        raise BadInput(f"{name!r} could be {listed}", "give the whole name", code="ambiguous_seat")
    return matches[0]


def _unknown(name: str, present: list[Seat]) -> BadInput:
    names = [seat.name for seat in present]
    near = difflib.get_close_matches(name, [*names, *(s.branch for s in present if s.branch), EVERYONE], 3)
    next_step = f"did you mean {' or '.join(near)}?" if near else f"the seats are {', '.join(names[:20])}"
    return BadInput(f"there is no seat {name!r:.80}", next_step, code="unknown_seat")


def _reachable(seat: Seat, sender: Seat) -> Seat:
    if seat.name == sender.name:
        raise BadInput(f"{seat.name} is your own seat", "`helmctl chat seats` lists the others")
    if seat.present:
        return seat
    if seat.kind is SeatKind.RUN:
        message = f"the run {seat.name} has ended ({seat.state}), so nobody would read this"
        next_step = "start a new run for it: `helmctl packet draft TASK`, then `helmctl run`"
    else:
        message = f"the session {seat.name} has gone, so nobody would read this"
        next_step = "open it again with `claude --resume`; `helmctl chat seats` lists who is here"
    raise BadInput(message, next_step, code="seat_ended")
