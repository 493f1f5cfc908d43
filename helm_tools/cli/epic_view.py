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
from helm_tools.intake.epics.drawing import lanes
from helm_tools.intake.epics.model import Epic
from helm_tools.intake.epics.view import SUCCEEDED, ChildView, EpicState, EpicView, epic_named, view_of
from helm_tools.policy.load import load_policy

_EXIT_CODES = {"done": 0, "ready": 0, "cancelled": 4}


def show_one(epic: EpicView, *, err: bool = False) -> None:
    say(f"{epic.id}  {epic.state}  {epic.title}\n", err=err)
    asks = load_policy().merge == "ask"
    keys, states = (max(len(getattr(c, name)) for c in epic.children) for name in ("key", "state"))
    for lane, child in zip(lanes(epic.children), epic.children, strict=True):
        title = textwrap.shorten(child.title, 60, placeholder="…")
        say(f"  {lane}  {child.key:{keys}}  {child.state:{states}}  {title}{_details(child, asks)}", err=err)
    say(f"\n{epic.parallel} at a time; ${epic.cost_usd:.2f} of ${epic.budget_usd:g} spent.", err=err)
    say(f"Paid for by {epic.payer}. Graph {epic.graph}.", err=err)
    for note in epic.notes:
        say(f"Note: {note}", err=err)
    if epic.reason:
        say(f"{'Changed' if epic.state is EpicState.PROPOSED else 'Why'}: {epic.reason}", err=err)
    if epic.next_action != "nothing" and epic.state is not EpicState.PROPOSED:
        say(f"Next: {epic.next_action}", err=err)


def _details(child: ChildView, asks: bool) -> str:
    merging = "waits for your approval" if asks or child.merge == "ask" else "merges by itself"
    details = [
        f"after {', '.join(child.after)}" if child.after else "",
        child.run or (merging if child.state in ("next", "pending", "held") else ""),
        textwrap.shorten(child.note, 120, placeholder="…"),
    ]
    return f"  ({'; '.join(filter(None, details))})"


def listing(epics: Sequence[EpicView]) -> Iterator[str]:
    if not epics:
        yield ("No epics yet. `helmctl epic URL` draws one from a parent issue.")
    for epic in epics:
        finished = sum(child.state in SUCCEEDED for child in epic.children)
        yield (
            f"{epic.id}  {epic.state}  {finished}/{len(epic.children)}  ${epic.cost_usd:.2f}  {epic.title}"
        )
        if epic.next_action != "nothing":
            yield (f"    {epic.reason}\n    next: {epic.next_action}")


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
