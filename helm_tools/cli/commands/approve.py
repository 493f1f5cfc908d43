import re

import click

from helm_tools.cli.following import detach_option, follow_and_exit, run_argument
from helm_tools.cli.output import json_option
from helm_tools.shared.errors import BadInput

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

    An approval answers that commit's flags. It never replaces a proof, and no later commit inherits it.
    """
    from helm_tools.run.operate import control
    from helm_tools.run.stored import registry
    from helm_tools.store import events

    # An empty one, as from a variable that is not set, must not approve whatever is there.
    if commit is not None and not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
        raise BadInput(
            f'--commit: "{commit}" is not the id of a commit',
            f"give at least its first 7 characters, as `helmctl status {name}` shows them",
        )
    run_id, seen = registry.find(name), events.chain_head()[0]
    control.approve(run_id, commit)
    follow_and_exit(run_id, as_json=as_json, detach=detach, after=seen)
