"""Who is in a room, and what each is doing."""

from pathlib import Path

from helm_tools.chat.model import ENDED, PERSON, THE_PERSON, Seat, SeatKind
from helm_tools.chat.sessions import JoinedSession, joined_sessions
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable
from helm_tools.store import runs
from helm_tools.store.db import query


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
