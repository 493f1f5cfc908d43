import click

from helm_tools.cli import history
from helm_tools.cli.output import json_option

GROUP = "History"
EXAMPLES = """\b
Examples:
  helmctl sessions
  helmctl sessions --project shop --tool codex --since 7d
  helmctl sessions --run shop-7f3a
"""


@click.command("sessions", epilog=EXAMPLES)
@history.project_option
@history.run_option
@click.option("--tool", type=click.Choice(["claude", "codex"]), help="Only this program's.")
@history.since_option
@history.limit_option(30, "sessions")
@json_option
def command(
    project: str | None, run: str | None, tool: str | None, since: str | None, limit: int, as_json: bool
) -> None:
    """List your Claude Code and Codex sessions, with the command that resumes each."""
    from helm_tools.history import text
    from helm_tools.history.sessions import list_sessions
    from helm_tools.history.times import parse_since
    from helm_tools.history.transcripts.model import Tool
    from helm_tools.shared.inside import require_person

    require_person("sessions")
    found = list_sessions(
        project=history.chosen_project(project),
        run=history.chosen_run(run),
        tool=Tool(tool) if tool else None,
        since=parse_since(since),
        limit=limit,
        notice=history.notice,
    )
    history.show(found, text.session_lines(found), as_json)
