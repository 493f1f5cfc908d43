"""Applies an edited Markdown file to memory: all of it, or nothing."""

import contextlib
import time
from dataclasses import dataclass
from typing import Literal

from helm_tools.memory import editing, entries, markdown
from helm_tools.memory.markdown import Item
from helm_tools.memory.model import Author, Entry, Evidence, Note, Source, State
from helm_tools.memory.scope import Scope
from helm_tools.memory.text import checked, files_named, likely_kind, shortened
from helm_tools.shared.errors import BadInput, BadInputs
from helm_tools.store.db import transaction

Outcome = Literal["added", "changed", "accepted", "retired", "unchanged"]


@dataclass(frozen=True)
class Imported:
    changes: tuple[tuple[Outcome, Entry], ...]
    unread_lines: tuple[int, ...]
    absent: int  # active entries that the file lacks; they stay


class _Rehearsed(Exception):
    """Undoes the transaction."""


def import_markdown(scope: Scope, text: str, name: str, *, dry_run: bool = False) -> Imported:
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
        return ("retired", editing.retire(known)) if known.state is State.ACTIVE else ("unchanged", known)
    if known is None:
        return "added", _store(scope, item, note, None)
    if (named and named.text != item.text) or (item.kind and item.kind is not known.kind):
        return _edit(scope, item, note, entries.latest(known))
    # An old export must not undo what has been done since.
    if known.state is State.ACTIVE and not known.confirmed and not item.unconfirmed:
        return "accepted", editing.accept(scope, known)
    return "unchanged", known


def _edit(scope: Scope, item: Item, note: Note, current: Entry) -> tuple[Outcome, Entry]:
    if current.text == item.text and item.kind in (None, current.kind):
        return "unchanged", current  # this very edit was imported before
    return "changed", _store(scope, item, note, current)


def _store(scope: Scope, item: Item, note: Note, old: Entry | None) -> Entry:
    if not item.unconfirmed:
        return editing.add(scope, note, item.kind, old)
    kind = item.kind or (old.kind if old else likely_kind(note.text))
    entry_id = entries.create(scope.name, kind, note, files_named(note.text, scope.files))
    entries.weigh(entry_id, Evidence(True, note.source, time.time(), "imported as unconfirmed"))
    if old:
        entries.supersede(old.id, entry_id)
    return entries.get(entry_id)
