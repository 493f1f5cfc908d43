"""Lessons wait here until they are filed: typed, and merged with what is known.

That happens by itself when memory is next wanted. Only what Helm measured then counts as confirmed. A person
who drains the inbox first also vouches for what people said.
"""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

import msgspec

from helm_tools.memory import entries
from helm_tools.memory.entries import fingerprint, likely_kind
from helm_tools.memory.model import Author, Entry, Evidence, Lesson, Note, Source, State
from helm_tools.memory.scope import Scope
from helm_tools.store.db import query, transaction

_FILLERS = frozenset({"a", "an", "the", "is", "are", "be", "that", "please", "here", "also", "just"})
_OLD_BLOCKER = "the reviewer found it"  # earlier releases left these, though a repair made each untrue
WHOLE_SUITE = "commands"
SOME_TESTS = "commands for some tests"
_SELECTS = re.compile(
    r"\b(?:py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|test)\s[^&;|]*?"
    r"(?:::|(?<!\S)(?:-k|-m|-t|-run|--grep|--filter|--testNamePattern|--lf)\b"
    r"|\btest_\w+|[_.](?:test|spec)\.\w+(?!\S))"
)


@dataclass(frozen=True)
class Filed:
    outcome: Literal["new", "merged", "superseding", "still_retired"]
    entry: Entry


def _occasion(note: Note) -> str:
    return f"{note.source.run} {note.source.author} {fingerprint(note)}"


def has_had(scope: Scope, note: Note) -> bool:
    sql = "SELECT 1 FROM memory_inbox WHERE project = ? AND occasion = ?"
    return bool(query(sql, [scope.name, _occasion(note)]))


def leave(scope: Scope, lesson: Lesson) -> None:
    """A run that says the same again leaves nothing new."""
    row = [scope.name, _occasion(lesson.note), entries.encoded(lesson)]
    query("INSERT OR IGNORE INTO memory_inbox (project, occasion, lesson) VALUES (?, ?, ?)", row)


def waiting(scope: Scope) -> dict[int, Lesson]:
    rows = query("SELECT * FROM memory_inbox WHERE project = ? AND NOT drained ORDER BY number", [scope.name])
    found = {row["number"]: msgspec.convert(json.loads(row["lesson"]), Lesson) for row in rows}
    return {number: lesson for number, lesson in found.items() if lesson.remark != _OLD_BLOCKER}


def drain(scope: Scope) -> list[Filed]:
    return _file_each(scope, lambda source: True, reviewed=True)


def file_for(scope: Scope, run: str | None) -> None:
    """The run's own lessons stay, as it has no need of them."""
    _file_each(scope, lambda source: source.run != run, reviewed=False)


def _file_each(scope: Scope, wanted: Callable[[Source], bool], *, reviewed: bool) -> list[Filed]:
    filed = []
    for number, lesson in waiting(scope).items():
        if wanted(lesson.note.source):
            with transaction():
                sql = "UPDATE memory_inbox SET drained = 1 WHERE number = ? AND NOT drained RETURNING number"
                if query(sql, [number]):  # else another process has drained it meanwhile
                    filed.append(_file(scope, lesson, reviewed=reviewed))
    return filed


def _file(scope: Scope, lesson: Lesson, *, reviewed: bool) -> Filed:
    note = lesson.note
    known = entries.twin(scope, note) or _reworded(scope, note)
    kind = lesson.kind or likely_kind(note.text)
    entry_id = known.id if known else entries.create(scope.name, kind, note, lesson.files)
    unreviewed = note.source.author is Author.PERSON and not reviewed
    evidence = Evidence(True, note.source, lesson.at, lesson.remark, unreviewed=unreviewed)
    entries.weigh(entry_id, evidence, _occasion(note))
    if known and known.state is not State.ACTIVE:
        return Filed("still_retired" if known.state is State.RETIRED else "merged", entries.get(entry_id))
    rivals = entries.own(scope) if note.subject else []
    outdated = [each for each in rivals if each.note.subject == note.subject and each.id != entry_id]
    for each in outdated:
        entries.supersede(each.id, entry_id)
    return Filed("superseding" if outdated else "merged" if known else "new", entries.get(entry_id))


def _reworded(scope: Scope, note: Note) -> Entry | None:
    """Only a model's note merges so: a person's words must never confirm words that they did not say.

    It looks among past entries too, so that a model cannot bring back what a person has corrected.
    """
    if note.source.author is not Author.MODEL:
        return None
    gist = _gist(note.text)
    known = reversed(entries.visible(scope, past=True))
    return next((each for each in known if each.scope == scope.name and _gist(each.text) == gist), None)


def _gist(text: str) -> list[str]:
    """Order counts, and so does every other word: "use A, not B" is close to its opposite."""
    return [word for word in re.findall(r"\w+|[<>=+]", text.casefold()) if word not in _FILLERS]


def commands_note(test: str, setup: str | None, source: Source) -> Note:
    """A command that picks out one task's tests must not displace the one that runs them all."""
    text = f"`{test}` runs the tests and passed" + (f", after `{setup}`." if setup else ".")
    measured = {"test_command": test} | ({"setup_command": setup} if setup else {})
    return Note(text, source, subject=SOME_TESTS if _SELECTS.search(test) else WHOLE_SUITE, measured=measured)


def flaky_note(test: str, source: Source) -> Note:
    text = f"The test {test} is flaky: it failed, then passed on the same tree."
    return Note(text, source, subject=f"flaky {test}", measured={"flaky": test})


def file_measurements(scope: Scope) -> None:
    _file_each(scope, lambda source: source.author is Author.HELM, reviewed=False)


def measurements(scope: Scope) -> list[Entry]:
    """Those that still stand."""
    file_measurements(scope)
    return [each for each in entries.own(scope) if each.note.subject and not each.contradiction]


def flaky_tests(scope: Scope) -> list[Entry]:
    return [each for each in entries.own(scope) if "flaky" in each.note.measured]


def note_passes(scope: Scope, passed: Collection[str], evidence: Evidence) -> None:
    for entry in flaky_tests(scope):
        if entry.note.measured["flaky"] in passed:
            entries.weigh(entry.id, evidence, f"{evidence.source.run} passed")


def note_command(scope: Scope, test: str, setup: str | None, evidence: Evidence) -> None:
    """Weighs what Helm measured of the same commands, and what people and models said that quotes them."""
    same = commands_note(test, setup, evidence.source).measured
    for entry in entries.own(scope):
        if entry.note.subject:
            concerned = not evidence.supports and entry.note.measured == same
        else:
            # That a command works confirms nothing else that a model said around it.
            concerned = _recommends(entry.text, test) and (entry.confirmed or not evidence.supports)
        if concerned:
            entries.weigh(entry.id, evidence, f"{evidence.source.run} ran it {evidence.supports}")


def _recommends(text: str, command: str) -> bool:
    warns = re.search(r"\b(?:not|never|no|avoid|fails?|broken)\b|n't\b", text, re.IGNORECASE)
    return f"`{command}`" in text and not warns
