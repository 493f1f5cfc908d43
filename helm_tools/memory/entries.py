"""Entries: their normal form, their evidence in the store, and which have drifted. None is ever deleted."""

import hashlib
import json
import os
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec

from helm_tools.git.repo import Repo
from helm_tools.memory.model import LONGEST_TEXT, Entry, Evidence, Kind, Note, State
from helm_tools.memory.scope import Scope
from helm_tools.memory.vocabulary import searchable
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import redact, secrets_in
from helm_tools.shared.text import readable
from helm_tools.store.db import query, transaction

_UNSEEN = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff]"
    r"|[\ud800-\udfff\U000e0000-\U000e007f]"
)
_PATH = re.compile(r"[\w.@+-]*[./][\w./@+-]*|\b(?:Make|Docker|Just|Gem|Rake)file\b")
_SIGNS = {
    Kind.PREFERENCE: r"\bprefer(?:s|red)?\b|\bI(?: don't| do not)? (?:like|want|hate)\b|\bI'd rather\b",
    Kind.DECISION: r"\b(?:decided|decision|we (?:chose|agreed|settled)|go with)\b",
    Kind.CORRECTION: r"^(?:no|never|don't|do not|stop|avoid)\b|\b(?:must not|should not|is wrong)\b",
    Kind.TERM: r'^(?:an? |the )?(?:["“][^"”]+["”] (?:is|are)|(?:\S+ ){1,3}(?:means|stands for))\b',
    Kind.PROCEDURE: r"^(?:to \w+|run|before|after|first)\b|\brun `",
}


def legible(text: str) -> str:
    """Without what a reader cannot see, as a model would still act on it."""
    return _UNSEEN.sub("", text)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", legible(text)).split())


def checked(text: str) -> str:
    """For a person's own text, which is refused and never quietly changed."""
    text = tidy(text)
    if not re.search(r"\w", text):
        raise BadInput("the entry has no words", 'say what to remember, as in "Money is integer cents"')
    if len(text) > LONGEST_TEXT:
        message = f"the entry has {len(text):,} characters, and the most is {LONGEST_TEXT:,}"
        raise BadInput(message, "split it into single facts; long guidance belongs in `helmctl packs`")
    if found := secrets_in(text):
        raise BadInput(f"the entry holds {min(found.values())}", "name the variable that holds it instead")
    return text


def shortened(text: str, longest: int = LONGEST_TEXT) -> str:
    """For what a run says, where nobody can be asked to say it better."""
    text = redact(tidy(redact(text)))
    return text if len(text) <= longest else text[: longest - 1].rstrip() + "…"


def fingerprint(note: Note) -> str:
    """Equal for two notes that say the same. "Yes" to another question is another note."""
    parts = [note.text.casefold().rstrip(".!"), note.question, note.measured]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def likely_kind(text: str) -> Kind:
    return next((kind for kind, sign in _SIGNS.items() if re.search(sign, text, re.IGNORECASE)), Kind.FACT)


def files_named(text: str, files: Collection[str]) -> tuple[str, ...]:
    """The files and folders among `files`. A path's end will do, if only one file has it."""
    named = []
    for word in dict.fromkeys(found.rstrip("./").removeprefix("./") for found in _PATH.findall(text)):
        if word in files or any(file.startswith(f"{word}/") for file in files):
            named.append(word)
        elif len(ending_so := [file for file in files if file.endswith(f"/{word}")]) == 1:
            named += ending_so
    return tuple(dict.fromkeys(named))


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


@dataclass(frozen=True)
class Drifted:
    entry: Entry
    reasons: tuple[str, ...]


def drifted(scope: Scope) -> list[Drifted]:
    found = (Drifted(entry, _reasons(scope, entry)) for entry in visible(scope))
    return [each for each in found if each.reasons]


def _reasons(scope: Scope, entry: Entry) -> tuple[str, ...]:
    repo = scope.checkout
    reasons = [f"{name} is gone" for name in entry.files if repo and _is_gone(repo, name, entry)]
    if against := entry.contradiction:
        reasons.append(f"{against.source.run or 'you'}: {against.remark}")
    return tuple(reasons)


def _is_gone(repo: Repo, name: str, entry: Entry) -> bool:
    """A file that a run added is not gone from a checkout that has yet to get it."""
    if os.path.lexists(repo.path / name):
        return False
    history = ("--literal-pathspecs", "log", "-1", "--format=%h", "HEAD", "--", name)
    return not entry.note.source.run or bool(repo.attempt(*history).out)
