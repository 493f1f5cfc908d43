"""Commands that put Helm into other programs: Claude Code's status line, and skills for Codex."""

from pathlib import Path

import click

from helm_tools.cli.options import GroupWithExamples, expanded, subcommands
from helm_tools.cli.output import json_option, print_json, say, show
from helm_tools.shared.inside import require_person


@click.group(invoke_without_command=True, cls=GroupWithExamples)
@json_option
@click.pass_context
def statusline_command(context: click.Context, as_json: bool) -> None:
    """Show in one line the runs that need you and those that work.

    Examples:
      helmctl statusline
      helmctl statusline install
    """
    if context.invoked_subcommand:
        return
    from helm_tools.run.registry import glance, line

    runs = glance()
    show(runs, line(runs), as_json)


@statusline_command.command("install", epilog=statusline_command.epilog)
@json_option
def install_statusline(as_json: bool) -> None:
    """Make it Claude Code's status line, unless you have one of your own."""
    from helm_tools.doctor import status_line

    require_person("statusline install")
    done = status_line.install()
    if as_json:
        print_json(done)
    elif done.installed:
        say(f"Helm's status line is set in {done.settings}. To remove it, delete statusLine there.")
    else:
        say(f"{done.settings} has a status line of your own, and was left as it is.")
        say(f"To show Helm's too, have your script run: {done.command}")


folder_option = click.option(
    "--to",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    callback=expanded,
    metavar="D",
    help="The folder of skills. By default ~/.agents/skills, which Codex reads.",
)


@click.group(cls=GroupWithExamples)
def skills_command() -> None:
    """Let Codex, or another agent that reads skills, drive Helm.

    Examples:
      helmctl skills install
      helmctl skills install --to ~/shop/.agents/skills
      helmctl skills remove
    """


verb = subcommands(skills_command, folder_option, json_option)


@verb("install")
def install_skills(folder: Path | None, as_json: bool) -> None:
    """Write the orchestrator's skills there, or bring them up to date."""
    from helm_tools.intake import installed

    _report("Wrote", installed.install_skills(_chosen(folder)), as_json)


@verb("remove")
def remove_skills(folder: Path | None, as_json: bool) -> None:
    """Remove the skills that `install` wrote."""
    from helm_tools.intake import installed

    _report("Removed", installed.remove_skills(_chosen(folder)), as_json)


def _chosen(folder: Path | None) -> Path:
    require_person("skills")
    return (folder or Path.home() / ".agents/skills").absolute()


def _report(verb: str, files: list[Path], as_json: bool) -> None:
    show(files, "\n".join(f"{verb} {file}" for file in files) or "None is installed there.", as_json)
