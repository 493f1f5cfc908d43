"""Commands that tend what runs are told besides their task: memory, and skill packs."""

from collections.abc import Callable
from dataclasses import asdict, replace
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
from helm_tools.shared.errors import BadInput
from helm_tools.store.db import transaction

if TYPE_CHECKING:
    from helm_tools.memory.packs import Pack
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


memory_verb = subcommands(memory_command, dir_option, user_option, json_option)


def _print(found: list[Entry], as_json: bool, if_none: str = "") -> None:
    from helm_tools.memory import views

    show([views.entry_json(entry) for entry in found], [*map(views.row, found)] or [if_none], as_json)


@memory_verb("add")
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


@memory_verb("search")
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


@memory_verb("list")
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


@memory_verb("show")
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


@memory_verb("accept")
@ids_argument
def accept(ids: tuple[str, ...], folder: Path | None, user: bool, as_json: bool) -> None:
    """Say that entries hold: a model's note, one that has drifted, or one that was retired."""
    from helm_tools.memory import editing

    scope = memory_scope(folder, user, changes="memory accept")
    _change(scope, ids, lambda entry: editing.accept(scope, entry), as_json)


@memory_verb("dispute")
@ids_argument
@click.option("--why", default="", metavar="TEXT")
def dispute(ids: tuple[str, ...], why: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Record evidence against entries. They are still given, marked as contradicted."""
    from helm_tools.memory import editing

    scope = memory_scope(folder, user, changes="memory dispute")
    _change(scope, ids, lambda entry: editing.dispute(entry, why), as_json)


@memory_verb("retire")
@ids_argument
@click.option("--why", default="", metavar="TEXT")
def retire(ids: tuple[str, ...], why: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Stop giving entries. They are kept, and `accept` brings them back."""
    from helm_tools.memory import editing

    scope = memory_scope(folder, user, changes="memory retire")
    _change(scope, ids, lambda entry: editing.retire(entry, why), as_json)


@memory_verb("inbox")
def inbox_(folder: Path | None, user: bool, as_json: bool) -> None:
    """List the lessons that runs have left, and that are not filed yet."""
    from helm_tools.memory import inbox, views

    lessons = inbox.waiting(memory_scope(folder, user)).values()
    show([views.lesson_json(lesson) for lesson in lessons], views.inbox_lines(lessons), as_json)


@memory_verb("drain")
def drain(folder: Path | None, user: bool, as_json: bool) -> None:
    """Type the inbox's lessons, merge them with what is known, and file them."""
    from helm_tools.memory import inbox, views

    filed = inbox.drain(memory_scope(folder, user, changes="memory drain"))
    show(views.filed_json(filed), views.filed_lines(filed), as_json)


@memory_verb("drift")
def drift(folder: Path | None, user: bool, as_json: bool) -> None:
    """List the entries that evidence contradicts, or whose files are gone. With none, it is silent."""
    from helm_tools.memory import views
    from helm_tools.memory.entries import drifted

    found = drifted(memory_scope(folder, user))
    show(views.drift_json(found), views.drift_lines(found), as_json)


@memory_verb("export")
def export(folder: Path | None, user: bool, as_json: bool) -> None:
    """Print the project's entries, or your own, as Markdown to edit and import."""
    from helm_tools.memory import entries, markdown, views

    scope = memory_scope(folder, user)
    own = entries.own(scope)
    show([views.entry_json(entry) for entry in own], [markdown.write(scope.title, own).rstrip()], as_json)


@memory_verb("import")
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


rev_option = click.option("--rev", default="", metavar="REV", help="A branch, tag or commit of a repository.")
hash_option = click.option("--sha256", default="", metavar="HASH", help="Refuse it unless it has this hash.")


@click.group(cls=GroupWithExamples)
def packs_command() -> None:
    """Pin a team's own instructions for the stages.

    Examples:
      helmctl packs add house-style ~/team/helm-pack --dir ~/shop
      helmctl packs add team git@git.example.org:team/packs.git --rev v3 --path backend --user
      helmctl packs list
      helmctl packs update team --rev v4 --user
    """


def _row(pack: "Pack") -> str:
    place = f"{pack.source} {pack.path}".strip() + (f" at {pack.rev} ({pack.commit:.7})" if pack.rev else "")
    return f"{pack.name}{'' if pack.scope else ' (all projects)'}: {place}\n  sha256 {pack.sha256}"


packs_verb = subcommands(packs_command, dir_option, user_option, json_option)


@packs_verb("add")
@click.argument("name")
@click.argument("source")
@rev_option
@click.option("--path", default="", metavar="P", help="The pack's folder within SOURCE.")
@hash_option
def add_pack(
    name: str, source: str, rev: str, path: str, sha256: str, folder: Path | None, user: bool, as_json: bool
) -> None:
    """Pin the pack in SOURCE: a folder or, with --rev, a git repository.

    It holds all.md, and any of discovery.md, planning.md, implementation.md, testing.md and pr.md.
    """
    from helm_tools.memory import packs

    scope = memory_scope(folder, user, changes="packs add")
    pack = packs.add(scope, name, source, rev, path, sha256)
    show(pack, f"Pinned {_row(pack)}", as_json)


@packs_verb("update")
@click.argument("name")
@rev_option
@hash_option
def update(name: str, rev: str, sha256: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Pin a pack again, as it is now."""
    from helm_tools.memory import packs

    scope = memory_scope(folder, user, changes="packs update")
    pack = packs.find(scope, name)
    if rev and not pack.rev:
        raise BadInput(f'the pack "{name}" is a folder, and has no revisions', "leave out --rev")
    pack = packs.pin(scope, replace(pack, rev=rev or pack.rev), sha256)
    show(pack, f"Pinned {_row(pack)}", as_json)


@packs_verb("remove")
@click.argument("name")
def remove(name: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Stop giving a pack. Its files are left alone."""
    from helm_tools.memory import packs

    pack = packs.find(memory_scope(folder, user, changes="packs remove"), name)
    packs.remove(pack)
    show(pack, f"Removed {_row(pack)}", as_json)


@packs_verb("list")
def list_packs(folder: Path | None, user: bool, as_json: bool) -> None:
    """List the packs that the project's runs get, and check each. It exits 1 if one has changed."""
    from helm_tools.memory import packs

    found = {pack: packs.problem(pack) for pack in packs.visible(memory_scope(folder, user))}
    report = [asdict(pack) | {"problem": error and error.message} for pack, error in found.items()]
    rows = [_row(pack) + (f"\n  {e.message}\n  {e.next_step}" if e else "") for pack, e in found.items()]
    show(report, rows or "No packs.", as_json)
    if any(found.values()):
        raise SystemExit(1)


@packs_verb("show")
@click.argument("name")
def show_pack(name: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Print a pack's instructions, as they were pinned."""
    from helm_tools.memory import packs

    texts = packs.verified(packs.find(memory_scope(folder, user), name))
    show(texts, "\n\n".join(f"==> {part}.md <==\n{text}" for part, text in texts.items()), as_json)
