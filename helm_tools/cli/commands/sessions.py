import click

from helm_tools.cli.options import (
    chosen_project,
    chosen_run,
    limit_option,
    project_option,
    run_option,
    since_option,
)
from helm_tools.cli.output import json_option, notice, show
from helm_tools.shared.inside import require_person

GROUP = "History"
EXAMPLES = """\b
Examples:
  helmctl sessions
  helmctl sessions --project shop --tool codex --since 7d
  helmctl sessions --run shop-7f3a
"""


@click.command("sessions", epilog=EXAMPLES)
@project_option
@run_option
@click.option("--tool", type=click.Choice(["claude", "codex"]), help="Only this program's.")
@since_option
@limit_option(30, "sessions")
@json_option
def command(
    project: str | None, run: str | None, tool: str | None, since: str | None, limit: int, as_json: bool
) -> None:
    """List your Claude Code and Codex sessions, with the command that resumes each."""
    from helm_tools.history import views
    from helm_tools.history.sessions import list_sessions
    from helm_tools.history.transcripts.model import Tool
    from helm_tools.shared.times import parse_since

    require_person("sessions")
    found = list_sessions(
        project=chosen_project(project),
        run=chosen_run(run),
        tool=Tool(tool) if tool else None,
        since=parse_since(since),
        limit=limit,
        notice=notice,
    )
    show(found, views.session_lines(found), as_json)
