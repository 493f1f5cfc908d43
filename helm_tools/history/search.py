"""Finds text in transcripts and in runs."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from helm_tools.history.sessions import NEWEST, name_of
from helm_tools.history.transcripts import catalogue
from helm_tools.history.transcripts.index import (
    Index,
    Notice,
    index_words,
    read_messages,
    sole_writer,
    spaced,
    with_index,
)
from helm_tools.history.transcripts.model import Record, Skipped, string
from helm_tools.shared.errors import BadInput
from helm_tools.shared.paths import state_dir
from helm_tools.shared.secrets import redact
from helm_tools.shared.times import iso_if_known
from helm_tools.store import runs
from helm_tools.store.db import query

RUNS = "runs"
# Of more matches than this, only the last that were indexed are sorted by time.
CANDIDATES = 500
_WORD = re.compile(r"[^\W_]+")
_RUN_TEXTS = "SELECT t.*, project FROM run_texts t JOIN runs r ON r.id = run"
_COLUMNS = "m.number, m.offset, m.at, m.file, f.tool, f.path, f.session, f.agent, f.project, f.run"
_WANTED = "f.project IS coalesce(:project, f.project) AND f.tool = coalesce(:source, f.tool) AND at >= :since"
_RUNS_WANTED = (
    f"project = coalesce(:project, project) AND coalesce(:source, '{RUNS}') = '{RUNS}' AND at >= :since"
)
AROUND = 100  # characters on each side
_MARGIN = 300  # enough to hold the whole of a token that the excerpt's edge would cut


@dataclass(frozen=True)
class Query:
    phrases: Sequence[str]  # one message must have them all
    project: str | None = None
    source: str | None = None  # "claude", "codex" or "runs"
    since: float = 0
    limit: int = 20
    literal: bool = False  # match characters and not words, which reads every transcript


@dataclass(frozen=True)
class Hit:
    source: str
    at: str | None
    project: str | None
    run: str | None
    place: str  # a message's role; or of a run, "task", "log" or an artifact's name
    excerpt: str
    session: str | None = None  # what `read_window` takes
    message: int | None = None


@dataclass(frozen=True)
class Results:
    hits: list[Hit]  # newest first
    more: bool
    skipped: Skipped


def search(query: Query, notice: Notice | None = None) -> Results:
    _check(query)
    # One more than was asked for tells whether there are more.
    wanted = replace(query, phrases=[string(each) for each in query.phrases], limit=query.limit + 1)

    def read(index: Index) -> Results:
        catalogue.refresh(index)
        index_runs(index)
        hits = _by_characters(index, wanted) if query.literal else _by_words(index, wanted)
        hits.sort(key=lambda hit: (hit.at or "", hit.message or 0), reverse=True)
        return Results(hits[: query.limit], len(hits) > query.limit, catalogue.skipped(index))

    return with_index(read, notice)


def _check(query: Query) -> None:
    if not query.phrases or not all(query.phrases):
        raise BadInput("there is nothing to search for", 'give some text: helmctl search "rate limit"')
    for phrase in query.phrases:
        if not query.literal and not _WORD.search(phrase):
            raise BadInput(f'"{phrase}" has no word in it', "add --literal to search for those characters")


def _by_words(index: Index, query: Query) -> list[Hit]:
    """Whole words, or failing that their beginnings."""
    index_words(index)
    return _matching(index, query, prefixes=False) or _matching(index, query, prefixes=True)


def _matching(index: Index, query: Query, *, prefixes: bool) -> list[Hit]:
    match = " AND ".join(_fts_phrase(each, prefixes or each.endswith("*")) for each in query.phrases)
    values = vars(query) | {"match": match, "candidates": max(CANDIDATES, query.limit)}
    messages = index.db.execute(
        f"SELECT * FROM (SELECT {_COLUMNS} FROM words CROSS JOIN messages m ON m.id = words.rowid "
        f"CROSS JOIN seen f ON f.id = m.file WHERE words MATCH :match AND {_WANTED} "
        "ORDER BY words.rowid DESC LIMIT :candidates) ORDER BY at DESC, number DESC LIMIT :limit",
        values,
    ).fetchall()
    texts = index.db.execute(
        f"{_RUN_TEXTS} JOIN run_words ON run_words.rowid = t.id "
        f"WHERE run_words MATCH :match AND {_RUNS_WANTED} ORDER BY at DESC LIMIT :limit",
        values,
    ).fetchall()
    spot = r"(?<![a-z0-9])" + r"[\W_]*".join(_WORD.findall(spaced(query.phrases[0])))
    hits = [_message_hit(index, row, record, spot) for row, record in read_messages(messages)]
    return hits + [_run_hit(row, spot) for row in texts]


def _fts_phrase(phrase: str, prefix: bool) -> str:
    quoted = re.sub('["\0]', " ", spaced(phrase))
    return f'"{quoted}"' + ("*" if prefix else "")


def _by_characters(index: Index, query: Query) -> list[Hit]:
    needles, spot = [phrase.casefold() for phrase in query.phrases], re.escape(query.phrases[0])

    def fits(text: str) -> bool:
        folded = text.casefold()
        return all(needle in folded for needle in needles)

    sql = f"{_RUN_TEXTS} WHERE {_RUNS_WANTED} ORDER BY at DESC"
    texts = (_run_hit(row, spot) for row in index.db.execute(sql, vars(query)) if fits(row["text"]))
    hits = list(islice(texts, query.limit))
    found = 0
    for rows in _messages_by_file(index, query):
        fitting = [(row, record) for row, record in read_messages(rows) if fits(record.text)][-query.limit :]
        hits += [_message_hit(index, row, record, spot) for row, record in fitting]
        if (found := found + len(fitting)) >= query.limit:
            break
    return hits


def _messages_by_file(index: Index, query: Query) -> Iterator[list[sqlite3.Row]]:
    sql = f"SELECT {_COLUMNS} FROM messages m, seen f WHERE f.id = :file AND file = f.id AND {_WANTED}"
    for (file,) in index.db.execute("SELECT id FROM seen ORDER BY updated DESC").fetchall():
        yield index.db.execute(sql, vars(query) | {"file": file}).fetchall()


def _message_hit(index: Index, row: sqlite3.Row, record: Record, spot: str) -> Hit:
    newest = index.db.execute(f"SELECT {NEWEST} FROM files f WHERE id = ?", [row["file"]]).fetchone()
    return Hit(
        source=row["tool"],
        at=iso_if_known(row["at"]),
        project=row["project"] or None,
        run=row["run"] or None,
        place=record.role,
        excerpt=excerpt(record.text, spot),
        session=name_of(row) if newest and newest[0] else os.fsdecode(row["path"]),
        message=row["number"],
    )


def _run_hit(row: sqlite3.Row, spot: str) -> Hit:
    return Hit(
        RUNS, iso_if_known(row["at"]), row["project"], row["run"], row["place"], excerpt(row["text"], spot)
    )


def excerpt(text: str, pattern: str) -> str:
    """The part that shows a match. Secrets go before the cut, as a part of one could not be recognised."""
    start, end = _span(text, pattern, AROUND + _MARGIN)
    key = text.rfind("-----BEGIN", 0, start + _MARGIN)  # a private key is longer than any margin
    start = min(start, key) if key >= 0 else start
    near = redact(text[start:end])
    first, last = _span(near, pattern, AROUND)
    before, after = start or first, end < len(text) or last < len(near)
    return ("…" if before else "") + " ".join(near[first:last].split()) + ("…" if after else "")


def _span(text: str, pattern: str, room: int) -> tuple[int, int]:
    found = re.search(pattern, text, re.IGNORECASE)
    return (max(0, found.start() - room), found.end() + room) if found else (0, 2 * room)


def index_runs(index: Index) -> None:
    """Keep the index's copy of what runs wrote: their tasks, artifacts and events."""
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
