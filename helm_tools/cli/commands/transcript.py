import click

from helm_tools.cli.options import COUNT, limit_option
from helm_tools.cli.output import json_option, notice, show
from helm_tools.shared.inside import require_person

GROUP = "History"
EXAMPLES = """\b
Examples:
  helmctl transcript 3094c19f
  helmctl transcript 3094c19f --around 120 -n 10
  helmctl transcript 3094c19f --from -5 --full
"""


@click.command("transcript", epilog=EXAMPLES)
@click.argument("session")
@click.option("--from", "start", type=int, metavar="N", help="Start at this message; -5 is the fifth last.")
@click.option("--around", type=COUNT, metavar="N", help="Put this message in the middle.")
@limit_option(20, "messages")
@click.option("--full", is_flag=True, help="Do not shorten long messages.")
@json_option
def command(
    session: str, start: int | None, around: int | None, limit: int, full: bool, as_json: bool
) -> None:
    """Read a window of one session.

    SESSION is an id, a unique prefix, SESSION/AGENT for a subagent, or a transcript's path.
    """
    from helm_tools.history import views
    from helm_tools.history.sessions import read_window

    require_person("transcript")
    if around and start is not None:
        raise click.UsageError("give --from or --around, not both")
    first = max(1, around - limit // 2) if around else start or 1
    window = read_window(session, start=first, limit=limit, notice=notice)
    show(window, views.window_lines(window, full=full), as_json)
