from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from helm_tools.cli.options import (
    GroupWithExamples,
    dir_option,
    files,
    memory_scope,
    subcommands,
    text_of,
    user_option,
)
from helm_tools.cli.output import json_option, show
from helm_tools.memory.model import Entry, Kind, Note
from helm_tools.store.db import transaction

if TYPE_CHECKING:
    from helm_tools.memory.scope import Scope

type_option = click.option("--type", "kind", type=click.Choice([k.value for k in Kind], case_sensitive=False))
text_argument = click.argument("words", nargs=-1, required=True, metavar="TEXT")
ids_argument = click.argument("ids", nargs=-1, required=True, metavar="ID...")


@click.group(cls=GroupWithExamples)
def memory_command() -> None:
    """Add to, search and tend what Helm remembers.

    Examples:
      helmctl memory add "Money is integer cents, never floats" --dir ~/shop
      helmctl memory add "Keep pull request texts short" --user --type preference
      helmctl memory search "Fix the rounding of money"
      helmctl memory drain
      helmctl memory export > memory.md && helmctl memory import memory.md
    """


verb = subcommands(memory_command, dir_option, user_option, json_option)


def _print(found: list[Entry], as_json: bool, if_none: str = "") -> None:
    from helm_tools.memory import views

    show([views.entry_json(entry) for entry in found], [*map(views.row, found)] or [if_none], as_json)


@verb("add")
@text_argument
@type_option
@click.option("--supersedes", metavar="ID", help="The entry that this one replaces.")
def add(
    words: tuple[str, ...],
    kind: str | None,
    supersedes: str | None,
    folder: Path | None,
    user: bool,
    as_json: bool,
) -> None:
    """Remember TEXT. With no --type, one is inferred. A TEXT of - is read from standard input."""
    from helm_tools.memory import editing, entries, views

    scope = memory_scope(folder, user, changes="memory add")
    old = entries.find(scope, supersedes) if supersedes else None
    entry = editing.add(scope, Note(text_of(words)), Kind(kind) if kind else None, old)
    show(views.entry_json(entry), [f"Remembered for {scope.title}:", views.row(entry)], as_json)


@verb("search")
@text_argument
@click.option("--budget", type=click.IntRange(1), metavar="N", help="In characters. By default, a brief's.")
def search(
    words: tuple[str, ...], budget: int | None, folder: Path | None, user: bool, as_json: bool
) -> None:
    """Show the entries that a task worded as TEXT would be given, and why."""
    from helm_tools.memory import selection, views

    budget = budget or selection.BUDGET
    chosen = selection.select(memory_scope(folder, user), text_of(words), budget=budget)
    show(views.selection_json(chosen), views.selection_lines(chosen, budget), as_json)


@verb("list")
@type_option
@click.option("--all", "past", is_flag=True, help="Add the superseded and the retired.")
@click.option("--unconfirmed", is_flag=True, help="Only the lessons that nobody has accepted.")
def list_(
    kind: str | None, past: bool, unconfirmed: bool, folder: Path | None, user: bool, as_json: bool
) -> None:
    """List the project's entries and your own, each with its id and confidence."""
    from helm_tools.memory import entries

    found = entries.visible(memory_scope(folder, user), past=past)
    found = [each for each in found if kind in (None, each.kind) and not (unconfirmed and each.confirmed)]
    _print(found, as_json, "No entries.")


@verb("show")
@click.argument("entry_id", metavar="ID")
def show_(entry_id: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Show an entry with its source, and the evidence for and against it."""
    from helm_tools.memory import entries, views

    entry = entries.find(memory_scope(folder, user), entry_id)
    show(views.entry_json(entry), [views.details(entry)], as_json)


def _change(scope: "Scope", ids: tuple[str, ...], act: Callable[[Entry], Entry], as_json: bool) -> None:
    from helm_tools.memory import entries

    with transaction():
        changed = [act(entries.find(scope, each)) for each in dict.fromkeys(ids)]
    _print(changed, as_json)


@verb("accept")
@ids_argument
def accept(ids: tuple[str, ...], folder: Path | None, user: bool, as_json: bool) -> None:
    """Say that entries hold: a model's note, one that has drifted, or one that was retired."""
    from helm_tools.memory import editing

    scope = memory_scope(folder, user, changes="memory accept")
    _change(scope, ids, lambda entry: editing.accept(scope, entry), as_json)


@verb("dispute")
@ids_argument
@click.option("--why", default="", metavar="TEXT")
def dispute(ids: tuple[str, ...], why: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Record evidence against entries. They are still given, marked as contradicted."""
    from helm_tools.memory import editing

    scope = memory_scope(folder, user, changes="memory dispute")
    _change(scope, ids, lambda entry: editing.dispute(entry, why), as_json)


@verb("retire")
@ids_argument
@click.option("--why", default="", metavar="TEXT")
def retire(ids: tuple[str, ...], why: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Stop giving entries. They are kept, and `accept` brings them back."""
    from helm_tools.memory import editing

    scope = memory_scope(folder, user, changes="memory retire")
    _change(scope, ids, lambda entry: editing.retire(entry, why), as_json)


@verb("inbox")
def inbox_(folder: Path | None, user: bool, as_json: bool) -> None:
    """List the lessons that runs have left, and that are not filed yet."""
    from helm_tools.memory import inbox, views

    lessons = inbox.waiting(memory_scope(folder, user)).values()
    show([views.lesson_json(lesson) for lesson in lessons], views.inbox_lines(lessons), as_json)


@verb("drain")
def drain(folder: Path | None, user: bool, as_json: bool) -> None:
    """Type the inbox's lessons, merge them with what is known, and file them."""
    from helm_tools.memory import inbox, views

    filed = inbox.drain(memory_scope(folder, user, changes="memory drain"))
    show(views.filed_json(filed), views.filed_lines(filed), as_json)


@verb("drift")
def drift(folder: Path | None, user: bool, as_json: bool) -> None:
    """List the entries that evidence contradicts, or whose files are gone. With none, it is silent."""
    from helm_tools.memory import views
    from helm_tools.memory.entries import drifted

    found = drifted(memory_scope(folder, user))
    show(views.drift_json(found), views.drift_lines(found), as_json)


@verb("export")
def export(folder: Path | None, user: bool, as_json: bool) -> None:
    """Print the project's entries, or your own, as Markdown to edit and import."""
    from helm_tools.memory import entries, markdown, views

    scope = memory_scope(folder, user)
    own = entries.own(scope)
    show([views.entry_json(entry) for entry in own], [markdown.write(scope.title, own).rstrip()], as_json)


@verb("import")
@click.argument("file", shell_complete=files)
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
def import_(file: str, dry_run: bool, folder: Path | None, user: bool, as_json: bool) -> None:
    """Apply a Markdown list of entries. A FILE of - is standard input. What it lacks is left as it is."""
    from helm_tools.documents.read import read_prose
    from helm_tools.memory import views
    from helm_tools.memory.editing import import_markdown

    scope = memory_scope(folder, user, changes="memory import")
    imported = import_markdown(
        scope, read_prose(file), "standard input" if file == "-" else file, dry_run=dry_run
    )
    show(views.import_json(imported), views.import_lines(imported, dry_run=dry_run), as_json)
