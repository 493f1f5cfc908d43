"""Keeps the index's copy of what runs wrote: their tasks, artifacts and events."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from helm_tools.history.transcripts.index import Index, sole_writer
from helm_tools.history.transcripts.model import string
from helm_tools.history.transcripts.words import spaced
from helm_tools.shared.paths import state_dir
from helm_tools.shared.secrets import redact
from helm_tools.store import runs
from helm_tools.store.db import query


def refresh(index: Index) -> None:
    stored = runs.stamps()
    indexed = {run: (project, stamp) for run, project, stamp in index.db.execute("SELECT * FROM runs")}
    if stored == indexed:
        return
    with sole_writer(), index.db:
        for run in indexed.keys() - stored.keys():
            _forget(index.db, run)
        for run in (run for run in stored if stored[run] != indexed.get(run)):
            _forget(index.db, run)
            index.db.execute("INSERT INTO runs VALUES (?, ?, ?)", [run, *stored[run]])
            _add_texts(index.db, run)


def _forget(db: sqlite3.Connection, run: str) -> None:
    db.execute("DELETE FROM run_words WHERE rowid IN (SELECT id FROM run_texts WHERE run = ?)", [run])
    db.execute("DELETE FROM run_texts WHERE run = ?", [run])
    db.execute("DELETE FROM runs WHERE id = ?", [run])


def _add_texts(db: sqlite3.Connection, run: str) -> None:
    for place, at, text in _texts(run):
        added = db.execute("INSERT INTO run_texts VALUES (NULL, ?, ?, ?, ?)", [run, place, at, text])
        db.execute("INSERT INTO run_words (rowid, text) VALUES (?, ?)", [added.lastrowid, spaced(text)])


def _texts(run: str) -> Iterator[tuple[str, float, str]]:
    created_at = row.created_at if (row := runs.get(run)) else 0
    with suppress(ValueError, KeyError, TypeError):  # one damaged record must not stop every search
        packet = json.loads(runs.stored(run, "record"))["packet"]
        asked = "\n".join([packet["task"], *packet["success_criteria"], *packet["constraints"]])
        yield "task", created_at, redact(string(asked))
    for path in sorted((state_dir() / "runs" / run / "artifacts").glob("*.md")):
        if path.name != "task.md":
            with suppress(OSError):  # `clean` may be at work
                yield path.name, path.stat().st_mtime, path.read_text(encoding="utf-8", errors="replace")
    for at, text in query("SELECT at, text FROM events WHERE run = ?", [run]):
        yield "log", at, text
