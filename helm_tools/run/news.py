"""Tells the person, unasked and once, that a run has ended or needs them, and what agents post to them."""

from typing import NamedTuple

from helm_tools.chat import delivery
from helm_tools.chat.delivery import has_undelivered_from_person
from helm_tools.chat.model import PERSON, Message
from helm_tools.notify.notices import announce
from helm_tools.run.commands import next_action, resuming_command
from helm_tools.run.folders import Folders
from helm_tools.run.machine import AFTER_CODE
from helm_tools.run.record import Escalation, Run
from helm_tools.run.state import ENDED, NEEDS_PERSON, State
from helm_tools.run.status import title
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Answer, Stop, row_of
from helm_tools.shared.times import iso
from helm_tools.store import events, facts, runs
from helm_tools.store.db import query, transaction

KIND = "news"
NOT_SIGNED = "not_signed"  # the kind of event that says why a merge has no signed proof yet
IN_EPIC = "in epic"  # the scope of facts that names the epic of a run
LONG_WAIT_SECONDS = 1800
EXCERPT = 300
_TITLES = {State.ESCALATED: "needs you", State.READY: "is ready", State.MERGED: "merged"}
MOST_HISTORY = 40
_QUIET = ("news", "admitted", "created", "escalated", "activity")


def notify(run: Run) -> None:
    """An epic tells of its runs itself, in one message."""
    is_unsigned = events.read(run.id, kinds=[NOT_SIGNED])
    if not facts.get(IN_EPIC, run.id) or has_undelivered_from_person(run.id) or is_unsigned:
        notify_now(run)


def is_for_its_epic(event: events.Event) -> bool:
    """An epic's message leaves out a red target, a proof that is owed, and a message that came too late."""
    if event.data["state"] == "message" or events.read(event.run, kinds=[Stop.TARGET_RED, NOT_SIGNED]):
        return False
    return not has_undelivered_from_person(event.run)


def notify_now(run: Run) -> None:
    told = events.read(run.id, kinds=[KIND])
    if told and run.state in _TITLES:
        title = f"Helm: {run.id} {_TITLES[run.state]}"
        announce(run.project, f"{run.id}-{told[-1].id}", title, told[-1].text, run=run.id)


def notify_waiting(run: Run, since: float) -> None:
    until = f" until {iso(run.hold.wake_at)}" if run.hold.wake_at else ""
    body = (
        f"{run.id} is waiting{until}: {run.hold.blockers[0].message}. Next: {run.hold.blockers[0].next_step}"
    )
    announce(run.project, f"{run.id}-waits-{since:.0f}", f"Helm: {run.id} is waiting", body, run=run.id)


def notify_posts(run: Run, since: float) -> None:
    """The supervisor sends these, as an agent's shell has none of the keys that an address may need."""
    for message in delivery.sent_to_person(run.id, since):
        title = f"Helm: {run.id} has a message for you"
        announce(run.project, f"message-{message.id}", title, _post_line(message), run=run.id)


def _post_line(message: Message) -> str:
    """One line, and in quotation marks that it cannot close, so that it cannot pose as Helm's own news."""
    words = " ".join(redact(message.text).replace('"', "'").split())
    rest = "… (`helmctl chat read` has the rest)" if words[EXCERPT:] else ""
    answer = f"helmctl chat post --to {message.sender} 'TEXT'"
    return f'{message.sender}, an agent, says: "{words[:EXCERPT]}"{rest} To answer: {answer}'


def untold() -> list[events.Event]:
    """The news that no orchestrator has had yet, oldest first."""
    return sorted([*_untold_posts(), *_untold_stops()], key=lambda event: event.at)


def _untold_posts() -> list[events.Event]:
    if not delivery.undelivered(PERSON):
        return []
    with transaction():
        found = delivery.undelivered(PERSON)
        delivery.mark_delivered(PERSON, [message.id for message in found])
    return [events.Event(m.id, m.at, m.sender, KIND, _post_line(m), {"state": "message"}) for m in found]


def _untold_stops() -> list[events.Event]:
    """Of several for one run, only the last still holds."""
    newest = query("SELECT max(id) FROM events WHERE kind = ?", [KIND])[0][0]
    if not newest or newest == facts.get(KIND, "told"):
        return []
    with transaction():
        found = events.read(after=facts.get(KIND, "told") or 0, kinds=[KIND])
        if found:
            facts.put(KIND, "told", found[-1].id)
    last = {event.run or event.data["epic"]: event for event in found}.values()
    return [event for event in last if not event.run or _still_holds(event)]


def _still_holds(event: events.Event) -> bool:
    return bool((row := runs.get(event.run)) and row.state == event.data["state"])


class Announcement(NamedTuple):
    lines: list[tuple[str, str, dict[str, str]]]  # for the log: each one's kind, text and data
    files: dict[str, str]


def announcement(before: Run, run: Run) -> Announcement | None:
    """What the person is told, if the run has just stopped or ended."""
    if run.state is before.state or run.state not in (*NEEDS_PERSON, *ENDED):
        return None
    told, stop = Announcement([], {}), run.hold.escalation
    if run.state is State.ESCALATED and stop:
        told.lines.append(("escalated", f"escalated: {stop.message}", {"stage": run.stage.value}))
        told.files["escalation.md"] = report(run, stop)
    if run.state is not State.PAUSED:
        told.lines.append((KIND, headline(run), {"state": run.state.value}))
    return told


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
        is_plan=Answer.PLAN_APPROVAL in row_of(escalation.code).answer,
        has_code=run.stage in AFTER_CODE,
        folders=Folders.of(run.id),
    )


def headline(run: Run) -> str:
    """One line that stands alone, for a notification or the orchestrator."""
    who = f'{run.id} ("{title(run):.80}")'
    where = f" {run.published.pull.url}" if run.published.pull else ""
    if run.state is State.MERGED:
        unproved = ", unproved" if run.packet.untested else ""
        # A merge queue or a person can merge without asking the gate.
        late = " Your last message never reached it." if has_undelivered_from_person(run.id) else ""
        cost = f"${run.spent.cost_usd:z.2f}"
        return f"{who} merged into {run.packet.pr_target}{unproved}, for {cost}.{late}{where}"
    if run.state is State.READY:
        return f"{who} is ready: {run.hold.blockers[0].message}.{where} Next: {next_action(run)}"
    if run.hold.escalation:
        return (
            f"{who} escalated: {' '.join(run.hold.escalation.message.split()):.400} Next: {next_action(run)}"
        )
    if run.state is State.UNCHANGED:
        return f"{who} ended unchanged: there was nothing to do."
    return f"{who} was cancelled. Its work is kept on the branch {run.branch}."
