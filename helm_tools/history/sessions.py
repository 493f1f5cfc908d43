"""Lists the person's Claude Code and Codex sessions, and reads a window of one."""

import os
import shlex
import sqlite3
from dataclasses import dataclass

from helm_tools.history.transcripts import catalogue, files
from helm_tools.history.transcripts.index import Index, Notice, read_messages, with_index
from helm_tools.history.transcripts.model import Home, Role, Skipped, Tool, string
from helm_tools.run.state import ENDED
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import redact
from helm_tools.shared.times import iso_if_known
from helm_tools.store import runs

# A session can have several files: Codex starts one on a revert, and a folder can be copied.
NEWEST = (
    "f.id = (SELECT id FROM seen same WHERE same.session = f.session AND same.agent = f.agent "
    "ORDER BY updated DESC, changed DESC LIMIT 1)"
)
LISTED = f"agent = '' AND messages > 0 AND {NEWEST}"
_RESUME = {Tool.CLAUDE: "claude --resume", Tool.CODEX: "codex resume"}


@dataclass(frozen=True)
class Session:
    id: str  # of a subagent, `SESSION/AGENT`
    tool: Tool
    title: str
    project: str | None
    cwd: str | None
    branch: str | None
    run: str | None  # the run that it worked for
    started_at: str | None
    updated_at: str | None
    messages: int
    skipped: Skipped
    path: str
    resume: str  # a shell command


@dataclass(frozen=True)
class Sessions:
    sessions: list[Session]  # newest first
    total: int  # before the limit
    skipped: Skipped


@dataclass(frozen=True)
class Message:
    number: int
    role: Role
    at: str | None
    text: str


@dataclass(frozen=True)
class Window:
    session: Session
    messages: list[Message]
    subagents: list[Session]


def list_sessions(
    *,
    project: str | None = None,
    run: str | None = None,
    tool: Tool | None = None,
    since: float = 0,
    limit: int = -1,
    notice: Notice | None = None,
) -> Sessions:
    where = "project IS coalesce(?, project) AND run = coalesce(?, run) AND tool = coalesce(?, tool)"

    def read(index: Index) -> Sessions:
        catalogue.refresh(index)
        sql = f"SELECT * FROM seen f WHERE {where} AND updated >= ? AND {LISTED} ORDER BY updated DESC"
        rows = index.db.execute(sql, [project, run, tool, since]).fetchall()
        listed = [_session(index, row) for row in (rows if limit < 0 else rows[:limit])]
        return Sessions(listed, len(rows), catalogue.skipped(index, where, project, run, tool))

    return with_index(read, notice)


def read_window(name: str, *, start: int = 1, limit: int = 40, notice: Notice | None = None) -> Window:
    """`name` is an id, a unique prefix or a transcript's path. A negative `start` counts from the end."""

    def read(index: Index) -> Window:
        catalogue.refresh(index)
        row = _find(index, name)
        if start > max(1, row["messages"]):
            message = f"there is no message {start} in {name_of(row)}: it has {row['messages']}"
            raise BadInput(message, "`--from -20` shows its end")
        first = start if start >= 0 else max(1, row["messages"] + 1 + start)
        sql = f"SELECT * FROM seen f WHERE session = ? AND agent != '' AND {NEWEST} ORDER BY started"
        agents = [_session(index, each) for each in index.db.execute(sql, [row["agent"] or row["session"]])]
        return Window(_session(index, row), _messages(index, row["id"], first, limit), agents)

    return with_index(read, notice)


def name_of(row: sqlite3.Row) -> str:
    return f"{row['session']}/{row['agent']}" if row["agent"] else str(row["session"])


def _find(index: Index, name: str) -> sqlite3.Row:
    path = os.fsencode(os.path.realpath(name)) if os.path.isfile(name) else b""
    session, _, agent = string(name).partition("/")
    rows: list[sqlite3.Row] = index.db.execute("SELECT * FROM seen WHERE path = ?", [path]).fetchall()
    if not rows and session:
        sql = f"SELECT * FROM seen f WHERE instr(session, ?) = 1 AND instr(agent, ?) = 1 AND {NEWEST}"
        fitting = [
            row for row in index.db.execute(sql, [session, agent]) if bool(row["agent"]) == bool(agent)
        ]
        rows = [row for row in fitting if name_of(row) == name] or fitting
    if not rows:
        next_step = "`helmctl sessions` lists them, and `helmctl sessions --run RUN` those of a run"
        raise BadInput(f'there is no session "{name}"', next_step, code="no_session")
    if len(rows) > 1:
        message = f'"{name}" fits {len(rows)} sessions: {", ".join(map(name_of, rows[:5]))}'
        raise BadInput(message, "give more of the id", code="ambiguous")
    return rows[0]


def _messages(index: Index, file: int, first: int, limit: int) -> list[Message]:
    rows = index.db.execute(
        "SELECT number, m.offset, at, tool, path FROM messages m JOIN files f ON f.id = m.file "
        "WHERE file = ? AND number >= ? ORDER BY number LIMIT ?",
        [file, first, limit],
    ).fetchall()
    return [
        Message(row["number"], it.role, iso_if_known(row["at"]), redact(it.text))
        for row, it in read_messages(rows)
    ]


def _session(index: Index, row: sqlite3.Row) -> Session:
    named = redact(index.codex_titles.get(row["agent"] or row["session"], ""))
    return Session(
        id=name_of(row),
        tool=Tool(row["tool"]),
        title=named or row["title"] or row["prompt"],
        project=row["project"] or None,
        cwd=row["cwd"] or None,
        branch=row["branch"] or None,
        run=row["run"] or None,
        started_at=iso_if_known(row["started"]),
        updated_at=iso_if_known(row["updated"]),
        messages=row["messages"],
        skipped=Skipped(row["broken"] + row["unfinished"], row["unknown"]),
        path=os.fsdecode(row["path"]),
        resume=_resume(index.homes[row["root"]], row),
    )


def _resume(home: Home, row: sqlite3.Row) -> str:
    if (run := runs.get(row["run"])) and run.state not in ENDED:
        return f"helmctl resume {row['run']}"  # only its supervisor may work in that worktree
    folder = next(filter(os.path.isdir, (row["cwd"], row["project"] or "")), None)
    command = f"{_choose(home)}{_RESUME[home.tool]} {shlex.quote(row['session'])}"
    return f"cd {shlex.quote(folder)} && {command}" if folder else command


def _choose(home: Home) -> str:
    """What makes the program use this home. Naming the usual one would make Claude Code miss its login."""
    variable = files.HOME_VARIABLES[home.tool]
    if home != files.usual_home(home.tool):
        return f"{variable}={shlex.quote(home.path)} "
    return "" if home == files.current_home(home.tool) else f"env -u {variable} "
