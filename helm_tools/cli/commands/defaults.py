from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from helm_tools.cli.options import GroupWithExamples, WithExamples, chosen_repo, dir_option
from helm_tools.cli.output import json_option, print_json, say
from helm_tools.shared.inside import require_person

if TYPE_CHECKING:
    from helm_tools.draft.model import Sourced
    from helm_tools.git.repo import Repo


def _keys(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[str]:
    from helm_tools.documents.read import load_schema

    return [key for key in load_schema("defaults")["properties"] if key.startswith(typed)]


@click.group(invoke_without_command=True, cls=GroupWithExamples)
@dir_option
@json_option
@click.pass_context
def defaults_command(ctx: click.Context, folder: Path | None, as_json: bool) -> None:
    """Show or set a project's defaults, so that a task needs only a sentence.

    They are remembered on this machine, or kept in .helmctl.yaml on the target branch.

    Examples:
      helmctl defaults --dir ~/shop
      helmctl defaults set merge when_clean
      helmctl defaults unset merge
    """
    if ctx.invoked_subcommand:  # the options may stand before it, too
        ctx.default_map = {ctx.invoked_subcommand: {"folder": folder, "as_json": as_json}}
        return
    from helm_tools.draft.defaults import project_defaults, project_target
    from helm_tools.draft.origin import branches_of, commit_of

    repo = chosen_repo(folder)
    branches = branches_of(repo)
    target = project_target(repo, branches).value
    _show(repo, project_defaults(repo, target, branches), as_json)
    if target and (commit := commit_of(repo, branches, target)):
        _warn_of_unread_file(repo, commit, f"origin's {target}" if branches.on_origin else target)


@defaults_command.command("set", cls=WithExamples, context_settings={"ignore_unknown_options": True})
@click.argument("key", shell_complete=_keys)
@click.argument("value", nargs=-1, required=True)
@dir_option
@json_option
def set_default(key: str, value: tuple[str, ...], folder: Path | None, as_json: bool) -> None:
    """Remember a packet field for this project. A list takes several values.

    Examples:
      helmctl defaults set merge when_clean
      helmctl defaults set test_command "make test"
      helmctl defaults set protected_paths "migrations/**" "*.lock"
      helmctl defaults set budget.usd 5
    """
    from helm_tools.draft.defaults import remember

    require_person("defaults")
    repo = chosen_repo(folder)
    remember(repo, key, value)
    _show_remembered(repo, as_json)


@defaults_command.command("unset", epilog="Example: helmctl defaults unset budget")
@click.argument("key", shell_complete=_keys)
@dir_option
@json_option
def unset_default(key: str, folder: Path | None, as_json: bool) -> None:
    """Forget a remembered field."""
    from helm_tools.draft.defaults import forget

    require_person("defaults")
    repo = chosen_repo(folder)
    forget(repo, key)
    _show_remembered(repo, as_json)


def _warn_of_unread_file(repo: "Repo", commit: str, target: str) -> None:
    """Whoever has just written the file expects it to count."""
    from helm_tools.draft.defaults import FILES

    for name in FILES:
        if (file := repo.path / name).is_file():
            here = file.read_bytes().decode(errors="surrogateescape")
            if here.splitlines() != (repo.read(commit, name) or "").splitlines():
                say(f"warning: Helm reads {name} only from {target}, and yours differs from that", err=True)


def _show_remembered(repo: "Repo", as_json: bool) -> None:
    from helm_tools.draft.defaults import HERE, remembered
    from helm_tools.draft.model import Sourced

    _show(repo, {name: Sourced(value, HERE) for name, value in remembered(repo).items()}, as_json)


def _show(repo: "Repo", defaults: Mapping[str, "Sourced"], as_json: bool) -> None:
    from helm_tools.documents.syntax import yaml_text

    values = {name: field.value for name, field in defaults.items()}
    sources = {name: field.source for name, field in defaults.items()}
    if as_json:
        print_json({"project": str(repo.project), "defaults": values, "sources": sources})
    elif defaults:
        say(yaml_text(values, sources).removesuffix("\n"))
    else:
        say(f"{repo.project} has no defaults. To add one: helmctl defaults set KEY VALUE")
