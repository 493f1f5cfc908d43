"""What every command shares: the `--json` flag and the one way to print."""

import json
import os
import sys
import time
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass

import click

from helm_tools.shared.text import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value and nothing else.")


def print_json(value: object) -> None:
    """Print plain data or dataclasses."""
    click.echo(json.dumps(value, indent=2, default=_plain))


def _plain(value: object) -> object:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)


def say(text: str = "", *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def colour(text: str, *, fg: str | None = None, bold: bool = False, dim: bool = False) -> str:
    """For `click.echo`. Plain when piped, or if NO_COLOR is set. `text` must be printable already."""
    if os.environ.get("NO_COLOR") or not sys.stdout.isatty() or not (fg or bold or dim):
        return text
    return click.style(text, fg=fg, bold=bold or None, dim=dim or None)


def notice(text: str) -> None:
    say(text, err=True)


def show(report: object, lines: str | Iterable[str], as_json: bool) -> None:
    if as_json:
        print_json(report)
    elif text := lines if isinstance(lines, str) else "\n".join(lines):
        say(text)


def log(line: str) -> None:
    say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        notice(f"warning: {warning}")
