"""Opens the store, migrates it, and turns SQLite's faults into errors that a person can act on."""

import os
import sqlite3
import threading
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_dir, state_subdir
from helm_tools.shared.stops import Stop

MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_SECONDS = 60
MAPPED_BYTES = 2**30
_open = threading.local()
_migrated: set[Path] = set()


def store_file() -> Path:
    return state_dir() / "helm.db"


def query(sql: str, values: Sequence[object] = ()) -> list[sqlite3.Row]:
    """Run one statement. Outside `transaction()` it commits by itself."""
    with _explained():
        return _connection().execute(sql, values).fetchall()


def scan(sql: str) -> Iterator[sqlite3.Row]:
    """Many rows, one at a time. It has its own connection, so queries in between see later writes."""
    with _explained(), closing(_connect(store_file())) as connection:
        connection.execute(f"PRAGMA mmap_size = {MAPPED_BYTES}")
        yield from connection.execute(sql)


@contextmanager
def transaction() -> Iterator[None]:
    """All the queries inside take effect together, and no other writer comes between. It may nest."""
    with _explained():
        connection = _connection()
        if connection.in_transaction:
            yield
            return
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield


def _connection() -> sqlite3.Connection:
    key = (os.getpid(), store_file())
    if getattr(_open, "key", None) != key:
        _open.connection = _connect(key[1])
        _open.key = key
    connection: sqlite3.Connection = _open.connection
    return connection


def _connect(path: Path) -> sqlite3.Connection:
    state_subdir()
    if not path.exists():
        path.touch(mode=0o600)
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    connection.row_factory = sqlite3.Row
    connection.create_function("folded", 1, _folded, deterministic=True)
    if path not in _migrated:
        _use_wal(connection)
        _migrate(connection)
        _migrated.add(path)
    return connection


def _folded(text: bytes) -> str:
    """SQLite's own `lower` knows only ASCII. It takes a blob, as stored text may not be valid UTF-8."""
    return unicodedata.normalize("NFKC", text.decode(errors="replace")).casefold()


def _use_wal(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for a busy store when it changes the journal mode."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
        else:
            return


def _pending(connection: sqlite3.Connection) -> list[str]:
    known = {name for name in os.listdir(MIGRATIONS) if name.endswith(".sql")}
    applied = {row[0] for row in connection.execute("SELECT name FROM migrations")}
    if newer := applied - known:
        raise HelmError(
            f"a newer Helm has changed the store {store_file()} ({min(newer)})",
            "update Helm; nothing was changed",
            code=Stop.STORE_NEWER,
        )
    return sorted(known - applied)


def _migrate(connection: sqlite3.Connection) -> None:
    connection.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)")
    if not _pending(connection):
        return
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        for name in _pending(connection):
            for statement in _statements((MIGRATIONS / name).read_text(encoding="utf-8")):
                connection.execute(statement)
            connection.execute("INSERT INTO migrations VALUES (?)", [name])


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit first, and so let a crash leave half a migration."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        next_step = _next_step(getattr(error, "sqlite_errorname", ""))
        if next_step is None:
            raise
        raise HelmError(
            f"cannot use the store {store_file()}: {error}", next_step, code=Stop.STORE
        ) from error


def _next_step(fault: str) -> str | None:
    if fault.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return "free some space on that disk, then `helmctl resume` the runs; no work was removed"
    if fault.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return (
            "restore it from a backup, try `sqlite3 helm.db .recover`, or move it aside; "
            f"branches, worktrees and artifacts under {state_dir() / 'runs'} are untouched"
        )
    if fault.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return "close the program that holds it open, then try again"
    if fault.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
        return "check that you may write to its folder, or set HELMCTL_HOME"
    return None
