import click

from helm_tools.cli.following import follow_and_exit
from helm_tools.cli.options import detach_option, run_argument
from helm_tools.cli.output import json_option, say

GROUP = "Steering"
EXAMPLES = """\b
Examples:
  helmctl revert shop-7f3a

\b
Exit codes: 0 ready for your approval; 1 it cannot be reverted; 2 bad input; 3 it needs you.
"""


@click.command("revert", epilog=EXAMPLES)
@run_argument
@detach_option
@json_option
def command(name: str, detach: bool, as_json: bool) -> None:
    """Open a pull request that undoes a merged run.

    No model takes part. Helm proves the revert, and merges it only when you approve.
    """
    from helm_tools.run import registry, start
    from helm_tools.shared.inside import require_person

    require_person("revert")
    merged = registry.find(name)
    run = start.reverting(merged)
    say(f"{run.id}: reverts {merged} on {run.packet.pr_target}, and stops for your approval", err=as_json)
    start.submit(run)
    follow_and_exit(run.id, as_json=as_json, detach=detach)
