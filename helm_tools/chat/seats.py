"""Who is in a room, what each is doing, and which seats `--to` and `@seat` mean."""

import difflib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from helm_tools.chat.model import ENDED, EVERYONE, PERSON, THE_PERSON, Seat, SeatKind
from helm_tools.chat.sessions import JoinedSession, joined_sessions
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable
from helm_tools.store import facts, runs
from helm_tools.store.db import query

_MENTION = re.compile(r"\s*@([^\s,:]+)[,:]?")
_WAYS_TO_NAME: tuple[Callable[[Seat, str], bool], ...] = (
    lambda seat, name: seat.branch == name,
    lambda seat, name: seat.kind is SeatKind.RUN and Path(seat.project).name == name,
    lambda seat, name: seat.kind is not SeatKind.PERSON and seat.name.startswith(name),
)
_CLOSED = "seat_closed"
CLOSED_SECONDS = 120  # a supervisor that is killed cannot open it again


def set_activity(seat: str, doing: str, model: str = "") -> None:
    """What `chat seats` shows. An empty `model` keeps the last one. Nothing is written if nothing changed."""
    doing = readable(" ".join(redact(doing).split())[:200])
    before = _activity(seat)
    if (now := (doing, model or before[1])) != before:
        query("INSERT OR REPLACE INTO seat_activity VALUES (?, ?, ?)", [seat, *now])


def _activity(seat: str) -> tuple[str, str]:
    rows = query("SELECT doing, model FROM seat_activity WHERE seat = ?", [seat])
    return (rows[0]["doing"], rows[0]["model"]) if rows else ("", "")


def _of_run(row: runs.Row) -> Seat:
    return Seat(row.id, SeatKind.RUN, row.project, row.state, row.branch, *_activity(row.id))


def of_session(session: JoinedSession) -> Seat:
    state = "present" if session.alive else "gone"
    return Seat(session.seat, SeatKind.SESSION, session.project, state, "", *_activity(session.seat))


def seat_named(name: str) -> Seat | None:
    if name == PERSON:
        return THE_PERSON
    if row := runs.get(name):
        return _of_run(row)
    return next((of_session(each) for each in joined_sessions() if each.seat == name), None)


def seats(project: Path | str | None, *, ended: bool = False) -> list[Seat]:
    """The seats of one room, or of all. `ended` adds finished runs and sessions that have gone."""
    room = str(project) if project else None
    rows = runs.newest(runs.Filter(project=room, not_states=() if ended else ENDED))
    sessions = [of_session(each) for each in joined_sessions() if room in (None, each.project)]
    return [THE_PERSON, *map(_of_run, reversed(rows)), *(seat for seat in sessions if ended or seat.present)]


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


@contextmanager
def closed(seat: str) -> Iterator[None]:
    """Closes a run's seat to the person while it merges, so that no message comes too late unnoticed.

    Look for waiting messages inside the block: none is added after it starts.
    """
    facts.put(_CLOSED, seat, time.time())
    try:
        yield
    finally:
        facts.drop(_CLOSED, seat)


def require_open(seat: Seat) -> None:
    if time.time() - (facts.get(_CLOSED, seat.name) or 0) < CLOSED_SECONDS:
        raise HelmError(
            f"{seat.name} is being merged at this moment, so the message was not posted",
            f"see `helmctl status {seat.name}`; if it has not merged, post again",
            code="merging",
        )
