"""The JSON routes, and who may call each. docs/board.md describes them."""

from collections.abc import Callable
from dataclasses import dataclass

from helm_tools.store import runs
from helm_tools.web import actions, changes, detail, files, lanes, memory, reports
from helm_tools.web.access import Role
from helm_tools.web.call import Call


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    answer: Callable[[Call], object]
    needs: Role


def _shared(path: str, answer: Callable[[Call], object]) -> Route:
    return Route("GET", path, answer, Role.READER)


def _private(path: str, answer: Callable[[Call], object]) -> Route:
    """The person's own sessions hold much more than Helm's runs."""
    return Route("GET", path, answer, Role.OWNER)


def _action(path: str, answer: Callable[[Call], object]) -> Route:
    return Route("POST", path, answer, Role.OWNER)


ROUTES = (
    _shared("/api/board", lanes.board),
    _shared("/api/projects", lambda _: runs.projects()),
    _shared("/api/runs", lanes.statuses),
    _shared("/api/runs/{run}", detail.status),
    _shared("/api/runs/{run}/detail", detail.detail),
    _shared("/api/runs/{run}/diff", changes.diff),
    _shared("/api/runs/{run}/files/{name:path}", files.file),
    _shared("/api/epics", reports.epics),
    _shared("/api/schedules", reports.schedules),
    _shared("/api/memory", memory.memory),
    _shared("/api/usage", reports.usage),
    _shared("/api/accounts", reports.accounts),
    _shared("/api/audit", reports.audit),
    _private("/api/search", reports.search),
    _private("/api/sessions", reports.sessions),
    _private("/api/transcript", reports.transcript),
    _action("/api/drafts", actions.draft),
    _action("/api/runs", actions.start),
    _action("/api/runs/{run}/resume", actions.resume),
    _action("/api/runs/{run}/approve", actions.approve),
    _action("/api/runs/{run}/approve-plan", actions.approve_plan),
    _action("/api/runs/{run}/revise", actions.revise),
    _action("/api/runs/{run}/chat", actions.chat),
    _action("/api/runs/{run}/pause", actions.pause),
    _action("/api/runs/{run}/cancel", actions.cancel),
    _action("/api/schedules/{schedule}/pause", actions.pause_schedule),
    _action("/api/schedules/{schedule}/resume", actions.resume_schedule),
    _action("/api/memory", memory.add),
    _action("/api/memory/drain", memory.drain),
    _action("/api/memory/{entry}/accept", memory.accept),
    _action("/api/memory/{entry}/retire", memory.retire),
)
