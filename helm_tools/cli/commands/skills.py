from pathlib import Path

import click

from helm_tools.cli.options import expanded
from helm_tools.cli.output import json_option, show
from helm_tools.shared.inside import require_person

GROUP = "Upkeep"
EXAMPLES = """\b
Examples:
  helmctl skills install
  helmctl skills install --to ~/shop/.agents/skills
  helmctl skills remove
"""
folder_option = click.option(
    "--to",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    callback=expanded,
    metavar="D",
    help="The folder of skills. By default ~/.agents/skills, which Codex reads.",
)


@click.group("skills", epilog=EXAMPLES)
def command() -> None:
    """Let Codex, or another agent that reads skills, drive Helm."""


@command.command("install", epilog=EXAMPLES)
@folder_option
@json_option
def install(folder: Path | None, as_json: bool) -> None:
    """Write the orchestrator's skills there, or bring them up to date."""
    from helm_tools.intake import installed

    _report("Wrote", installed.install_skills(_chosen(folder)), as_json)


@command.command("remove", epilog=EXAMPLES)
@folder_option
@json_option
def remove(folder: Path | None, as_json: bool) -> None:
    """Remove the skills that `install` wrote."""
    from helm_tools.intake import installed

    _report("Removed", installed.remove_skills(_chosen(folder)), as_json)


def _chosen(folder: Path | None) -> Path:
    require_person("skills")
    return (folder or Path.home() / ".agents/skills").absolute()


def _report(verb: str, files: list[Path], as_json: bool) -> None:
    show(files, "\n".join(f"{verb} {file}" for file in files) or "None is installed there.", as_json)
