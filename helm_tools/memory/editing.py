"""What a person can do to memory. The caller has made sure that it is a person who asks."""

import time
from dataclasses import replace

from helm_tools.memory import entries
from helm_tools.memory.model import Entry, Evidence, Kind, Note, Source, State
from helm_tools.memory.scope import Scope
from helm_tools.memory.text import checked, files_named, likely_kind, shortened
from helm_tools.shared.errors import BadInput
from helm_tools.store.db import transaction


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
        # The fingerprint is blind to case, which may be the very thing that is being mended.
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
        entries.set_files(entry.id, files)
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
