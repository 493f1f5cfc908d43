import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from helm_tools.cli.options import GroupWithExamples, dir_option, subcommands
from helm_tools.cli.output import json_option, show
from helm_tools.shared.errors import BadInput, HelmError

if TYPE_CHECKING:
    from helm_tools.chat.model import Claim

paths_argument = click.argument("paths", nargs=-1)
name_option = click.option(
    "--name", "names", multiple=True, help="Something that is no file, such as a port."
)


@click.group(cls=GroupWithExamples)
def claim_command() -> None:
    """Tell the other seats that a path or a name is in use.

    Examples:
      helmctl claim take shop/signup.py 'migrations/*.sql' --minutes 30
      helmctl claim take --name staging-database
      helmctl claim list
      helmctl claim release --all
    """


verb = subcommands(claim_command, dir_option, json_option)


@verb("take")
@paths_argument
@name_option
@click.option("--minutes", type=click.IntRange(1, 7 * 24 * 60), default=60, show_default=True)
def take(
    paths: tuple[str, ...], names: tuple[str, ...], minutes: int, folder: Path | None, as_json: bool
) -> None:
    """Take or renew claims on files, folders and patterns: all of them, or none."""
    from helm_tools.chat import caller, claims, views
    from helm_tools.chat.model import Claim

    me = caller.caller()
    project = caller.required(caller.room_of(me, folder))
    until = time.time() + minutes * 60
    targets = claims.targets(project, folder or Path.cwd(), paths, names)
    wanted = [Claim(project, kind, target, me.name, until) for kind, target in targets]
    if held := claims.take(wanted):
        next_step = f"nothing was taken; ask with `helmctl chat post --to {held[0].seat} TEXT`, or wait"
        raise HelmError("; ".join(map(views.claim_text, held)), next_step, code="claimed")
    _show(wanted, as_json)


@verb("release")
@paths_argument
@name_option
@click.option("--all", "everything", is_flag=True, help="Every claim of yours in this project.")
@click.option("--force", is_flag=True, help="Other seats' claims too. Only the person may.")
def release(
    paths: tuple[str, ...],
    names: tuple[str, ...],
    everything: bool,
    force: bool,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Give claims up. A folder releases the claims inside it."""
    from helm_tools.chat import caller, claims, views
    from helm_tools.chat.model import THE_PERSON

    me = caller.caller()
    if force and me != THE_PERSON:
        raise BadInput(f"only the person can use --force, and this is {me.name}", "ask the holder in chat")
    project = caller.required(caller.room_of(me, folder))
    named = claims.claims(project)
    if paths or names or not everything:
        named = claims.within(named, claims.targets(project, folder or Path.cwd(), paths, names))
    released = [claim for claim in named if force or claim.seat == me.name]
    if named and not released and not everything:
        next_step = "only its holder can release it, or the person with --force"
        raise HelmError("; ".join(map(views.claim_text, named)), next_step, code="claimed")
    for claim in released:
        claims.release(claim)
    listed = ", ".join(claim.target for claim in released)
    text = f"Released {listed}." if released else "No such claim is held."
    show([views.claim_json(claim) for claim in released], text, as_json)


@verb("list")
def list_claims(folder: Path | None, as_json: bool) -> None:
    """Show the claims in force."""
    from helm_tools.chat import caller, claims

    _show(claims.claims(caller.required(caller.room_of(caller.caller(), folder))), as_json)


def _show(claims: "list[Claim]", as_json: bool) -> None:
    from helm_tools.chat import views

    text = "\n".join(map(views.claim_text, claims)) or "No claims."
    show([views.claim_json(claim) for claim in claims], text, as_json)
