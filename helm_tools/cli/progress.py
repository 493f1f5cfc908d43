"""Shows a run's events as they come: under a live line in a terminal, or as plain lines when piped."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from helm_tools.cli.output import colour, printable
from helm_tools.run.registry import Status
from helm_tools.store import events

_COLOURS = {
    "merged": "green",
    "ready": "green",
    "escalated": "red",
    "stage_failed": "yellow",
    "repair_started": "yellow",
    "restarted": "yellow",
    "waiting": "cyan",
}
_UNSHOWN = ("news",)


def event_line(event: events.Event) -> str:
    text = printable(event.text).replace("\n", "\n          ")
    body = (
        colour(f"  {text}", dim=True)
        if event.kind == "activity"
        else colour(text, fg=_COLOURS.get(event.kind))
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
            (where, "bold"), f"  {minutes}:{seconds:02}  ${status['cost_usd']:.2f}  ", (doing, "dim")
        )
        line.truncate(console.width - 3, overflow="ellipsis")
        spinner.update(text=line)

    with Live(spinner, console=console, transient=True, refresh_per_second=8):
        yield watch
