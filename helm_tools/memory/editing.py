"""What a person can do to memory. The caller has made sure that it is a person who asks."""

import contextlib
import time
from dataclasses import dataclass, replace
from typing import Literal

from helm_tools.memory import entries, markdown
from helm_tools.memory.entries import checked, files_named, likely_kind, shortened
from helm_tools.memory.markdown import Item
from helm_tools.memory.model import Author, Entry, Evidence, Kind, Note, Source, State
from helm_tools.memory.scope import Scope
from helm_tools.shared.errors import BadInput, BadInputs
from helm_tools.store.db import transaction

Outcome = Literal["added", "changed", "accepted", "retired", "unchanged"]


def add(scope: Scope, note: Note, kind: Kind | None = None, supersedes: Entry | None = None) -> Entry:
    """What is known already gains evidence, and is not stored twice."""
    note = replace(note, text=checked(note.text))
    files = files_named(note.text, scope.files)
    with transaction():
        old = supersedes and _current(supersedes)
        if old and old.scope != scope.name:
            flag = f"--dir {old.scope}" if old.scope else "--user"
            raise BadInput(f"{old.id} is not in the memory of {scope.title}", f"add {flag}, or retire it")
        twin = entries.twin(scope, note)
        kind = kind or next((each.kind for each in (twin, old) if each), None) or likely_kind(note.text)
        # The fingerprint is blind to case, which may be the very thing that is being fixed.
        respelt = twin and old and twin.id == old.id and twin.text != note.text
        if twin and twin.kind is kind and not respelt:
            entry_id = twin.id
            entries.set_state(entry_id, State.ACTIVE)
            entries.set_files(entry_id, files)
        else:
            entry_id = entries.create(scope.name, kind, note, files)
        entries.weigh(entry_id, Evidence(True, note.source, time.time(), "said so"))
        for replaced in {each.id for each in (twin, old) if each} - {entry_id}:
            entries.supersede(replaced, entry_id)
        return entries.get(entry_id)


def accept(scope: Scope, entry: Entry) -> Entry:
    """It holds as things stand: that confirms a model's note, ends a doubt and revives a retired entry."""
    files = files_named(entry.text, scope.files) if entry.scope else ()
    with transaction():
        entries.set_state(_current(entry).id, State.ACTIVE)
        entries.set_files(entry.id, entry.files if scope.gone else files)
        return _say(entry, True, "accepted it")


def dispute(entry: Entry, why: str) -> Entry:
    with transaction():
        return _say(_current(entry), False, shortened(why) or "disputed it")


def retire(entry: Entry, why: str = "") -> Entry:
    with transaction():
        if (entry := _current(entry)).state is State.RETIRED:
            return entry
        entries.set_state(entry.id, State.RETIRED)
        return _say(entry, False, f"retired it: {shortened(why)}" if why.strip() else "retired it")


def _say(entry: Entry, supports: bool, remark: str) -> Entry:
    entries.weigh(entry.id, Evidence(supports, Source(), time.time(), remark))
    return entries.get(entry.id)


def _current(entry: Entry) -> Entry:
    entry = entries.get(entry.id)
    if entry.superseded_by:
        raise BadInput(f"{entry.id} was superseded", f"name {entries.latest(entry).id}, which took its place")
    return entry


@dataclass(frozen=True)
class Imported:
    changes: tuple[tuple[Outcome, Entry], ...]
    unread_lines: tuple[int, ...]
    absent: int  # active entries that the file lacks; they stay


class _Rehearsed(Exception):
    """Undoes the transaction."""


def import_markdown(scope: Scope, text: str, name: str, *, dry_run: bool = False) -> Imported:
    """Apply an edited Markdown file: all of it, or nothing."""
    document = markdown.read(text)
    if document.prose and not document.items:
        message = f"{name}, line {document.prose[0]}: there is text, but no list item"
        raise BadInput(message, 'begin each entry with "- ", as `helmctl memory export` does')
    _check(document.items, name)
    with contextlib.suppress(_Rehearsed), transaction():
        changes = tuple(change for item in document.items if (change := _apply(scope, item)))
        named = {entries.latest(entries.get(entry.id)).id for _, entry in changes}
        imported = Imported(changes, document.prose, sum(each.id not in named for each in entries.own(scope)))
        if dry_run:
            raise _Rehearsed
    return imported


def _check(items: tuple[Item, ...], name: str) -> None:
    errors = []
    first: dict[str, Item] = {}
    for item in items:
        try:
            checked(item.text)
            if item.id and (other := first.setdefault(item.id, item)).text != item.text:
                message = f"the id {item.id} is on line {other.line} too, with another text"
                raise BadInput(message, "remove the comment from the one that is new")
        except BadInput as error:
            errors.append(BadInput(f"{name}, line {item.line}: {error.message}", error.next_step))
    if errors:
        raise BadInputs(errors[:50])


def _apply(scope: Scope, item: Item) -> tuple[Outcome, Entry] | None:
    author = Author.MODEL if item.unconfirmed else Author.PERSON
    note = Note(item.text, Source(author), shortened(item.question))
    named = entries.among([item.id]).get(item.id) if item.id else None
    named = named if named and named.scope == scope.name else None
    known = named or entries.twin(scope, note) or entries.superseded_twin(scope, note)
    if item.retired:
        if known is None:
            return None
        return ("retired", retire(known)) if known.state is State.ACTIVE else ("unchanged", known)
    if known is None:
        return "added", _store(scope, item, note, None)
    if (named and named.text != item.text) or (item.kind and item.kind is not known.kind):
        return _edit(scope, item, note, entries.latest(known))
    # An old export must not undo what has been done since.
    if known.state is State.ACTIVE and not known.confirmed and not item.unconfirmed:
        return "accepted", accept(scope, known)
    return "unchanged", known


def _edit(scope: Scope, item: Item, note: Note, current: Entry) -> tuple[Outcome, Entry]:
    if current.text == item.text and item.kind in (None, current.kind):
        return "unchanged", current  # this very edit was imported before
    return "changed", _store(scope, item, note, current)


def _store(scope: Scope, item: Item, note: Note, old: Entry | None) -> Entry:
    if not item.unconfirmed:
        return add(scope, note, item.kind, old)
    kind = item.kind or (old.kind if old else likely_kind(note.text))
    entry_id = entries.create(scope.name, kind, note, files_named(note.text, scope.files))
    entries.weigh(entry_id, Evidence(True, note.source, time.time(), "imported as unconfirmed"))
    if old:
        entries.supersede(old.id, entry_id)
    return entries.get(entry_id)
