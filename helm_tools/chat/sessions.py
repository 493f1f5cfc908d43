"""Ordinary Claude Code sessions that have joined a room.

Each has two marker files, for which `hooks/scripts/seat.sh` looks before it starts Python. One is named
after the process, which outlives `/clear`; the other after the session, which outlives the process.
"""

import re
import shutil
import sys
import time
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import psutil

from helm_tools.chat.model import EVERYONE, PERSON
from helm_tools.shared.errors import BadInput
from helm_tools.shared.paths import PACKAGE, state_subdir, write_atomically
from helm_tools.store import events, facts, runs
from helm_tools.store.db import query, transaction

FORGET_AFTER_SECONDS = 30 * 86400
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}")


@dataclass(frozen=True)
class JoinedSession:
    seat: str
    project: str
    session_id: str
    pid: int
    started: float
    joined_at: float
    seen_at: float

    @property
    def alive(self) -> bool:
        return _start_of(self.pid) == self.started

    @property
    def markers(self) -> list[Path]:
        return [marker(name) for name in (str(self.pid), self.session_id) if name]


def marker(name: str) -> Path:
    return state_subdir("seats") / name


def message_folder(seat: str) -> Path:
    """Where a session reads the messages that come as files."""
    return state_subdir("messages", seat)


def _start_of(pid: int) -> float | None:
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # Linux derives the start from the time of boot, which moves when the clock is set.
        return round(process.create_time() - (psutil.boot_time() if psutil.LINUX else 0), 2)
    except psutil.Error:
        return None


def joined_sessions() -> list[JoinedSession]:
    return [JoinedSession(*row) for row in query("SELECT * FROM joined_sessions ORDER BY seat")]


def in_process(pid: int) -> JoinedSession | None:
    return next((each for each in joined_sessions() if each.pid == pid and each.alive), None)


def join(project: Path | str, pid: int, session_id: str, name: str | None = None) -> JoinedSession:
    """Seat the Claude Code process `pid`. Under an earlier seat's name, it gets what waits for that seat."""
    started = _start_of(pid)
    if started is None:
        raise BadInput(f"CLAUDE_PID is {pid}, and no such process is in sight", "join from a live session")
    with transaction():
        _forget_old()
        earlier = in_process(pid)
        if earlier and earlier.project == str(project) and name in (None, earlier.seat):
            return follow(earlier, pid, session_id) or earlier
        if earlier:
            raise BadInput(
                f"this session is already {earlier.seat} in the room of {earlier.project}",
                "run `helmctl chat leave` first",
            )
        name = name or f"session-{session_id[:6] or pid}"
        _make_room_for(name, str(project))
        session = JoinedSession(name, str(project), session_id, pid, started, time.time(), time.time())
        _store(session)
        events.append("", "chat_joined", f"{name} joined the room of {project}", {"project": str(project)})
    return session


def _make_room_for(name: str, project: str) -> None:
    if not _NAME.fullmatch(name) or name.lower() in (PERSON, EVERYONE):
        raise BadInput(
            f"{name!r} cannot be a seat's name",
            f"use up to 40 letters, digits, dots and dashes, and neither {PERSON} nor {EVERYONE}",
        )
    holder = next((each for each in joined_sessions() if each.seat == name), None)
    elsewhere = "SELECT 1 FROM deliveries JOIN messages ON id = message WHERE seat = ? AND project != ?"
    if (
        (holder and holder.alive)
        or runs.get(name)
        or runs.count(runs.Filter(project=project, branch=name))
        or query(f"{elsewhere} AND delivered_at IS NULL LIMIT 1", [name, project])
    ):
        raise BadInput(f"the name {name} is taken", "choose another with --as", code="seat_taken")
    if holder:
        _remove(holder)


def follow(session: JoinedSession, pid: int, session_id: str) -> JoinedSession | None:
    """Keep the seat through `/clear` (a new session) and `--resume` (a new process)."""
    started = _start_of(pid)
    if started is None:
        return None
    now = replace(session, session_id=session_id, pid=pid, started=started, seen_at=time.time())
    with transaction():
        if not session.alive:
            _remove(session)
        _store(now)
    for stale in set(session.markers) - set(now.markers):
        stale.unlink(missing_ok=True)
    return now


def leave(session: JoinedSession) -> None:
    with transaction():
        _remove(session)
        events.append("", "chat_left", f"{session.seat} left the room", {"project": session.project})


def handed_scope(seat: str) -> str:
    """The facts that say which messages each of a session's agents was handed."""
    return f"chat handed {seat}"


def _store(session: JoinedSession) -> None:
    query("INSERT OR REPLACE INTO joined_sessions VALUES (?, ?, ?, ?, ?, ?, ?)", astuple(session))
    for path in session.markers:
        if not path.exists():
            write_atomically(path, f"{sys.executable}\n{PACKAGE.parent}\n")


def _remove(session: JoinedSession) -> None:
    for table in ("joined_sessions", "seat_activity", "claims"):
        query(f"DELETE FROM {table} WHERE seat = ?", [session.seat])
    scope = handed_scope(session.seat)
    for agent in facts.in_scope(scope):
        facts.drop(scope, agent)
    shutil.rmtree(message_folder(session.seat), ignore_errors=True)
    in_use = {path for other in joined_sessions() for path in other.markers}
    for path in set(session.markers) - in_use:
        path.unlink(missing_ok=True)


def _forget_old() -> None:
    for session in joined_sessions():
        if session.seen_at < time.time() - FORGET_AFTER_SECONDS and not session.alive:
            _remove(session)
