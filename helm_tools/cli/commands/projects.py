from dataclasses import replace

import click

from helm_tools.cli.output import json_option, notice, show
from helm_tools.shared.inside import require_person

GROUP = "History"
EXAMPLES = """\b
Examples:
  helmctl projects
  helmctl projects archive shop
  helmctl projects restore ~/shop
"""


@click.group("projects", epilog=EXAMPLES, invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="List archived projects too.")
@json_option
@click.pass_context
def command(context: click.Context, everything: bool, as_json: bool) -> None:
    """List the projects of your runs and sessions; archive or restore one."""
    if context.invoked_subcommand:
        context.obj = as_json
        return
    from helm_tools.history import views
    from helm_tools.history.projects import list_projects

    require_person("projects")
    found = list_projects(notice)
    shown = [project for project in found.projects if everything or not project.archived]
    lines = views.project_lines(shown, len(found.projects) - len(shown), found.skipped)
    show(replace(found, projects=shown), lines, as_json)


@command.command(epilog="Example: helmctl projects archive shop")
@click.argument("project")
@json_option
def archive(project: str, as_json: bool) -> None:
    """Pause a project's schedules and intake. Nothing is removed."""
    _set_archived(project, True, as_json)


@command.command(epilog="Example: helmctl projects restore shop")
@click.argument("project")
@json_option
def restore(project: str, as_json: bool) -> None:
    """Let an archived project's schedules and intake go on."""
    _set_archived(project, False, as_json)


def _set_archived(name: str, archived: bool, as_json: bool) -> None:
    from helm_tools.history.projects import set_archived

    require_person(f"projects {'archive' if archived else 'restore'}")
    done = set_archived(name, archived)
    if not done.changed:
        lines = [f"{done.project} is {'already' if archived else 'not'} archived."]
    elif archived:
        lines = [f"Archived {done.project}: its schedules and intake pause, and nothing was removed."]
        lines += [f"  {run} is still open; `helmctl cancel {run}` ends it" for run in done.open_runs]
    else:
        lines = [f"Restored {done.project}: its schedules and intake go on."]
    show(done, lines, as_json or click.get_current_context().obj)
