"""A project's memory and its inbox, and the ways to tend them."""

import os
from pathlib import Path

from helm_tools.memory import editing, entries, inbox, views
from helm_tools.memory.entries import drifted
from helm_tools.memory.model import USER, Entry, Note, Source
from helm_tools.memory.scope import Scope
from helm_tools.shared.data import Json
from helm_tools.shared.errors import BadInput
from helm_tools.store import runs
from helm_tools.store.db import query
from helm_tools.web.access import Role, check_role
from helm_tools.web.call import Body, Call


class _Note(Body, frozen=True):
    text: str


def _scope(call: Call) -> Scope:
    """Members see only the projects that the board lists."""
    if not call.text("project"):
        return Scope()
    known = _projects()
    project = call.text("project") if call.text("project") in known else str(call.project())
    if project in known and not (Path(project) / ".git").exists() and not (Path(project) / "HEAD").exists():
        return Scope(gone=project)
    if call.role is not Role.OWNER and project not in known:
        raise BadInput("the board knows no such project", "choose one from its list", code="no_project")
    return Scope.resolve(Path(project))


def _check_may_change(call: Call, scope: str) -> None:
    if scope == USER:
        check_role(call.role, Role.OWNER, "the memory of all projects")


def _entry(call: Call, scope: Scope) -> Entry:
    entry = entries.find(scope, call.path["entry"])
    _check_may_change(call, entry.scope)
    return entry


def _projects() -> list[str]:
    remembered = query("SELECT DISTINCT scope FROM memory WHERE scope != ?", [USER])
    return sorted({*runs.projects(), *(row[0] for row in remembered)})


def memory(call: Call) -> Json:
    """The person's own entries hold for all their projects, and are not for teammates."""
    scope, own = _scope(call), call.role is Role.OWNER
    doubts = {each.entry.id: each.reasons for each in drifted(scope)}
    found = [entry for entry in entries.visible(scope, past=True) if own or entry.scope]
    return {
        "projects": sorted(_projects(), key=lambda each: not os.path.isdir(each)),
        "gone": bool(scope.gone),
        "entries": [views.entry_json(entry) | {"doubts": doubts.get(entry.id, ())} for entry in found],
        "inbox": [views.lesson_json(lesson) for lesson in inbox.waiting(scope).values()],
    }


def add(call: Call) -> Json:
    scope = _scope(call)
    _check_may_change(call, scope.name)
    return views.entry_json(editing.add(scope, Note(call.body(_Note).text, Source(name=call.member))))


def drain(call: Call) -> list[Json]:
    return views.filed_json(inbox.drain(_scope(call)))


def accept(call: Call) -> Json:
    scope = _scope(call)
    return views.entry_json(editing.accept(scope, _entry(call, scope)))


def retire(call: Call) -> Json:
    return views.entry_json(editing.retire(_entry(call, _scope(call))))
