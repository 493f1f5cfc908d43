"""Brings the index's list of transcripts and messages up to date, reading only what is new."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from typing import Any

from helm_tools.history.transcripts import files
from helm_tools.history.transcripts.index import Index, sole_writer
from helm_tools.history.transcripts.model import Record, Role, Skip, Skipped, Tool, string
from helm_tools.shared.secrets import redact

WORTH_A_NOTICE = 200 * 2**20
_MARKED_BYTES = 4096
_TITLE_LENGTH = 200
Found = dict[bytes, tuple[int, int, bytes]]  # by path: the size, the time of change and the root
Row = dict[str, Any]


def refresh(index: Index) -> None:
    found: Found = {
        path: (size, changed, root) for root in index.homes for path, size, changed in files.under(root)
    }
    if found == _known(index.db) and not _unplaced(index.db):
        return
    from helm_tools.history.transcripts.attribution import place_files

    with sole_writer():
        _catch_up(index, found, _known(index.db))
        place_files(index.db, _unplaced(index.db))


def skipped(index: Index, where: str = "1", *values: object) -> Skipped:
    sql = f"SELECT total(broken + unfinished), total(unknown) FROM seen WHERE {where}"
    return Skipped(*map(int, index.db.execute(sql, values).fetchone()))


def _known(db: sqlite3.Connection) -> Found:
    rows = db.execute("SELECT path, size, changed, root FROM seen")
    return {path: (size, changed, root) for path, size, changed, root in rows}


def _unplaced(db: sqlite3.Connection) -> list[sqlite3.Row]:
    return db.execute("SELECT DISTINCT cwd, origin FROM files WHERE project IS NULL").fetchall()


def _catch_up(index: Index, found: Found, known: Found) -> None:
    with index.db:
        for path in known.keys() - found.keys():
            _forget(index.db, path)
    stale = sorted(
        (path for path in found if found[path] != known.get(path)), key=lambda path: found[path][1]
    )
    unread = sum(found[path][0] - known.get(path, [0])[0] for path in stale)
    if unread > WORTH_A_NOTICE:
        index.notice(f"reading {unread / 1e6:,.0f} MB of transcripts; next time, only what is new")
    for path in stale:
        size, changed, root = found[path]
        with index.db:
            row = _row(index.db, index.homes[root].tool, root, path)
            row |= {"size": size, "changed": changed, "unfinished": 0}
            _read_on(index.db, row, path)


def _forget(db: sqlite3.Connection, path: bytes) -> None:
    for (file,) in db.execute("DELETE FROM files WHERE path = ? RETURNING id", [path]).fetchall():
        taken = "SELECT count(*) FROM messages WHERE file = ? AND id <= last"
        db.execute(f"UPDATE progress SET gone = gone + ({taken})", [file])
        db.execute("DELETE FROM messages WHERE file = ?", [file])


def _row(db: sqlite3.Connection, tool: Tool, root: bytes, path: bytes) -> Row:
    """The file's row, or a fresh one unless the file has only grown."""
    old = db.execute("SELECT * FROM files WHERE path = ?", [path]).fetchone()
    if old and not files.is_compressed(path) and old["mark"] == _mark(path, old["offset"]):
        return dict(old)
    _forget(db, path)
    names = files.names(tool, string(os.fsdecode(os.path.relpath(path, root))))
    sql = "INSERT INTO files (root, path, tool, session, agent) VALUES (?, ?, ?, ?, ?) RETURNING *"
    return dict(db.execute(sql, [root, path, tool, *names]).fetchall()[0])


def _mark(path: bytes, offset: int) -> str:
    size = min(offset, _MARKED_BYTES)
    try:
        with open(path, "rb") as file:
            start = file.read(size)
            file.seek(offset - size)
            return hashlib.sha256(start + file.read(size)).hexdigest()
    except OSError:
        return "unreadable"


def _read_on(db: sqlite3.Connection, row: Row, path: bytes) -> None:
    db.executemany(
        "INSERT INTO messages (file, number, offset, at) VALUES (?, ?, ?, ?)", _messages(row, path)
    )
    row["mark"] = _mark(path, row["offset"])
    db.execute(f"UPDATE files SET {', '.join(f'{name} = :{name}' for name in row)} WHERE id = :id", row)


def _messages(row: Row, path: bytes) -> Iterator[tuple[int, int, int, float]]:
    """The new messages. What the lines tell of their session goes into `row`."""
    try:
        for start, end, record in files.records_from(Tool(row["tool"]), path, row["offset"]):
            row["offset"] = end
            if isinstance(record, Skip):
                row[record.value] += 1
                continue
            _note(row, record)
            if record.text:
                row["messages"] += 1
                yield row["id"], row["messages"], start, record.at or row["updated"]
    except OSError:
        row |= {"unfinished": 1, "changed": 0}  # so that it is tried again


def _note(row: Row, record: Record) -> None:
    if record.cwd and (record.moved or not row["cwd"]):  # a shell's `cd` does not change where it resumes
        row |= {"cwd": record.cwd, "origin": redact(record.origin), "project": None}
        if record.parent:
            row |= {"session": record.parent, "agent": row["session"]}
    if record.at:
        row["started"] = min(row["started"] or record.at, record.at)
        row["updated"] = max(row["updated"], record.at)
    if record.branch:
        row["branch"] = record.branch
    if record.title:
        row["title"] = _title(record.title)
    if record.summary:
        row["prompt"] = _title(record.summary)
    elif not row["prompt"] and record.role is Role.USER and not record.text.startswith("<"):
        row["prompt"] = _title(record.text)


def _title(text: str) -> str:
    return " ".join(redact(text[: 10 * _TITLE_LENGTH]).split())[:_TITLE_LENGTH]
