from pathlib import Path

import click

from helm_tools.cli.options import dir_option, files
from helm_tools.cli.output import json_option, show

GROUP = "History"
EXAMPLES = """\b
Examples:
  helmctl why shop/signup.py:12
  helmctl why shop/signup.py:12 --rev origin/main
  helmctl why 3f9c2ab --signers allowed_signers
  helmctl why shop
"""


@click.command("why", epilog=EXAMPLES)
@click.argument("target", metavar="FILE:LINE|COMMIT|RUN")
@click.option("--rev", metavar="REF", help="Read the file at this commit, not in the checkout.")
@click.option(
    "--signers", metavar="FILE", help="The keys to check a signed proof with.", shell_complete=files
)
@dir_option
@json_option
def command(target: str, rev: str | None, signers: str | None, folder: Path | None, as_json: bool) -> None:
    """Go from a line or a commit to its run: task, plan, proof, verdict and cost.

    If this machine lacks the run, it reads the signed proof. It exits 1 if no run made it.
    """
    from helm_tools.history import views
    from helm_tools.history.why import Noted, why
    from helm_tools.signing.keys import Signers

    report = why(target, folder or Path.cwd(), rev, Signers.read(signers) if signers else None)
    show(report, views.noted_lines(report) if isinstance(report, Noted) else views.why_lines(report), as_json)
