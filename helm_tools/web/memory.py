"""A project's memory and its inbox, and the ways to tend them."""

from pathlib import Path

from helm_tools.memory import editing, entries, inbox, views
from helm_tools.memory.entries import drifted
from helm_tools.memory.model import USER, Note
from helm_tools.memory.scope import Scope
from helm_tools.shared.errors import BadInput
from helm_tools.store import runs
from helm_tools.store.db import query
from helm_tools.web.access import Role
from helm_tools.web.call import Body, Call, Json


class _Note(Body, frozen=True):
    text: str


def _scope(call: Call) -> Scope:
    project = call.project()
    return Scope.resolve(Path(project)) if project else Scope()


def _projects() -> list[str]:
    remembered = query("SELECT DISTINCT scope FROM memory WHERE scope != ?", [USER])
    return sorted({*runs.projects(), *(row[0] for row in remembered)})


def memory(call: Call) -> Json:
    """The person's own entries hold for all their projects, and are not for teammates."""
    projects, own = _projects(), call.role is Role.OWNER
    if not own and call.project() not in (None, *projects):
        raise BadInput("the board knows no such project", "choose one from its list", code="no_project")
    scope = _scope(call)
    doubts = {each.entry.id: each.reasons for each in drifted(scope)}
    found = [entry for entry in entries.visible(scope, past=True) if own or entry.scope]
    return {
        "projects": projects,
        "entries": [views.entry_json(entry) | {"doubts": doubts.get(entry.id, ())} for entry in found],
        "inbox": [views.lesson_json(lesson) for lesson in inbox.waiting(scope).values()],
    }


def add(call: Call) -> Json:
    return views.entry_json(editing.add(_scope(call), Note(call.body(_Note).text)))


def drain(call: Call) -> list[Json]:
    return views.filed_json(inbox.drain(_scope(call)))


def accept(call: Call) -> Json:
    scope = _scope(call)
    return views.entry_json(editing.accept(scope, entries.find(scope, call.path["entry"])))


def retire(call: Call) -> Json:
    return views.entry_json(editing.retire(entries.find(_scope(call), call.path["entry"])))
