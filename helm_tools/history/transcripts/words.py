"""Keeps the index's words up to date with its messages. Only a search pays for this."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby

from helm_tools.history.transcripts import files
from helm_tools.history.transcripts.index import Index, sole_writer
from helm_tools.history.transcripts.model import Record, Tool

BATCH = 10_000  # messages; an interrupted search loses no more work than this
WORTH_A_NOTICE = 2 * BATCH
# Thai, Chinese and Japanese put no space between words, so each character counts as one.
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"


def spaced(text: str) -> str:
    return text if text.isascii() else re.sub(_UNSPACED, r" \g<0> ", text)


def refresh(index: Index) -> None:
    db = index.db
    if not _waiting(db) and not _mostly_gone(db):
        return
    with sole_writer():
        if _mostly_gone(db):
            with db:
                db.execute("INSERT INTO words (words) VALUES ('delete-all')")
                db.execute("UPDATE progress SET last = 0, taken = 0, gone = 0")
        if (waiting := _waiting(db)) > WORTH_A_NOTICE:
            index.notice(f"indexing {waiting:,} messages; next time, only what is new")
        while _take_batch(db):
            pass


def read(rows: Sequence[sqlite3.Row]) -> Iterator[tuple[sqlite3.Row, Record]]:
    """The messages of rows that have `tool`, `path` and `offset`, in the order of their files."""
    ordered = sorted(rows, key=lambda row: (row["path"], row["offset"]))
    for (tool, path), group in groupby(ordered, key=lambda row: (row["tool"], row["path"])):
        by_offset = {row["offset"]: row for row in group}
        for offset, record in files.messages_at(Tool(tool), path, by_offset):
            yield by_offset[offset], record


def _waiting(db: sqlite3.Connection) -> int:
    return int(
        db.execute("SELECT count(*) FROM messages WHERE id > (SELECT last FROM progress)").fetchone()[0]
    )


def _mostly_gone(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 2 * gone > taken FROM progress").fetchone()[0])


def _take_batch(db: sqlite3.Connection) -> bool:
    rows = db.execute(
        "SELECT m.id, m.offset, m.file, tool, path FROM messages m JOIN files f ON f.id = m.file "
        "WHERE m.id > (SELECT last FROM progress) ORDER BY m.id LIMIT ?",
        [BATCH],
    ).fetchall()
    if not rows:
        return False
    with db:
        for _, group in groupby(rows, key=lambda row: row["file"]):  # FTS5 is quickest with rising ids
            texts = ((row["id"], spaced(record.text)) for row, record in read(list(group)))
            db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", texts)
        db.execute("UPDATE progress SET last = ?, taken = taken + ?", [rows[-1]["id"], len(rows)])
    return True
