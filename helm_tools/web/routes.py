"""The JSON routes, and who may call each. docs/board.md describes them.

Those answered here give what a reporting command gives with `--json`.
"""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from helm_tools.harness.accounts import AccountReport, account_reports
from helm_tools.history import audit as chain
from helm_tools.history import search as searching
from helm_tools.history import sessions as transcripts
from helm_tools.history import usage as spending
from helm_tools.intake.schedules.view import ScheduleView, all_schedules
from helm_tools.policy.load import load_policy
from helm_tools.run import registry
from helm_tools.shared.errors import BadInput
from helm_tools.shared.times import parse_since
from helm_tools.store import runs
from helm_tools.web import actions, detail, diffs, files, lanes, memory, plans
from helm_tools.web.access import Role
from helm_tools.web.call import Call

MOST = 30
MOST_DAYS = 366


def schedules(_: Call) -> list[ScheduleView]:
    return all_schedules()


def usage(call: Call) -> dict[str, object]:
    """Days are this machine's, as for `limits.daily_usd`, so a browser elsewhere cannot name them itself."""
    if (count := call.number("days", 0)) > MOST_DAYS:
        raise BadInput(f"days: {count} is too many", f"give at most {MOST_DAYS}")
    days = [str(date.today() - timedelta(days=back)) for back in reversed(range(count))]
    since = parse_since(days[0]) if days else call.since("30d")
    spent = spending.usage(("day", "project", "stage", "model"), project=call.project(), since=since)
    return vars(spent) | {"days": days, "utc_offset_minutes": time.localtime().tm_gmtoff // 60}


def accounts(_: Call) -> list[AccountReport]:
    return account_reports(load_policy(), os.environ)


def audit(call: Call) -> chain.Audit:
    return chain.verify([chain.parse_head(call.text("head"))] if call.text("head") else [])


def search(call: Call) -> searching.Results:
    query = searching.Query(
        _phrases(call.text("q")), call.project(), None, call.since(), call.number("limit", MOST)
    )
    return searching.search(query)


def _phrases(text: str) -> list[str]:
    """Double quotes make a phrase. An apostrophe is a part of a word."""
    return [phrase or word for phrase, word in re.findall(r'"([^"]+)"|([^\s"]+)', text)]


def sessions(call: Call) -> transcripts.Sessions:
    run = registry.find(call.text("run")) if call.text("run") else None
    return transcripts.list_sessions(project=call.project(), run=run, limit=call.number("limit", MOST))


def transcript(call: Call) -> transcripts.Window:
    start = max(1, call.number("from", 1))
    return transcripts.read_window(call.text("session"), start=start, limit=call.number("limit", MOST))


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    answer: Callable[[Call], object]
    needs: Role = Role.OWNER  # the least role that may call it


def _shared(path: str, answer: Callable[[Call], object]) -> Route:
    return Route("GET", path, answer, Role.READER)


def _private(path: str, answer: Callable[[Call], object]) -> Route:
    """The person's own sessions hold much more than Helm's runs."""
    return Route("GET", path, answer, Role.OWNER)


def _action(path: str, answer: Callable[[Call], object], needs: Role = Role.OWNER) -> Route:
    return Route("POST", path, answer, needs)


ROUTES = (
    _shared("/api/board", lanes.board),
    _shared("/api/projects", lambda _: runs.projects()),
    _shared("/api/runs", lanes.statuses),
    _shared("/api/runs/{run}", detail.status),
    _shared("/api/runs/{run}/detail", detail.detail),
    _shared("/api/runs/{run}/diff", diffs.diff),
    _shared("/api/runs/{run}/files/{name:path}", files.file),
    _shared("/api/epics", plans.epics),
    _shared("/api/schedules", schedules),
    _shared("/api/memory", memory.memory),
    _shared("/api/usage", usage),
    _shared("/api/accounts", accounts),
    _shared("/api/audit", audit),
    _private("/api/search", search),
    _private("/api/sessions", sessions),
    _private("/api/transcript", transcript),
    _action("/api/drafts", actions.draft, Role.STEERER),
    _action("/api/runs", actions.start, Role.STEERER),
    _action("/api/runs/{run}/resume", actions.resume, Role.STEERER),
    _action("/api/runs/{run}/approve", actions.approve, Role.APPROVER),
    _action("/api/runs/{run}/approve-plan", actions.approve_plan, Role.APPROVER),
    _action("/api/runs/{run}/revise", actions.revise, Role.STEERER),
    _action("/api/runs/{run}/chat", actions.chat, Role.STEERER),
    _action("/api/runs/{run}/note", actions.note, Role.STEERER),
    _action("/api/runs/{run}/lift", actions.lift, Role.APPROVER),
    _action("/api/runs/{run}/revert", actions.revert, Role.APPROVER),
    _action("/api/runs/{run}/pause", actions.pause, Role.STEERER),
    _action("/api/runs/{run}/cancel", actions.cancel, Role.STEERER),
    _action("/api/schedules/{schedule}/pause", actions.pause_schedule, Role.STEERER),
    _action("/api/schedules/{schedule}/resume", actions.resume_schedule, Role.STEERER),
    _action("/api/memory", memory.add, Role.APPROVER),
    _action("/api/memory/drain", memory.drain, Role.APPROVER),
    _action("/api/memory/{entry}/accept", memory.accept, Role.APPROVER),
    _action("/api/memory/{entry}/retire", memory.retire, Role.APPROVER),
)
