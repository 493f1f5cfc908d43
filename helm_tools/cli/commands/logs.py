import time

import click

from helm_tools.cli.options import run_argument
from helm_tools.cli.output import json_option, print_json
from helm_tools.run import registry
from helm_tools.run.state import ACTIVE

GROUP = "Everyday"
EXAMPLES = """\b
Examples:
  helmctl logs shop
  helmctl logs shop-7f3a -f
"""


@click.command("logs", epilog=EXAMPLES)
@run_argument
@click.option("--follow", "-f", is_flag=True, help="Go on until the run ends or needs you.")
@json_option
def command(name: str, follow: bool, as_json: bool) -> None:
    """Read what happened in a run."""
    from helm_tools.cli.run_view import Feed, event_line

    run_id = registry.find(name)
    feed, collected = Feed(run_id), []
    while True:
        goes_on = follow and registry.status_of(run_id)["state"] in ACTIVE
        for event in feed.news():
            if as_json:
                collected.append(event)
            else:
                click.echo(event_line(event))
        if not goes_on:
            break
        time.sleep(0.3)
        registry.find(run_id)  # which brings a fleet run's copy up to date
    if as_json:
        print_json(collected)
