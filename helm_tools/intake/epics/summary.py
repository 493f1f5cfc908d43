"""An epic for a person: its graph drawn in text, and one message on what merged, is ready or needs them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from helm_tools.intake.epics import storage
from helm_tools.intake.epics.storage import Epic
from helm_tools.intake.epics.view import (
    AT_WORK,
    SUCCEEDED,
    UNSTARTED,
    ChildView,
    EpicState,
    EpicView,
    view_of,
)
from helm_tools.notify.notices import announce
from helm_tools.run import news, registry
from helm_tools.run import storage as runs
from helm_tools.run.fleet_copies import is_copy
from helm_tools.run.state import State
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import one_line, some
from helm_tools.store import events, facts
from helm_tools.store.db import transaction

MOST_NAMED = 12
_TOLD = "epic summaries"
_AT_REST = {
    EpicState.DONE: "is done",
    EpicState.READY: "is ready",
    EpicState.CHANGED: "has changed",
    EpicState.PAUSED: "is paused",
    EpicState.ESCALATED: "needs you",
}
_STUCK = (State.ESCALATED, State.PAUSED, State.CANCELLED)
MOST_LANES = 16
# By whether the row's own line comes in from the left, and whether the lane goes on below.
_JOINTS = {(False, True): "├", (False, False): "╰", (True, True): "┼", (True, False): "┴"}


def text(view: EpicView) -> str:
    merged = sum(child.state in SUCCEEDED for child in view.children)
    first = (
        f'{view.id} ("{one_line(view.title, 80)}") {_verb(view)}: {merged} of {len(view.children)} done, '
        f"for ${view.cost_usd:z.2f} of ${view.budget_usd:g}."
    )
    names = {"Merged": [State.MERGED], "Nothing to change": [State.UNCHANGED]}
    later = {"At work": AT_WORK, "Not started": UNSTARTED}
    return "\n".join([first, *_named(view, names), *for_the_person(view), *_named(view, later)])


def _verb(view: EpicView) -> str:
    return _AT_REST.get(view.state, f"is {view.state}")


def _named(view: EpicView, groups: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for label, states in groups.items():
        if keys := [child.key for child in view.children if child.state in states]:
            yield f"{label}: {some(keys, MOST_NAMED)}"


def for_the_person(view: EpicView) -> Iterator[str]:
    """What is stuck comes first, as a notification may be cut short.

    Others wrote these words, and must not be able to add a line to the message.
    """
    stuck = [child for child in view.children if child.state in _STUCK and child.next_action]
    if stuck:
        yield "Needs you:"
    for child in stuck:
        yield f"  {child.key} is {child.state}" + (f": {one_line(child.note, 300)}" if child.note else "")
        yield f"    {one_line(child.next_action, 400)}"
    if view.next_action not in ("nothing", *(child.next_action for child in view.children)):
        yield f"Why: {one_line(view.reason, 400)}"
        yield f"Next: {view.next_action}"
    ready = [child for child in view.children if child.state == State.READY]
    if ready:
        yield "Ready, in this order:" if ready[1:] else "Ready:"
    for number, child in enumerate(ready, 1):
        yield from _ready(f"{number:{len(str(len(ready)))}}. " if ready[1:] else "", child)
    if any(child.below for child in ready):
        yield "An approval holds when Helm updates the stack, as long as that task's own diff is unchanged."
    if view.offer and ready:
        yield view.offer


def _ready(number: str, child: ChildView) -> Iterator[str]:
    yield f"  {number}{child.key}  {child.pr_url or ''}".rstrip()
    indent = " " * (2 + max(len(number), 2))
    if child.caution:
        yield f"{indent}{one_line(child.caution, 200)}"
    yield f"{indent}{one_line(child.next_action, 400)}"


def tell(view: EpicView) -> None:
    """Once each time that it comes to rest. Until then, only of a run that needs the person."""
    for child in view.children:
        if child.run and not facts.get(news.IN_EPIC, child.run):
            facts.put(news.IN_EPIC, child.run, view.id)
    if view.state not in _AT_REST:
        _tell_of_stops(view)
        return
    message = text(view)
    # A run that stops again in the same way is news all the same.
    stops = [events.read(child.run, kinds=[news.KIND])[-1:] for child in view.children if child.run]
    marks = [view.graph, message, stops]
    key = hashlib.sha256(ascii(marks).encode()).hexdigest()
    if facts.get(_TOLD, view.id) != key:
        with transaction():
            facts.put(_TOLD, view.id, key)
            number = events.append("", news.KIND, message, {"epic": view.id, "state": "epic"})
        announce(view.project, f"{view.id}-{number}", f"Helm: {view.id} {_verb(view)}", message)


def _tell_of_stops(view: EpicView) -> None:
    """One that is out of money may yet get what another leaves."""
    for child in view.children:
        if child.run and child.state == State.ESCALATED:
            status = registry.status_of(child.run)
            if status["escalation"]["code"] != Stop.BUDGET_USD and not is_copy(status):
                news.notify_now(runs.load(child.run))


def hand_back(epic: Epic) -> None:
    """A run that is no longer a child has its own news again."""
    children = {child.run for child in view_of(epic).children}
    for run_id, owner in facts.in_scope(news.IN_EPIC).items():
        if owner == epic.id and run_id not in children:
            facts.drop(news.IN_EPIC, run_id)


def up_to_date(found: Sequence[events.Event]) -> list[events.Event]:
    """With each epic's message as it stands now."""
    return [
        replace(event, run=name, text=text(view_of(storage.load(name))))
        if (name := event.data.get("epic"))
        else event
        for event in found
    ]


def gathered(found: Sequence[events.Event], *, following: bool) -> list[str]:
    """One message for each epic, in place of its runs' news. A follower gets it once the epic rests."""
    messages: dict[object, str] = {}
    for event in found:
        name = event.data.get("epic") or (news.is_for_its_epic(event) and facts.get(news.IN_EPIC, event.run))
        if not name:
            messages[event.run, event.id] = event.text
        elif name not in messages:
            view = view_of(storage.load(name))
            if not following or event.data["state"] in ("epic", State.CANCELLED):
                messages[name] = text(view)
            elif event.data["state"] == State.ESCALATED:
                messages[event.run, event.id] = event.text
    return list(messages.values())


def lanes(children: Sequence[ChildView]) -> list[str]:
    """A row for each child, with a line down to each that depends on it. A graph too wide gets bullets."""
    rows = list(_rows(children))
    width = max(map(len, rows), default=0)
    return [row.ljust(width) for row in rows] if width <= 2 * MOST_LANES else ["●"] * len(rows)


def _rows(children: Sequence[ChildView]) -> Iterator[str]:
    awaited = Counter(key for child in children for key in child.after)
    open_lanes: dict[int, str] = {}
    for child in children:
        awaited.subtract(child.after)
        joined = sorted(lane for lane, key in open_lanes.items() if key in child.after)
        open_lanes = {lane: key for lane, key in open_lanes.items() if awaited[key]}
        own = joined[-1] if joined else 0
        while own in open_lanes:
            own += 1
        yield _row(own, joined, set(open_lanes))
        if awaited[child.key]:
            open_lanes[own] = child.key


def _row(own: int, joined: list[int], going_on: set[int]) -> str:
    start, cells = min(joined, default=own), []
    for lane in range(max([own, *going_on]) + 1):
        fill = "─" if start <= lane < own else " "
        if lane == own:
            mark = "●"
        elif lane in joined:
            mark = _JOINTS[lane > start, lane in going_on]
        else:
            mark = "│" if lane in going_on else fill
        cells.append(mark + fill)
    return "".join(cells).rstrip()
