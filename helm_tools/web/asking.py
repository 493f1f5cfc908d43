"""What a stopped run asks of the person, and which actions would be taken."""

import hashlib
from contextlib import suppress

from helm_tools.run import storage
from helm_tools.run.record import Run
from helm_tools.run.registry import Status
from helm_tools.run.state import ACTIVE, ENDED, State
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Answer, row_of
from helm_tools.web import files, prose
from helm_tools.web.call import Json


def record_of(status: Status) -> Run | None:
    """A run that is mirrored from the fleet, or whose record is damaged, still has its status to show."""
    with suppress(HelmError):
        return storage.load(status["id"])
    return None


def code_of(status: Status) -> str:
    return str((status["escalation"] or {}).get("code", ""))


def plan_of(run_id: str) -> files.Content | None:
    """The copy that `approve` would take: the one that was edited last."""
    copies = filter(
        None, (files.read(run_id, f"{place}/plan.md") for place in ("artifacts", "worktree/.helm"))
    )
    return max(copies, key=lambda copy: copy.changed_ns, default=None)


def ask(status: Status, run: Run | None) -> Json | None:
    """`seen` comes back with the reply, so that it cannot land on a later question or another plan."""
    if not status["escalation"]:
        return None
    takes = row_of(code_of(status)).answer
    plan = plan_of(status["id"]) if Answer.PLAN_APPROVAL in takes else None
    evidence = plan.text if plan else run.hold.escalation.evidence if run and run.hold.escalation else ""
    shown = f"{code_of(status)}\n{status['escalation']['message']}\n{evidence}"
    return {
        "seen": hashlib.sha256(shown.encode(errors="replace")).hexdigest()[:16],
        "text": evidence,
        "tree": prose.tree(evidence) if takes & (Answer.PLAN_APPROVAL | Answer.TO_AN_AGENT) else None,
        "editable": plan is not None and not plan.cut,
    }


def actions(status: Status) -> list[str]:
    """The buttons to show. The functions behind them make the real decision."""
    state, code = status["state"], code_of(status)
    if state in ENDED:
        return []
    stopped = state in (State.ESCALATED, State.PAUSED, State.INTERRUPTED)
    codes = {code, *(blocker["code"] for blocker in status["blockers"])}
    offered = {
        "approve_plan": Answer.PLAN_APPROVAL in row_of(code).answer,
        "approve": status["stage"] == Stage.MERGE
        and any(Answer.APPROVAL in row_of(each).answer for each in codes),
        "resume": stopped,
        "revise": bool(status["verdict"]) and state not in ACTIVE,
        "pause": state in ACTIVE,
        "chat": True,
        "cancel": True,
    }
    return [name for name, fits in offered.items() if fits]
