import re
import sys

import click

from helm_tools.cli.options import run_argument
from helm_tools.cli.output import json_option, print_json, say
from helm_tools.run import registry
from helm_tools.shared.errors import HelmError

GROUP = "Everyday"


@click.command("open", epilog="Example: helmctl open shop")
@run_argument
@json_option
def command(name: str, as_json: bool) -> None:
    """Open a run's pull request in the browser. A local one is printed."""
    import webbrowser

    from helm_tools.run.work import Work

    with Work(registry.find(name)) as work:
        run = work.run
        if run.published.pull is None:
            raise HelmError(
                f"{run.id} has no pull request", f"`helmctl diff {run.id}` shows its change", code="no_pull"
            )
        if as_json:
            print_json({"id": run.id, "pr_url": run.published.pull.url})
        elif run.published.pull.url.startswith(("https://", "http://")) or work.forge is None:
            say(run.published.pull.url)
            if sys.stdout.isatty():
                webbrowser.open(run.published.pull.url)
        else:
            pull = work.forge.pull(run.published.pull.number)
            body = re.sub(r"(?m)^<!-- .* -->$\n?|</?sub>", "", pull.body).rstrip()
            say(f"{pull.url} ({pull.state})\n\n# {pull.title}\n\n{body}")
