"""Keeps runs in the store. `apply` is the only way that a run of this store changes."""

import contextlib
import json
import re
import time
from dataclasses import replace

from helm_tools.run import artifacts, news, registry
from helm_tools.run.events import Event
from helm_tools.run.machine import advance
from helm_tools.run.record import Run, from_stored, to_stored
from helm_tools.run.status import status
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact, redacted
from helm_tools.shared.stops import Stop
from helm_tools.store import events, facts, runs
from helm_tools.store.db import store_file, transaction


def load(run_id: str) -> Run:
    record = runs.stored(run_id, "record")
    try:
        return from_stored(json.loads(record))
    except (ValueError, TypeError, AttributeError) as error:
        message = f"the record of {run_id} in {store_file()} is damaged: {error}"
        raise HelmError(
            message, "its branch, worktree and artifacts are untouched", code=Stop.STORE
        ) from error


def create(run: Run) -> None:
    with transaction():
        runs.insert(*_columns(run))
        by = f" by {run.started_by}" if run.started_by else ""
        events.append(run.id, "created", f"created{by}; paid for by {run.environment.payer}")


def put(run: Run, shown: registry.Status | None = None) -> None:
    """Keep a copy of a record that the fleet owns, with the status to show for it."""
    runs.insert(*_columns(run, shown), replace=True)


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
        if told := news.announcement(before, after):
            for kind, line, data in told.lines:
                events.append(run_id, kind, line, data)
            with contextlib.suppress(OSError):  # on a full disk the status still holds the message
                for name, text in told.files.items():
                    artifacts.save(run_id, name, text)
            facts.put(registry.UNTIDY, run_id, True)
        if after.merged_commit and not before.merged_commit:
            facts.put(registry.WATCHED, run_id, {"at": time.time()})
        row, shown, record = _columns(after)
        runs.update(row, shown, record)
        with contextlib.suppress(OSError):  # only a view, and the worktree may be going away
            artifacts.save(run_id, "status.json", json.dumps(json.loads(shown), indent=2) + "\n")
    return after


def _without_secrets(run: Run, before: Run) -> Run:
    """Text from models, suites and servers ends up in these fields."""
    if run.progress.failure != before.progress.failure:
        run = replace(run, progress=replace(run.progress, failure=redact(run.progress.failure)))
    if run.hold == before.hold:
        return run
    stop = run.hold.escalation
    clean = stop and replace(stop, message=redact(stop.message), evidence=redact(stop.evidence))
    blockers = tuple(replace(each, message=redact(each.message)) for each in run.hold.blockers)
    return replace(run, hold=replace(run.hold, escalation=clean, blockers=blockers))


def _columns(run: Run, shown: registry.Status | None = None) -> tuple[runs.Row, str, str]:
    """`json` writes what msgspec cannot: a file name or a variable that is not UTF-8."""
    now = time.time()
    shown = shown or status(run, now)
    row = runs.Row(run.id, run.project, run.packet.branch_name, shown["state"], run.created_at, now)
    return row, json.dumps(redacted(shown)), json.dumps(to_stored(run))
