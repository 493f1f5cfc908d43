from pathlib import Path

import click

from helm_tools.cli.options import dir_option
from helm_tools.cli.output import json_option, show

GROUP = "History"
EXAMPLES = """\b
Examples:
  helmctl why shop/signup.py:12
  helmctl why shop/signup.py:12 --rev origin/main
  helmctl why 3f9c2ab
"""


@click.command("why", epilog=EXAMPLES)
@click.argument("target", metavar="FILE:LINE|COMMIT")
@click.option("--rev", metavar="REF", help="Read the file at this commit, not in the checkout.")
@dir_option
@json_option
def command(target: str, rev: str | None, folder: Path | None, as_json: bool) -> None:
    """Go from a line or a commit to its run: task, plan, proof, verdict and cost.

    It exits 1 if no run made it.
    """
    from helm_tools.history import views
    from helm_tools.history.why import why

    report = why(target, folder or Path.cwd(), rev)
    show(report, views.why_lines(report), as_json)
