import click

from helm_tools.cli.options import chosen_project, chosen_run, project_option, run_option, since_option
from helm_tools.cli.output import json_option, show

GROUP = "History"
MOST_ROWS = 8
EXAMPLES = """\b
Examples:
  helmctl usage
  helmctl usage --by day --since 4w
  helmctl usage --by stage --by model --run shop-7f3a
"""


@click.command("usage", epilog=EXAMPLES)
@click.option(
    "--by",
    multiple=True,
    type=click.Choice(["project", "run", "stage", "model", "account", "day"]),
    help="Only this table, in full.",
)
@project_option
@run_option
@since_option
@json_option
def command(
    by: tuple[str, ...], project: str | None, run: str | None, since: str | None, as_json: bool
) -> None:
    """Show what runs spent, and the cost per merged pull request."""
    from helm_tools.history import views
    from helm_tools.history.usage import GROUPINGS, usage
    from helm_tools.shared.times import parse_since

    chosen = chosen_project(project, transcripts=False)
    report = usage(by or GROUPINGS, project=chosen, run=chosen_run(run), since=parse_since(since))
    show(report, views.usage_lines(report, None if by else MOST_ROWS), as_json)
