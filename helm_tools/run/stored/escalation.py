"""What a person is told when a run stops."""

from helm_tools.chat.delivery import has_undelivered_from_person
from helm_tools.run.core.machine import AFTER_CODE
from helm_tools.run.core.record import Escalation, Run
from helm_tools.run.core.state import State
from helm_tools.run.stored.folders import Folders
from helm_tools.run.stored.status import next_action, resuming_command, title
from helm_tools.store import events

MOST_HISTORY = 40
_QUIET = ("news", "admitted", "created", "escalated", "activity")


def report(run: Run, escalation: Escalation) -> str:
    from helm_tools.shared.templates import render

    history = [event.text for event in events.read(run.id) if event.kind not in _QUIET]
    first, _, command = resuming_command(run, escalation).rpartition("; then ")
    return render(
        "escalation.md.j2",
        run=run,
        task=title(run),
        escalation=escalation,
        history=[" ".join(line.split()) for line in history[-MOST_HISTORY:]],
        first=first,
        command=command,
        has_code=run.stage in AFTER_CODE,
        folders=Folders.of(run.id),
    )


def prerequisite_cancelled(run_id: str, other: str) -> Escalation:
    next_step = f"`helmctl resume {run_id}` starts it all the same; `helmctl cancel {run_id}` drops it"
    message = f"it comes after {other}, which was cancelled"
    return Escalation("prerequisite_cancelled", message, next_step=next_step)


def headline(run: Run) -> str:
    """One line that stands alone, for a notification or the orchestrator."""
    who = f'{run.id} ("{title(run):.80}")'
    where = f" {run.pull.url}" if run.pull else ""
    if run.state is State.MERGED:
        unproved = ", unproved" if run.packet.untested else ""
        # A merge queue or a person can merge without asking the gate.
        late = " Your last message never reached it." if has_undelivered_from_person(run.id) else ""
        return f"{who} merged into {run.packet.pr_target}{unproved}, for ${run.cost_usd:.2f}.{late}{where}"
    if run.state is State.READY:
        return f"{who} is ready: {run.blockers[0].message}.{where} Next: {next_action(run)}"
    if run.escalation:
        return f"{who} escalated: {' '.join(run.escalation.message.split()):.400} Next: {next_action(run)}"
    if run.state is State.UNCHANGED:
        return f"{who} ended unchanged: there was nothing to do."
    return f"{who} was cancelled. Its work is kept on the branch {run.branch}."
