import click

from helm_tools.cli.options import chosen_project, limit_option, project_option, since_option
from helm_tools.cli.output import json_option, notice, show
from helm_tools.shared.inside import require_person

GROUP = "History"
EXAMPLES = """\b
Examples:
  helmctl search "connection refused"
  helmctl search webhook "retr*" --project shop --since 4w
  helmctl search --literal "?.length"
"""


@click.command("search", epilog=EXAMPLES)
@click.argument("phrases", metavar="TEXT...", nargs=-1, required=True)
@project_option
@click.option("--in", "source", type=click.Choice(["claude", "codex", "runs"]), help="Look only there.")
@since_option
@click.option("--literal", is_flag=True, help="Match characters, not words. It reads every transcript.")
@limit_option(20, "matches")
@json_option
def command(
    phrases: tuple[str, ...],
    project: str | None,
    source: str | None,
    since: str | None,
    literal: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Find text in your sessions and in runs.

    Each TEXT is a phrase, and a message must have them all. Case and punctuation do not count.
    """
    from helm_tools.history import views
    from helm_tools.history.search import Query, search
    from helm_tools.shared.times import parse_since

    require_person("search")
    query = Query(phrases, chosen_project(project), source, parse_since(since), limit, literal)
    results = search(query, notice)
    show(results, views.search_lines(results), as_json)
