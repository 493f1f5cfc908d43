"""The routes that give what a reporting command gives with `--json`."""

import os
import re

from helm_tools.harness.claude.headroom import AccountReport, account_reports
from helm_tools.history import audit as chain
from helm_tools.history import search as searching
from helm_tools.history import sessions as transcripts
from helm_tools.history import usage as spending
from helm_tools.intake.epics.view import EpicView, all_epics
from helm_tools.intake.schedules.view import ScheduleView, all_schedules
from helm_tools.policy.load import load_policy
from helm_tools.run import registry
from helm_tools.web.call import Call

MOST = 30


def epics(_: Call) -> list[EpicView]:
    return all_epics()


def schedules(_: Call) -> list[ScheduleView]:
    return all_schedules()


def usage(call: Call) -> spending.Usage:
    return spending.usage(
        ("day", "project", "stage", "model"), project=call.project(), since=call.since("30d")
    )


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
