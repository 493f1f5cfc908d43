import click

from helm_tools.cli.following import follow_and_exit
from helm_tools.cli.options import detach_option, run_argument
from helm_tools.cli.output import json_option

GROUP = "Everyday"
EXAMPLES = """\b
Examples:
  helmctl approve shop-7f3a --commit 9c1e5b2
  helmctl approve shop
"""


@click.command("approve", epilog=EXAMPLES)
@run_argument
@click.option("--commit", metavar="SHA", help="Refuse unless the run is at this commit.")
@detach_option
@json_option
def command(name: str, commit: str | None, detach: bool, as_json: bool) -> None:
    """Let a run merge its present commit, or approve its plan.

    `helmctl status RUN` first shows what was asked, what changed, the evidence and the doubts.

    An approval answers that commit's flags, and overrules a colleague's hold. It never replaces a proof.
    No later commit inherits it, except in a stack, while the run's own diff is unchanged.
    """
    from helm_tools.run import control, registry
    from helm_tools.store import events

    run_id, seen = registry.find(name), events.chain_head()[0]
    control.approve(run_id, commit)
    follow_and_exit(run_id, as_json=as_json, detach=detach, after=seen)
