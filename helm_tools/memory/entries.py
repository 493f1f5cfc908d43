"""Keeps entries and their evidence in the store. Nothing is ever deleted from it."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Collection, Sequence

import msgspec

from helm_tools.memory.model import Entry, Evidence, Kind, Note, State
from helm_tools.memory.scope import Scope
from helm_tools.memory.text import fingerprint
from helm_tools.memory.words import searchable
from helm_tools.shared.errors import BadInput
from helm_tools.shared.text import readable
from helm_tools.store.db import query, transaction


def encoded(record: object) -> str:
    """`json` writes what msgspec cannot: a file name that is not UTF-8."""
    return json.dumps(msgspec.to_builtins(record))


def visible(scope: Scope, *, past: bool = False) -> list[Entry]:
    """The project's entries and the user's, oldest first. `past` adds the superseded and the retired."""
    return _where("scope IN (?, ?) AND (? OR state = 'active')", [*scope.visible, past])


def own(scope: Scope) -> list[Entry]:
    return _where("scope = ? AND state = 'active'", [scope.name])


def among(ids: Collection[str]) -> dict[str, Entry]:
    found = _where("id IN (SELECT value FROM json_each(?))", [json.dumps(list(ids))])
    return {entry.id: entry for entry in found}


def get(entry_id: str) -> Entry:
    return _where("id = ?", [entry_id])[0]


def find(scope: Scope, typed: str) -> Entry:
    """By its id, or the start of it."""
    start = readable(typed).strip().lower().removeprefix("m-")
    found = _where("scope IN (?, ?) AND instr(id, ?) = 1", [*scope.visible, f"m-{start}"]) if start else []
    if len(found) == 1:
        return found[0]
    fact = f"{len(found)} entries begin with" if found else "no entry is called"
    raise BadInput(
        f'{fact} "{typed:.40}" in the memory of {scope.title}', "`helmctl memory list` has the ids"
    )


def twin(scope: Scope, note: Note) -> Entry | None:
    """The entry that says the same: an active one, or else a retired one."""
    found = _where("scope = ? AND fingerprint = ? AND state != 'superseded'", [scope.name, fingerprint(note)])
    return min(found, key=lambda entry: entry.state is not State.ACTIVE, default=None)


def superseded_twin(scope: Scope, note: Note) -> Entry | None:
    found = _where("scope = ? AND fingerprint = ? AND state = 'superseded'", [scope.name, fingerprint(note)])
    return found[-1] if found else None


def latest(entry: Entry) -> Entry:
    """The entry itself, or what has taken its place."""
    while entry.superseded_by:
        entry = get(entry.superseded_by)
    return entry


def create(scope: str, kind: Kind, note: Note, files: Sequence[str]) -> str:
    with transaction():
        candidates = (f"m-{os.urandom(size).hex()}" for size in (3, 3, 3, 8))
        entry_id = next(each for each in candidates if not query("SELECT 1 FROM memory WHERE id = ?", [each]))
        row = [entry_id, scope, kind, fingerprint(note), encoded(note), json.dumps(files), time.time()]
        number = query(
            "INSERT INTO memory (id, scope, kind, fingerprint, note, files, created_at, state)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, 'active') RETURNING number",
            row,
        )[0]["number"]
        words = searchable(f"{note.text} {note.question}")
        query("INSERT INTO memory_index (rowid, words) VALUES (?, ?)", [number, words])
    return entry_id


def weigh(entry_id: str, evidence: Evidence, occasion: str = "") -> None:
    """Evidence from an occasion that has been counted is left out."""
    row = [entry_id, occasion or os.urandom(8).hex(), evidence.at, encoded(evidence)]
    query("INSERT OR IGNORE INTO memory_evidence VALUES (?, ?, ?, ?)", row)


def supersede(old: str, new: str) -> None:
    query("UPDATE memory SET state = 'superseded', superseded_by = ? WHERE id = ?", [new, old])


def set_state(entry_id: str, state: State) -> None:
    query("UPDATE memory SET state = ? WHERE id = ?", [state, entry_id])


def set_files(entry_id: str, files: Sequence[str]) -> None:
    query("UPDATE memory SET files = ? WHERE id = ?", [json.dumps(files), entry_id])


def _where(condition: str, values: Sequence[object]) -> list[Entry]:
    rows = query(
        "SELECT *, (SELECT json_group_array(id) FROM memory m WHERE superseded_by = memory.id) AS supersedes"
        f" FROM memory WHERE {condition} ORDER BY number",
        values,
    )
    evidence = defaultdict(list)
    sql = "SELECT * FROM memory_evidence WHERE entry IN (SELECT value FROM json_each(?)) ORDER BY at, rowid"
    for row in query(sql, [json.dumps([row["id"] for row in rows])]):
        evidence[row["entry"]].append(json.loads(row["evidence"]))
    nested = ("note", "files", "supersedes")
    return [
        msgspec.convert(
            dict(row) | {name: json.loads(row[name]) for name in nested} | {"evidence": evidence[row["id"]]},
            Entry,
        )
        for row in rows
    ]
