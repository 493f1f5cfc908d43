"""Tells the person, unasked and once, that a run has ended or needs them, and what agents post to them."""

from helm_tools.chat import delivery
from helm_tools.chat.model import PERSON, Message
from helm_tools.notify import announce
from helm_tools.run.core.record import Run
from helm_tools.run.core.state import State
from helm_tools.shared.secrets import redact
from helm_tools.shared.times import iso
from helm_tools.store import events, facts
from helm_tools.store.db import query, transaction

KIND = "news"
LONG_WAIT_SECONDS = 1800
EXCERPT = 300
_TITLES = {State.ESCALATED: "needs you", State.READY: "is ready", State.MERGED: "merged"}


def notify(run: Run) -> None:
    told = events.read(run.id, kinds=[KIND])
    if told and run.state in _TITLES:
        title = f"Helm: {run.id} {_TITLES[run.state]}"
        announce(run.project, f"{run.id}-{told[-1].id}", title, told[-1].text, run=run.id)


def notify_waiting(run: Run, since: float) -> None:
    until = f" until {iso(run.wake_at)}" if run.wake_at else ""
    body = f"{run.id} is waiting{until}: {run.blockers[0].message}. Next: {run.blockers[0].next_step}"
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
    last = {event.run: event for event in found}.values()
    sql = "SELECT 1 FROM runs WHERE id = ? AND state = ?"
    return [event for event in last if query(sql, [event.run, event.data["state"]])]
