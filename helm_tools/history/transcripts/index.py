"""Opens the index. It is a cache in a file of its own: it never holds up the store, and may be deleted."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from helm_tools.history.transcripts import codex, files
from helm_tools.history.transcripts.model import Home, Record, Tool
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_subdir

VERSION = 1
BUSY_SECONDS = 60
Notice = Callable[[str], None]
T = TypeVar("T")
BATCH = 10_000  # messages; an interrupted search loses no more work than this
WORTH_A_NOTICE = 2 * BATCH
# Thai, Chinese and Japanese put no space between words, so each character counts as one.
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"


@dataclass(frozen=True)
class Index:
    """Read from the view `seen`: `files` also has the homes that another environment names."""

    db: sqlite3.Connection
    homes: dict[bytes, Home]  # by each of their folders of transcripts
    notice: Notice  # hears of work that takes long enough to explain

    @cached_property
    def codex_titles(self) -> dict[str, str]:
        return codex.titles(files.current_home(Tool.CODEX).path)


def index_file() -> Path:
    return state_subdir("history") / f"index-{VERSION}.db"


def with_index(read: Callable[[Index], T], notice: Notice | None = None) -> T:
    """A damaged index is thrown away, and built again."""
    try:
        try:
            return _attempt(read, notice)
        except sqlite3.DatabaseError as error:
            if not getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise
        discard()
        return _attempt(read, notice)
    except sqlite3.DatabaseError as error:
        next_step = "check that its disk has space; the file is only a cache, and may be deleted"
        raise HelmError(f"cannot use the index {index_file()}: {error}", next_step, code="index") from error


def discard() -> None:
    with sole_writer():
        for suffix in ("", "-wal", "-shm"):
            Path(f"{index_file()}{suffix}").unlink(missing_ok=True)


@contextmanager
def sole_writer() -> Iterator[None]:
    from helm_tools.shared.locks import locked  # slow to load, and most searches write nothing

    with locked("the index of transcripts"):
        yield


def _attempt(read: Callable[[Index], T], notice: Notice | None) -> T:
    homes = {os.fsencode(root): home for home in reversed(files.homes()) for root in files.roots(home)}
    path = index_file()
    if not path.exists():
        path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as db:
        db.row_factory = sqlite3.Row
        if not _is_built(db):
            _build(db)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA temp_store = MEMORY")
        roots = ", ".join(f"x'{root.hex()}'" for root in homes)  # a view takes no parameters
        db.execute(f"CREATE TEMP VIEW seen AS SELECT * FROM files WHERE root IN ({roots})")
        return read(Index(db, homes, notice or (lambda _: None)))


def _is_built(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA user_version").fetchone()[0])


def _build(db: sqlite3.Connection) -> None:
    with sole_writer():
        if not _is_built(db):
            schema = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(f"BEGIN; {schema} PRAGMA user_version = {VERSION}; COMMIT")


def spaced(text: str) -> str:
    return text if text.isascii() else re.sub(_UNSPACED, r" \g<0> ", text)


def index_words(index: Index) -> None:
    """Bring the words up to date with the messages. Only a search pays for this."""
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


def read_messages(rows: Sequence[sqlite3.Row]) -> Iterator[tuple[sqlite3.Row, Record]]:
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
            texts = ((row["id"], spaced(record.text)) for row, record in read_messages(list(group)))
            db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", texts)
        db.execute("UPDATE progress SET last = ?, taken = taken + ?", [rows[-1]["id"], len(rows)])
    return True
