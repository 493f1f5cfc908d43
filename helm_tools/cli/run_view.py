"""Runs, for a person: their statuses, and their events as they come, under a live line or piped."""

import os
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import click

from helm_tools.cli.output import colour, say
from helm_tools.run.registry import Status
from helm_tools.shared.errors import HelmError
from helm_tools.shared.text import clipped, printable
from helm_tools.store import events

if TYPE_CHECKING:
    from helm_tools.run.approval import Approval

MOST_ENDED = 10
MOST_QUEUED = 10
_COLOURS = {"merged": "green", "ready": "green", "escalated": "red", "interrupted": "red", "paused": "yellow"}
_TO_COPY = ("pull", "report", "work in", "next")  # a line break would spoil these
_IN_THE_VIEW = ("task", "proof", "flag", "note", "review", "caveat")
_MARKS = {"plain": (" ", None), "good": ("✓", "green"), "doubt": ("?", "yellow"), "bad": ("✗", "red")}
_GROUPS = {
    "Needs you": ("escalated", "interrupted", "ready", "paused"),
    "At work": ("running", "waiting", "queued"),
    "Merged": ("merged",),
    "Ended with no merge": ("unchanged", "cancelled"),
}
_EVENT_COLOURS = {
    "merged": "green",
    "ready": "green",
    "escalated": "red",
    "stage_failed": "yellow",
    "repair_started": "yellow",
    "restarted": "yellow",
    "waiting": "cyan",
}
_UNSHOWN = ("news",)


def _cost(status: Status) -> str:
    return f"{'~' if status['cost_estimated'] else ''}${status['cost_usd']:z.2f}"


def _state(status: Status) -> str:
    at_stage = status["state"] in ("running", "escalated", "interrupted", "paused")
    return f"{status['state']} ({status['stage']})" if at_stage else str(status["state"])


def _proof(status: Status) -> str:
    proof = status["proof"]
    if status["unproved"]:
        return "unproved: the packet has no test command"
    if not proof:
        return ""
    if not proof["passed"]:
        return f"{proof['commit']:.7} failed: {proof['reason']}"
    return f"{proof['commit']:.7} passed, evidence {proof['evidence']}"


def _rows(status: Status) -> Iterator[tuple[str, str]]:
    verdict, escalation, budget = status["verdict"], status["escalation"], status["budget"]
    yield "task", status["task"]
    yield "branch", f"{status['branch']} → {status['target']}"
    yield "worker", status.get("fleet", {}).get("worker") or ""
    yield "pull", status["pr_url"] or ""
    yield "proof", _proof(status)
    for flag in status["proof"]["flags"] if status["proof"] else ():
        yield "flag", flag["message"]
    for note in status["proof"]["notes"] if status["proof"] else ():
        yield "note", note
    yield "review", f"{verdict['commit']:.7} {verdict['verdict']}" if verdict else ""
    for caveat in status.get("caveats", ()):
        yield "caveat", f"{caveat['stage']}: {caveat['text']}"
    yield "merged as", (status["merged_commit"] or "")[:12]
    yield (
        "spent",
        f"{_cost(status)} of ${budget['usd']:g}, {status['minutes']:.1f} of {budget['minutes']:g} minutes",
    )
    if escalation:
        yield "why", escalation["message"]
        yield "code", escalation["code"]
        yield from ((f"option {n}", option) for n, option in enumerate(escalation["options"], 1))
        yield "report", escalation["report"]
    for blocker in status["blockers"]:
        if not escalation or blocker["message"] != escalation["message"]:
            is_next = blocker["next_step"] == status["next_action"]
            yield "blocker", blocker["message"] + ("" if is_next else f" (next: {blocker['next_step']})")
    if status["state"] == "cancelled":
        yield from _cancelled(status)
    yield "wakes at", status["wake_at"] or ""
    yield "next", "" if status["next_action"] == "nothing" else status["next_action"]


def _cancelled(status: Status) -> Iterator[tuple[str, str]]:
    for event in events.read(status["id"], kinds=["cancelled"]):
        yield "why", event.text
    yield "work in", status["worktree"] if os.path.isdir(status["worktree"]) else ""


def show_one(status: Status) -> None:
    click.echo(
        f"{colour(status['id'], bold=True)}  {colour(_state(status), fg=_COLOURS.get(status['state']))}"
    )
    rows = [(label, value) for label, value in _rows(status) if value]
    if view := _approval(status):
        _show_approval(view)
        rows = [row for row in rows if row[0] not in _IN_THE_VIEW]
        more = [
            ("diff", f"helmctl diff {status['id']}"),
            ("approval", view.scope if status["pr_url"] else ""),
        ]
        rows[-1:-1] = [row for row in more if row[1]]
    for label, value in rows:
        text = _indented(printable(value), 13, wrap=label not in _TO_COPY)
        click.echo(f"  {colour(f'{label:9}', dim=True)}  {text}")


def _approval(status: Status) -> "Approval | None":
    if status["stage"] == "merge" and status["state"] in ("ready", "escalated", "waiting"):
        from helm_tools.run import approval, storage

        with suppress(HelmError):  # a damaged record still has its status to show
            return approval.approval_of(storage.load(status["id"]))
    return None


def _show_approval(view: "Approval") -> None:
    for section in view.sections:
        for place, line in enumerate(section.lines):
            sign, tone = _MARKS[line.mark]
            title = colour(f"{'' if place else section.title:9}", bold=True)
            click.echo(f"  {title}{colour(sign, fg=tone)} {_indented(printable(line.text), 13, wrap=True)}")
            if line.detail:
                click.echo(" " * 15 + colour(_indented(printable(line.detail), 15, wrap=True), dim=True))
    click.echo()


def _indented(text: str, indent: int, *, wrap: bool) -> str:
    """For a first line that starts at `indent` already. A pipe gets whole lines."""
    lines = text.split("\n")
    if wrap and sys.stdout.isatty():
        width = max(20, shutil.get_terminal_size().columns - indent - 1)
        lines = [
            piece
            for line in lines
            for piece in textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
        ]
    return ("\n" + " " * indent).join(lines)


def show_all(statuses: Sequence[Status], *, everything: bool) -> None:
    if not statuses:
        say("No runs yet. `helmctl demo` shows one, and `helmctl packet draft TASK` begins yours.")
    gap = ""
    for heading, states in _GROUPS.items():
        group = [status for status in statuses if status["state"] in states]
        if not group:
            continue
        ended = states[0] in ("merged", "unchanged")
        total = f", ${sum(status['cost_usd'] for status in group):z.2f}" if ended else ""
        click.echo(gap + colour(f"{heading} ({len(group)}{total})", bold=True))
        listed = group if everything else group[:MOST_ENDED] if ended else _next_in_line(group)
        _table(listed)
        if len(listed) < len(group):
            say(f"  and {len(group) - len(listed)} {'earlier' if ended else 'more queued'}; --all lists them")
        gap = "\n"


def _next_in_line(statuses: list[Status]) -> list[Status]:
    """Of the queued runs, only the oldest: a long queue must not bury the rest."""
    later = set([status["id"] for status in statuses if status["state"] == "queued"][:-MOST_QUEUED])
    return [status for status in statuses if status["id"] not in later]


def _table(statuses: Sequence[Status]) -> None:
    rows = [(status["id"], _state(status), _cost(status)) for status in statuses]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    room = max(8, shutil.get_terminal_size().columns - sum(widths) - 9) if sys.stdout.isatty() else 300
    for status, (name, state, cost) in zip(statuses, rows, strict=True):
        task = ("(unproved) " if status["unproved"] else "") + printable(status["task"])
        shown = colour(state.ljust(widths[1]), fg=_COLOURS.get(status["state"]))
        click.echo(f"  {name:{widths[0]}}  {shown}  {cost:>{widths[2]}}  {clipped(task, room)}")
        for line in _needs(status):
            click.echo(f"      {printable(line)}")


def _needs(status: Status) -> Iterator[str]:
    reason = status["escalation"] or next(iter(status["blockers"]), None)
    if reason and status["state"] != "interrupted":
        until = f" (until {status['wake_at']})" if status["wake_at"] else ""
        yield _indented(textwrap.shorten(reason["message"], 200, placeholder="…") + until, 6, wrap=True)
    if status["next_action"] != "nothing":
        yield f"next: {status['next_action']}"


def event_line(event: events.Event) -> str:
    text = printable(event.text).replace("\n", "\n          ")
    body = (
        colour(f"  {text}", dim=True)
        if event.kind == "activity"
        else colour(text, fg=_EVENT_COLOURS.get(event.kind))
    )
    return f"{colour(time.strftime('%H:%M:%S', time.localtime(event.at)), dim=True)}  {body}"


class Feed:
    def __init__(self, run_id: str, after: int = 0) -> None:
        self._run_id, self._after = run_id, after

    def news(self) -> list[events.Event]:
        found = events.read(self._run_id, after=self._after)
        self._after = found[-1].id if found else self._after
        return [event for event in found if event.kind not in _UNSHOWN]


@contextmanager
def shown(run_id: str, after: int) -> Iterator[Callable[[Status], None]]:
    feed = Feed(run_id, after)

    def plainly(_: Status) -> None:
        for event in feed.news():
            click.echo(event_line(event))

    if sys.stdout.isatty():
        with _live(feed) as watch:
            yield watch
    else:
        yield plainly


@contextmanager
def _live(feed: Feed) -> Iterator[Callable[[Status], None]]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console, spinner, started = Console(highlight=False), Spinner("dots"), time.monotonic()
    doing = ""

    def watch(status: Status) -> None:
        nonlocal doing
        for event in feed.news():
            doing = printable(event.text) if event.kind == "activity" else ""
            if event.kind != "activity":
                console.print(Text.from_ansi(event_line(event)), soft_wrap=True)
        minutes, seconds = divmod(int(time.monotonic() - started), 60)
        where = status["stage"] if status["state"] == "running" else status["state"]
        line = Text.assemble(
            (where, "bold"), f"  {minutes}:{seconds:02}  ${status['cost_usd']:z.2f}  ", (doing, "dim")
        )
        line.truncate(console.width - 3, overflow="ellipsis")
        spinner.update(text=line)

    with Live(spinner, console=console, transient=True, refresh_per_second=8):
        yield watch
