"""All that a run's page shows, less its diff and its files' contents: what it asks, and which buttons."""

import hashlib
import os
from contextlib import suppress
from typing import Any

from helm_tools.chat import room
from helm_tools.chat.views import message_json
from helm_tools.review.model import Pin
from helm_tools.run import commands, registry, storage
from helm_tools.run.approval import approval_of
from helm_tools.run.machine import AFTER_CODE
from helm_tools.run.record import Run
from helm_tools.run.registry import Status
from helm_tools.run.state import ACTIVE, ENDED, State
from helm_tools.shared.data import Json
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_dir
from helm_tools.shared.secrets import redact
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Answer, row_of
from helm_tools.shared.times import iso
from helm_tools.store import events, runs
from helm_tools.store.db import query
from helm_tools.web import files, prose, questions, timeline
from helm_tools.web.access import Role
from helm_tools.web.call import Call

RECENT = 300
LONGEST_TASK = 20_000
NOTE = "note"  # the kind of event that holds what a person says to people, and to no agent
_UNSHOWN = ("news", "notified", "chat_delivered")


def status(call: Call) -> Status:
    return registry.status_of(call.run_id)


def detail(call: Call) -> Json:
    found = status(call)
    run_id, run = found["id"], record_of(found)
    undoing = _revert_of(found)
    offered = [] if undoing else actions(found, run)
    return {
        "status": found,
        "packet": _packet(run) if run else None,
        "ask": ask(found, run),
        "approval": approval_of(run) if run else None,
        "actions": [name for name in offered if call.role >= least_role(name)],
        "withheld": [name for name in offered if call.role < least_role(name)],
        "earlier_tasks": earlier_tasks(found),
        "stages": timeline.stages(found),
        "receipts": [_receipt(run_id, each) for each in (found["proof"] or {}).get("receipts", [])],
        "verdict": run.last_verdict if run else None,
        "reviews": [_event(event) for event in events.read(run_id, kinds=["reviewed"])],
        "pins": [_pin(run, pin) for pin in run.pins] if run else [],
        "reverts": run.reverts.run if run and run.reverts else None,
        "reverted_by": undoing,
        "notes": [{**_event(event), **event.data} for event in events.read(run_id, kinds=[NOTE])],
        "files": files.listed(run_id),
        "chat": _chat(run_id),
        **_activity(run_id, call.number("events", RECENT), call.number("from", 0)),
    }


def earlier_tasks(status: Status) -> dict[str, str]:
    """By id, for the runs that this one comes after or is stacked on. A person knows a run by its task."""
    others = filter(runs.get, (*status.get("after", ()), *status.get("below", ())))
    return {other: registry.status_of(other)["task"] for other in others}


def _revert_of(status: Status) -> Json | None:
    row = runs.get(status["id"]) if status["state"] == State.MERGED else None
    undoing = runs.reverts_of(row) if row else []
    return {"id": undoing[0].id, "state": undoing[0].state} if undoing else None


def _packet(run: Run) -> Json:
    """Not its variables, which may be secret."""
    packet = run.packet
    return {
        "task": prose.tree(redact(packet.task)[:LONGEST_TASK].strip().partition("\n")[2]),
        "success_criteria": list(map(redact, packet.success_criteria)),
        "constraints": list(map(redact, packet.constraints)),
        "instructions": list(map(redact, run.instructions)),
    }


def _pin(run: Run, pin: Pin) -> Json:
    is_open = pin in run.open_pins
    return {
        "path": pin.path,
        "state": "lifted" if pin.lifted else "open" if is_open else "passed",
        "objection": pin.objection,
        "failed_on": pin.commit,
        "dispute": pin.dispute,
        "upheld": pin.upheld,
        "lifted": pin.lifted,
        "test": pin.test.content,
    }


def _receipt(run_id: str, receipt: dict[str, Any]) -> Json:
    """`file` is its log's name on the files route, if that is one of this run's."""
    name = os.path.relpath(receipt.get("log") or os.sep, state_dir() / "runs" / run_id)
    return receipt | {"file": name if name.startswith("logs/") else None}


def _event(event: events.Event) -> Json:
    return {"id": event.id, "at": iso(event.at), "kind": event.kind, "text": event.text}


def _activity(run_id: str, count: int, first: int) -> Json:
    """The last `count` events, and in any case all from the event `first` on."""
    older = query("SELECT id FROM events WHERE run = ? ORDER BY id DESC LIMIT 1 OFFSET ?", [run_id, count])
    after = min(older[0]["id"], first - 1 if first else older[0]["id"]) if older else 0
    return {
        "events": [_event(each) for each in events.read(run_id, after=after) if each.kind not in _UNSHOWN],
        "more_events": bool(query("SELECT 1 FROM events WHERE run = ? AND id <= ? LIMIT 1", [run_id, after])),
    }


def _chat(run_id: str) -> list[Json]:
    rows = query(
        "SELECT * FROM messages WHERE id IN (SELECT message FROM deliveries WHERE seat = ?1) "
        "OR (project = ?3 AND sender = ?1) ORDER BY id DESC LIMIT ?2",
        [run_id, RECENT, (run := runs.get(run_id)) and run.project],
    )
    messages = [room.message_of(row) for row in reversed(rows)]
    arrivals = room.arrivals([message.id for message in messages])
    return [message_json(each, arrivals[each.id]) | {"text": redact(each.text)} for each in messages]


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
    options = status["escalation"].get("options", [])
    return {
        **(questions.form_of(evidence, options) if Answer.TO_AN_AGENT in takes else {}),
        "seen": hashlib.sha256(shown.encode(errors="replace")).hexdigest()[:16],
        "text": evidence,
        "tree": prose.tree(evidence) if takes & (Answer.PLAN_APPROVAL | Answer.TO_AN_AGENT) else None,
        "secret": plan.secret if plan else "",
        "editable": plan is not None and not (plan.cut or plan.secret),
    }


def least_role(action: str) -> Role:
    from helm_tools.web.routes import ROUTES  # which imports this module

    path = "/api/runs/{run}/" + action.replace("_", "-")
    return next((each.needs for each in ROUTES if (each.method, each.path) == ("POST", path)), Role.OWNER)


def actions(status: Status, run: Run | None) -> list[str]:
    """The buttons to show. The functions behind them make the real decision."""
    state, code = status["state"], code_of(status)
    if state in ENDED:
        return ["revert"] if state == State.MERGED else []
    has_agents = not (run and run.reverts)
    # Once the code is written, a message to the agents sends them back to work.
    is_written = status["stage"] in AFTER_CODE
    stopped = state in (State.ESCALATED, State.PAUSED, State.INTERRUPTED)
    codes = {code, *(blocker["code"] for blocker in status["blockers"])}
    offered = {
        "approve_plan": Answer.PLAN_APPROVAL in row_of(code).answer,
        "approve": status["stage"] == Stage.MERGE
        and any(Answer.APPROVAL in row_of(each).answer for each in codes),
        "resume": stopped,
        "lift": run is not None and commands.may_lift(run),
        "revise": has_agents and (is_written or (bool(status["verdict"]) and state not in ACTIVE)),
        "pause": state in ACTIVE,
        "chat": has_agents and not is_written,
        "note": True,
        "cancel": True,
    }
    return [name for name, fits in offered.items() if fits]
