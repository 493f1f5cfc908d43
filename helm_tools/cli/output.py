"""What every command shares: the `--json` flag and the one way to print."""

import json
import os
import re
import sys

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value and nothing else.")

_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def print_json(value: object) -> None:
    """Print plain data or dataclasses."""
    click.echo(json.dumps(value, indent=2, default=_plain))


def _plain(value: object) -> object:
    import dataclasses

    return (
        dataclasses.asdict(value)
        if dataclasses.is_dataclass(value) and not isinstance(value, type)
        else str(value)
    )


def printable(text: str) -> str:
    """Text from a model, a suite or a forge must not drive the person's terminal."""
    return _CONTROL.sub("", text)


def say(text: str = "", *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def colour(text: str, *, fg: str | None = None, bold: bool = False, dim: bool = False) -> str:
    """For `click.echo`. Plain when piped, or if NO_COLOR is set. `text` must be printable already."""
    if os.environ.get("NO_COLOR") or not sys.stdout.isatty() or not (fg or bold or dim):
        return text
    return click.style(text, fg=fg, bold=bold or None, dim=dim or None)
