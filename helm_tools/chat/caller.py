"""Who is calling. It follows from where the process runs, never from what it says."""

import os
import re
from pathlib import Path

import psutil

from helm_tools.chat import sessions
from helm_tools.chat.model import THE_PERSON, Seat, SeatKind
from helm_tools.chat.seats import of_session, seat_named
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import current_run


def claude_pid() -> int | None:
    pid = os.environ.get("CLAUDE_PID", "")
    return int(pid) if re.fullmatch(r"[1-9][0-9]{0,8}", pid) else None


def safe_session_id(given: object) -> str:
    """It becomes a file's name."""
    return given if isinstance(given, str) and re.fullmatch(r"[A-Za-z0-9-]{1,80}", given) else ""


def calling_session() -> sessions.JoinedSession | None:
    """The joined session that this process is inside, even if CLAUDE_PID was unset on the way."""
    joined = {each.pid: each for each in sessions.joined_sessions() if each.alive}
    if not joined:
        return None
    lineage = [claude_pid(), *(parent.pid for parent in psutil.Process().parents())]
    return next((joined[pid] for pid in lineage if pid in joined), None)


def caller() -> Seat:
    if run := current_run():
        if (seat := seat_named(run)) and seat.kind is SeatKind.RUN:
            return seat
        raise BadInput(
            f"this process is inside the run {run}, which the store does not have",
            "leave HELMCTL_HOME as the run set it",
            code="unknown_run",
        )
    session = calling_session()
    return of_session(session) if session else THE_PERSON


def room_of(seat: Seat, folder: Path | None) -> str | None:
    """The room that a command means: an agent's own; for the person, that of `--dir` or of this folder."""
    named = str(Repo.containing(folder).project) if folder else None
    if seat.project and named not in (None, seat.project):
        raise BadInput(f"{seat.name} has its seat in the room of {seat.project}, not {named}", "drop --dir")
    if room := named or seat.project:
        return room
    try:
        return str(Repo.containing(Path.cwd()).project)
    except BadInput:
        return None


def required(room: str | None) -> str:
    if room is None:
        raise BadInput(
            f"{Path.cwd()} is not in a git checkout, so it has no room", "name the project with --dir"
        )
    return room
