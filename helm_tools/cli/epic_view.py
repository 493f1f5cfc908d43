"""Epics, for a person."""

import textwrap
from collections.abc import Sequence

from helm_tools.cli.output import say
from helm_tools.intake.epics.drawing import lanes
from helm_tools.intake.epics.view import SUCCEEDED, ChildView, EpicState, EpicView
from helm_tools.policy.load import load_policy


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


def show_all(epics: Sequence[EpicView]) -> None:
    if not epics:
        say("No epics yet. `helmctl epic URL` draws one from a parent issue.")
    for epic in epics:
        finished = sum(child.state in SUCCEEDED for child in epic.children)
        say(f"{epic.id}  {epic.state}  {finished}/{len(epic.children)}  ${epic.cost_usd:.2f}  {epic.title}")
        if epic.next_action != "nothing":
            say(f"    {epic.reason}\n    next: {epic.next_action}")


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
