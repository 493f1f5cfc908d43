"""The arguments and options that commands share: what the shell offers for them, and what they name."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from helm_tools.shared.errors import HelmError
from helm_tools.shared.text import printable

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from helm_tools.git.repo import Repo
    from helm_tools.memory.scope import Scope

MOST = 50


def expanded(_ctx: click.Context, _param: click.Parameter, typed: Path | None) -> Path | None:
    """A shell leaves the `~` in `--dir=~/shop`. `Path.expanduser` would raise for an unknown user."""
    return typed and Path(os.path.expanduser(typed))


dir_option = click.option(
    "--dir",
    "folder",
    type=click.Path(path_type=Path),
    callback=expanded,
    metavar="D",
    help="A folder of the project. By default, the current one.",
)
Decorated = TypeVar("Decorated", bound=Callable[..., Any])
COUNT = click.IntRange(1, 10**9)

project_option = click.option(
    "--project", "--dir", "project", metavar="P", help="Only this project: its name, or a folder in it."
)
since_option = click.option("--since", metavar="WHEN", help="From a date (2026-03-01), or 12h, 7d or 4w ago.")
user_option = click.option("--user", is_flag=True, help="Your own, which holds in all your projects.")


class Amount(click.ParamType[float]):
    """A number above zero, written as a packet may write it: `$5`, `4h`."""

    name = "number"

    def __init__(self, unit: str, *, zero: bool = False) -> None:
        self.unit, self.zero = unit, zero

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from helm_tools.documents.fault import Refused
        from helm_tools.documents.values import read_number

        try:
            number = float(read_number(str(value), self.unit))
        except Refused:
            number = -1
        if not (number > 0 or (self.zero and number == 0)):
            self.fail(f"{value} is not a number above zero, in {self.unit}", param, ctx)
        return number


def files(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    """As a type, `click.Path` would also check the file, which the reader does with better messages."""
    return click.Path().shell_complete(ctx, param, typed)


def run_ids(_ctx: click.Context, _param: click.Parameter, typed: str) -> "list[CompletionItem]":
    """Newest first. A key press neither makes a store nor reports a fault in it."""
    from click.shell_completion import CompletionItem

    from helm_tools.store import runs
    from helm_tools.store.db import store_file

    try:
        rows = runs.newest(runs.Filter(id_prefix=printable(typed)), MOST) if store_file().exists() else []
    except (HelmError, OSError):
        return []
    return [CompletionItem(row.id, help=printable(f"{row.state} on {row.branch}")) for row in rows]


def limit_option(default: int, things: str) -> Callable[[Decorated], Decorated]:
    text = f"At most this many {things}; {default} by default."
    return click.option("--limit", "-n", type=COUNT, default=default, metavar="N", help=text)


def chosen_project(name: str | None, *, transcripts: bool = True) -> str | None:
    if name is None:
        return None
    from helm_tools.history.projects import find_project

    return find_project(name, transcripts=transcripts)


def chosen_repo(folder: Path | None) -> "Repo":
    from helm_tools.git.repo import Repo

    return Repo.containing(folder or Path.cwd())


def chosen_run(name: str | None) -> str | None:
    from helm_tools.run import registry

    return None if name is None else registry.find(name)


def memory_scope(folder: Path | None, user: bool, changes: str = "") -> "Scope":
    """`changes` names a command that writes, and so needs a person."""
    from helm_tools.memory.scope import Scope
    from helm_tools.shared.inside import require_person

    if changes:
        require_person(changes)
    return Scope.resolve(folder, user=user)


run_option = click.option("--run", metavar="RUN", help="Only this run.", shell_complete=run_ids)
run_argument = click.argument("name", metavar="RUN", shell_complete=run_ids)
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="The board's port; 0 takes a free one."
)
detach_option = click.option("--detach", "-d", is_flag=True, help="Return at once; the run goes on.")
test_command_option = click.option(
    "--test-command", metavar="CMD", help="Runs the suite. By default, the policy's or the project's."
)


class WithExamples(click.Command):
    """Its docstring ends with `Examples:`. From there on, `--help` shows it as typed, after the options."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.help, _, examples = inspect.cleandoc(self.help or "").partition("\n\nExamples:")
        self.epilog = "\b\nExamples:" + examples.replace("\n\n", "\n\n\b\n")


class GroupWithExamples(WithExamples, click.Group):
    pass


def subcommands(
    group: click.Group, *options: Callable[[Any], Any]
) -> Callable[[str], Callable[[Callable[..., None]], click.Command]]:
    """A decorator, which takes a name, for those commands of a group that all end with `options`."""

    def register(name: str, function: Callable[..., None]) -> click.Command:
        command = group.command(name, epilog=group.epilog)(function)
        for option in options:
            option(command)
        return command

    return lambda name: partial(register, name)


def text_of(words: tuple[str, ...]) -> str:
    """A lone `-` is standard input."""
    from helm_tools.documents.read import read_prose

    return read_prose("-") if words == ("-",) else " ".join(words)
