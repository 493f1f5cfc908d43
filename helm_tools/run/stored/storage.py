"""Keeps runs in the store. `apply` is the only way that a run of this store changes."""

import contextlib
import json
import re
import time
from dataclasses import replace

import msgspec

from helm_tools.run.core.events import Event
from helm_tools.run.core.machine import advance
from helm_tools.run.core.record import Run
from helm_tools.run.core.state import ENDED, NEEDS_PERSON, State
from helm_tools.run.stored import artifacts, escalation, news, registry
from helm_tools.run.stored.status import status
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact
from helm_tools.store import events, facts
from helm_tools.store.db import query, store_file, transaction


def load(run_id: str) -> Run:
    record = query("SELECT record FROM runs WHERE id = ?", [run_id])[0]["record"]
    try:
        return msgspec.convert(json.loads(record), Run)
    except ValueError as error:
        message = f"the record of {run_id} in {store_file()} is damaged: {error}"
        raise HelmError(message, "its branch, worktree and artifacts are untouched", code="store") from error


def create(run: Run) -> None:
    with transaction():
        _write("INSERT", run)
        events.append(run.id, "created", f"created; paid for by {run.environment.payer}")


def put(run: Run, shown: registry.Status | None = None) -> None:
    """Keep a copy of a record that the fleet owns, with the status to show for it."""
    _write("INSERT OR REPLACE", run, shown)


def _write(verb: str, run: Run, shown: registry.Status | None = None) -> None:
    columns = "id, project, branch, created_at, state, updated_at, status, record"
    row = [run.id, run.project, run.packet.branch_name, run.created_at, *_columns(run, shown)]
    query(f"{verb} INTO runs ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def apply(run_id: str, event: Event) -> Run:
    with transaction():
        before = load(run_id)
        after, _ = advance(before, event)
        if after == before:
            return after
        after = _without_secrets(after, before)
        if event.line:
            kind = re.sub("(?<=.)(?=[A-Z])", "_", type(event).__name__).lower()
            events.append(run_id, kind, event.line, {"stage": before.stage, "state": after.state})
        if after.state is not before.state and after.state in (*NEEDS_PERSON, *ENDED):
            _break_news(after)
            facts.put(registry.UNTIDY, run_id, True)
        columns = _columns(after)
        sql = "UPDATE runs SET state = ?, updated_at = ?, status = ?, record = ? WHERE id = ?"
        query(sql, [*columns, run_id])
        with contextlib.suppress(OSError):  # only a view, and the worktree may be going away
            artifacts.save(run_id, "status.json", json.dumps(json.loads(columns[2]), indent=2) + "\n")
    return after


def _without_secrets(run: Run, before: Run) -> Run:
    """Text from models, suites and servers ends up in these fields."""
    if run.failure != before.failure:
        run = replace(run, failure=redact(run.failure))
    if (stop := run.escalation) and stop != before.escalation:
        clean = replace(stop, message=redact(stop.message), evidence=redact(stop.evidence))
        run = replace(run, escalation=clean)
    if run.blockers != before.blockers:
        run = replace(
            run, blockers=tuple(replace(each, message=redact(each.message)) for each in run.blockers)
        )
    return run


def _columns(run: Run, shown: registry.Status | None = None) -> tuple[str, float, str, str]:
    """`json` writes what msgspec cannot: a file name or a variable that is not UTF-8."""
    now = time.time()
    shown = shown or status(run, now)
    return shown["state"], now, redact(json.dumps(shown)), json.dumps(msgspec.to_builtins(run))


def _break_news(run: Run) -> None:
    if run.state is State.ESCALATED and run.escalation:
        events.append(run.id, "escalated", f"escalated: {run.escalation.message}", {"stage": run.stage})
        with contextlib.suppress(OSError):  # on a full disk the status still holds the message
            artifacts.save(run.id, "escalation.md", escalation.report(run, run.escalation))
    if run.state is not State.PAUSED:
        events.append(run.id, news.KIND, escalation.headline(run), {"state": run.state})
