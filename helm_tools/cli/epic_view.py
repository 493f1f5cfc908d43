"""Draws an epic for a person, asks them to accept it, and follows it."""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from typing import NoReturn

import click

from helm_tools.cli.following import INTERRUPTED_BY_KEYBOARD
from helm_tools.cli.intake import warn_of
from helm_tools.cli.output import print_json, say, warn
from helm_tools.intake.epics import control
from helm_tools.intake.epics.storage import Epic
from helm_tools.intake.epics.summary import for_the_person, lanes
from helm_tools.intake.epics.view import (
    SUCCEEDED,
    UNSTARTED,
    ChildView,
    EpicState,
    EpicView,
    epic_named,
    view_of,
)

_EXIT_CODES = {"done": 0, "ready": 0, "cancelled": 4}


def show_one(epic: EpicView, *, err: bool = False) -> None:
    say(f"{epic.id}  {epic.state}  {epic.title}\n", err=err)
    keys, states = (max(len(getattr(c, name)) for c in epic.children) for name in ("key", "state"))
    for lane, child in zip(lanes(epic.children), epic.children, strict=True):
        title = textwrap.shorten(child.title, 60, placeholder="…")
        say(f"  {lane}  {child.key:{keys}}  {child.state:{states}}  {title}{_details(child, epic)}", err=err)
    stacked = ", stacked" if epic.stack else ""
    say(
        f"\n{epic.parallel} at a time{stacked}; ${epic.cost_usd:z.2f} of ${epic.budget_usd:g} spent.", err=err
    )
    say(f"Paid for by {epic.payer}. Graph {epic.graph}.", err=err)
    for line in _remarks(epic):
        say(line, err=err)


def _remarks(epic: EpicView) -> Iterator[str]:
    ready = [child.key for child in epic.children if child.state == "ready"]
    if epic.approval_order[1:] and list(epic.approval_order) != ready:
        yield f"Order of approval: {', '.join(epic.approval_order)}."
    if epic.offer and not (ready and epic.state is not EpicState.PROPOSED):
        yield epic.offer
    yield from (f"Note: {note}" for note in epic.notes)
    if epic.state is EpicState.PROPOSED:
        yield from [f"Changed: {epic.reason}"] if epic.reason else []
        return
    if epic.state is EpicState.RUNNING and epic.reason:
        yield f"Why: {epic.reason}"
    if lines := list(for_the_person(epic)):
        yield from ["", *lines]


def _details(child: ChildView, epic: EpicView) -> str:
    merging = "waits for your approval" if child.key in epic.approval_order else "merges by itself"
    details = [
        f"after {', '.join(child.after)}" if child.after else "",
        child.run or (merging if child.state in UNSTARTED else ""),
        "" if child.next_action else textwrap.shorten(child.note, 120, placeholder="…"),
        child.caution if child.outdated and child.state != "ready" else "",
    ]
    return f"  ({'; '.join(filter(None, details))})"


def listing(epics: Sequence[EpicView]) -> Iterator[str]:
    if not epics:
        yield "No epics yet. `helmctl epic URL` draws one from a parent issue."
    for epic in epics:
        finished = sum(child.state in SUCCEEDED for child in epic.children)
        yield f"{epic.id}  {epic.state}  {finished}/{len(epic.children)}  ${epic.cost_usd:z.2f}  {epic.title}"
        if epic.next_action != "nothing":
            yield f"    {epic.reason}\n    next: {epic.next_action}"


class Progress:
    """Prints a line whenever a child's state changes, and when something holds the epic up."""

    def __init__(self) -> None:
        self._states: dict[str, str] = {}
        self._reason = ""

    def __call__(self, epic: EpicView) -> None:
        if epic.state is EpicState.RUNNING and epic.reason not in ("", self._reason):
            say(f"warning: {epic.reason}", err=True)
        self._reason = epic.reason
        for child in epic.children:
            if child.run and self._states.get(child.key) != child.state:
                say(f"{child.key} is {child.state} ({child.run}) {child.pr_url or ''}".rstrip())
            self._states[child.key] = child.state


def report(view: EpicView, as_json: bool) -> None:
    if as_json:
        print_json(view)
    else:
        show_one(view)


def confirm(epic: Epic, *, accept: bool, as_json: bool) -> None:
    """Returns only if the person accepts it."""
    view = view_of(epic)
    show_one(view, err=as_json)
    warn_of(child.packet for child in epic.graph.children)
    if accept or (sys.stdin.isatty() and click.confirm("\nStart it?", err=True)):
        return
    say(f"\nNothing new was started. To accept this graph, add: --accept --graph {view.graph}", err=True)
    if as_json:
        print_json(view)
    sys.exit(3)


def follow_and_exit(epic_id: str, *, as_json: bool, detach: bool) -> NoReturn:
    try:
        troubles = control.nudge(epic_id)
        warn(troubles)
        watch = (lambda _: None) if as_json else Progress()
        view = epic_named(epic_id) if detach else control.follow(epic_id, watch)
    except KeyboardInterrupt:
        say(f"\n{epic_id} goes on. `helmctl epic {epic_id}` follows it, and --cancel ends it.", err=True)
        sys.exit(INTERRUPTED_BY_KEYBOARD)
    if as_json or view.state != "running":
        report(view, as_json)
    else:
        say(f"{epic_id} is running. Follow it with `helmctl epic {epic_id}`.")
    sys.exit(0 if detach and not (troubles and view.state == "escalated") else _EXIT_CODES.get(view.state, 3))
