from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from helm_tools.cli.options import GroupWithExamples, dir_option, memory_scope, subcommands, user_option
from helm_tools.cli.output import json_option, show
from helm_tools.shared.errors import BadInput

if TYPE_CHECKING:
    from helm_tools.memory.packs import Pack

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


verb = subcommands(packs_command, dir_option, user_option, json_option)


@verb("add")
@click.argument("name")
@click.argument("source")
@rev_option
@click.option("--path", default="", metavar="P", help="The pack's folder within SOURCE.")
@hash_option
def add(
    name: str, source: str, rev: str, path: str, sha256: str, folder: Path | None, user: bool, as_json: bool
) -> None:
    """Pin the pack in SOURCE: a folder or, with --rev, a git repository.

    It holds all.md, and any of discovery.md, planning.md, implementation.md, testing.md and pr.md.
    """
    from helm_tools.memory import packs

    scope = memory_scope(folder, user, changes="packs add")
    pack = packs.add(scope, name, source, rev, path, sha256)
    show(pack, f"Pinned {_row(pack)}", as_json)


@verb("update")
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


@verb("remove")
@click.argument("name")
def remove(name: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Stop giving a pack. Its files are left alone."""
    from helm_tools.memory import packs

    pack = packs.find(memory_scope(folder, user, changes="packs remove"), name)
    packs.remove(pack)
    show(pack, f"Removed {_row(pack)}", as_json)


@verb("list")
def list_(folder: Path | None, user: bool, as_json: bool) -> None:
    """List the packs that the project's runs get, and check each. It exits 1 if one has changed."""
    from helm_tools.memory import packs

    found = {pack: packs.problem(pack) for pack in packs.visible(memory_scope(folder, user))}
    report = [asdict(pack) | {"problem": error and error.message} for pack, error in found.items()]
    rows = [_row(pack) + (f"\n  {e.message}\n  {e.next_step}" if e else "") for pack, e in found.items()]
    show(report, rows or "No packs.", as_json)
    if any(found.values()):
        raise SystemExit(1)


@verb("show")
@click.argument("name")
def show_pack(name: str, folder: Path | None, user: bool, as_json: bool) -> None:
    """Print a pack's instructions, as they were pinned."""
    from helm_tools.memory import packs

    texts = packs.verified(packs.find(memory_scope(folder, user), name))
    show(texts, "\n\n".join(f"==> {part}.md <==\n{text}" for part, text in texts.items()), as_json)
