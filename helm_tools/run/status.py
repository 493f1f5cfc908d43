"""A run's status: the public view of its record. `schemas/status.schema.json` describes it."""

import json
from pathlib import Path
from typing import Any

import msgspec

from helm_tools.packet.model import Packet
from helm_tools.run import fleet_copies
from helm_tools.run.commands import next_action
from helm_tools.run.folders import Folders
from helm_tools.run.record import Escalation, Run, from_stored
from helm_tools.run.reports import caveats_of
from helm_tools.run.state import SUPERVISED
from helm_tools.shared.secrets import redact, redacted
from helm_tools.shared.stops import Stop
from helm_tools.shared.times import iso
from helm_tools.store import runs
from helm_tools.store.db import store_file, transaction

TITLE_LENGTH = 200


def status(run: Run, now: float) -> dict[str, Any]:
    folders = Folders.of(run.id)
    return {
        "id": run.id,
        "state": run.state.value,
        "stage": run.stage.value,
        "branch": run.packet.branch_name,
        "worktree": str(folders.worktree),
        "artifacts_dir": str(folders.artifacts),
        "head": run.head or None,
        "pr_url": run.published.pull.url if run.published.pull else None,
        "merged_commit": run.merged_commit,
        "proof": msgspec.to_builtins(run.last_proof),
        "blockers": msgspec.to_builtins(run.hold.blockers),
        "escalation": _escalation(run.hold.escalation, folders.artifacts) if run.hold.escalation else None,
        "next_action": next_action(run),
        "cost_usd": max(0.0, round(run.spent.cost_usd, 6)),
        "wake_at": iso(run.hold.wake_at) if run.hold.wake_at else None,
        "supervisor_pid": run.supervisor_pid if run.state in SUPERVISED else None,
        "task": title(run),
        "project": run.project,
        "target": run.packet.pr_target,
        "source": run.source or None,
        "after": list(run.packet.after),
        "below": list(run.stack.below),
        "merge": "ask" if run.steered_by else run.packet.merge,
        "unproved": run.packet.untested,
        "verdict": {"verdict": run.last_verdict.verdict, "commit": run.last_verdict.commit}
        if run.last_verdict
        else None,
        "caveats": msgspec.to_builtins(caveats_of(run)),
        "approved_by": run.approved_by,
        "answered_by": list(run.answered_by),
        "repairs": run.repairs,
        "payer": run.environment.payer,
        "budget": {"usd": run.limits.usd, "minutes": run.limits.minutes},
        "cost_estimated": run.spent.cost_estimated,
        "minutes": round(run.spent.seconds / 60, 2),
        "created_at": iso(run.created_at),
        "updated_at": iso(now),
    }


def rebuilt(run_id: str) -> dict[str, Any]:
    """Replace a damaged status with one made from the record."""
    with transaction():
        row, record = runs.get(run_id), runs.stored(run_id, "record")
        assert row
        try:
            run = from_stored(json.loads(record))
        except (ValueError, TypeError, AttributeError):
            return _of_lost_record(row)
        shown = status(run, row.updated_at) | {"state": row.state}
        if run.fleet and not fleet_copies.on_worker():  # the next sync brings the rest
            shown["fleet"] = {"worker": None, "labels": [], "origin": ""}
        runs.update(row, text := json.dumps(redacted(shown)), record)
    return dict(json.loads(text))


def _of_lost_record(row: runs.Row) -> dict[str, Any]:
    """What the other columns still tell. It is never stored."""
    packet = Packet("(its record is damaged)", row.project, (), (), row.branch, "", "")
    run = Run(id=row.id, project=row.project, created_at=row.created_at, packet=packet)
    message = f"its record in {store_file()} is damaged; its branch, worktree and artifacts are untouched"
    blocker = {"code": Stop.STORE.value, "message": message, "next_step": "helmctl doctor"}
    known = {"state": row.state, "blockers": [blocker], "next_action": "helmctl doctor"}
    return status(run, row.updated_at) | known


def title(run: Run) -> str:
    """Redacted first, as a secret that is cut short is no longer recognised."""
    return redact(run.packet.task.strip().partition("\n")[0])[:TITLE_LENGTH]


def _escalation(escalation: Escalation, artifacts: Path) -> dict[str, object]:
    return {
        "code": escalation.code,
        "message": escalation.message,
        "report": str(artifacts / "escalation.md"),
        "options": list(escalation.options),
    }
