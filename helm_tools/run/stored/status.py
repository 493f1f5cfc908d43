"""A run's status: the public view of its record. `schemas/status.schema.json` describes it."""

from pathlib import Path

import msgspec

from helm_tools.run.core.record import Escalation, Run
from helm_tools.run.core.state import SUPERVISED, State
from helm_tools.run.stored.folders import Folders
from helm_tools.run.stored.registry import Status
from helm_tools.shared.times import iso

TITLE_LENGTH = 200


def status(run: Run, now: float) -> Status:
    folders = Folders.of(run.id)
    return {
        "id": run.id,
        "state": run.state.value,
        "stage": run.stage.value,
        "branch": run.packet.branch_name,
        "worktree": str(folders.worktree),
        "artifacts_dir": str(folders.artifacts),
        "head": run.head or None,
        "pr_url": run.pull.url if run.pull else None,
        "merged_commit": run.merged_commit,
        "proof": msgspec.to_builtins(run.proof),
        "blockers": msgspec.to_builtins(run.blockers),
        "escalation": _escalation(run.escalation, folders.artifacts) if run.escalation else None,
        "next_action": next_action(run),
        "cost_usd": round(run.cost_usd, 6),
        "wake_at": iso(run.wake_at) if run.wake_at else None,
        "supervisor_pid": run.supervisor_pid if run.state in SUPERVISED else None,
        "task": title(run),
        "project": run.project,
        "target": run.packet.pr_target,
        "source": run.source or None,
        "after": list(run.packet.after),
        "merge": run.packet.merge,
        "unproved": run.packet.untested,
        "verdict": {"verdict": run.verdict.verdict, "commit": run.verdict.commit} if run.verdict else None,
        "repairs": run.repairs,
        "payer": run.environment.payer,
        "budget": {"usd": run.limits.usd, "minutes": run.limits.minutes},
        "cost_estimated": run.cost_estimated,
        "minutes": round(run.seconds / 60, 2),
        "created_at": iso(run.created_at),
        "updated_at": iso(now),
    }


def title(run: Run) -> str:
    return run.packet.task.strip().partition("\n")[0][:TITLE_LENGTH]


def _escalation(escalation: Escalation, artifacts: Path) -> dict[str, object]:
    return {
        "code": escalation.code,
        "message": escalation.message,
        "report": str(artifacts / "escalation.md"),
        "options": list(escalation.options),
    }


def next_action(run: Run) -> str:
    if run.state is State.ESCALATED and run.escalation:
        return resuming_command(run, run.escalation)
    if run.state is State.PAUSED:
        return f"helmctl resume {run.id}"
    if run.state in (State.READY, State.QUEUED, State.WAITING) and run.blockers:
        return run.blockers[0].next_step
    return "nothing"


def resuming_command(run: Run, escalation: Escalation) -> str:
    resume = f"helmctl resume {run.id}"
    if escalation.code == "plan":
        return f"helmctl approve {run.id}"
    if escalation.code == "question":
        return f'{resume} --answer "your answer"'
    if not escalation.next_step:
        return f'{resume} [--answer "what to do differently"]'
    if run.id in escalation.next_step:
        return escalation.next_step
    return f"{escalation.next_step.removesuffix(', then resume')}; then {resume}"
