"""What the history commands share: their filters, and how they print."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from helm_tools.cli.completion import run_ids
from helm_tools.cli.output import print_json, say

Decorated = TypeVar("Decorated", bound=Callable[..., Any])
COUNT = click.IntRange(1, 10**9)

project_option = click.option(
    "--project", "--dir", "project", metavar="P", help="Only this project: its name, or a folder in it."
)
since_option = click.option("--since", metavar="WHEN", help="From a date (2026-03-01), or 12h, 7d or 4w ago.")
run_option = click.option("--run", metavar="RUN", help="Only this run.", shell_complete=run_ids)


def limit_option(default: int, things: str) -> Callable[[Decorated], Decorated]:
    text = f"At most this many {things}; {default} by default."
    return click.option("--limit", "-n", type=COUNT, default=default, metavar="N", help=text)


def chosen_project(name: str | None, *, transcripts: bool = True) -> str | None:
    if name is None:
        return None
    from helm_tools.history.projects import find_project

    return find_project(name, transcripts=transcripts)


def chosen_run(name: str | None) -> str | None:
    from helm_tools.run import registry

    return None if name is None else registry.find(name)


def notice(text: str) -> None:
    say(text, err=True)


def show(report: object, lines: Iterable[str], as_json: bool) -> None:
    if as_json:
        print_json(report)
    elif text := "\n".join(lines):
        say(text)
