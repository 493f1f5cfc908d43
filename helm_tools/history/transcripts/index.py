"""Opens the index. It is a cache in a file of its own: it never holds up the store, and may be deleted."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from helm_tools.history.transcripts import codex, files
from helm_tools.history.transcripts.model import Home, Tool
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_subdir

VERSION = 1
BUSY_SECONDS = 60
Notice = Callable[[str], None]
T = TypeVar("T")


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
