import os

import click

from helm_tools.cli.output import json_option, show

GROUP = "Upkeep"
EXAMPLES = """\b
Examples:
  helmctl accounts
  helmctl accounts --json
"""


@click.command(epilog=EXAMPLES)
@json_option
def command(as_json: bool) -> None:
    """Show who pays for each route, with its headroom and reset time.

    The figures are those that the last session reported. Nothing is asked of the model.
    """
    from helm_tools.harness.accounts import account_reports, report_text
    from helm_tools.policy.load import load_policy

    reports = account_reports(load_policy(), os.environ)
    show(reports, map(report_text, reports), as_json)
