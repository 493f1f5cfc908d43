from pathlib import Path

import click

from helm_tools.cli.following import announce, follow_and_exit
from helm_tools.cli.options import detach_option, dir_option, test_command_option
from helm_tools.cli.output import json_option, say, warn
from helm_tools.run.follow import refresh
from helm_tools.run.state import ENDED
from helm_tools.shared.inside import require_person

GROUP = "Intake"
EXAMPLES = """\b
Examples:
  helmctl issue https://github.com/team/shop/issues/12
  helmctl issue '#12' --dir ~/shop --test-command 'make test' --detach

\b
Exit codes: 0 merged, ready or unchanged; 2 bad input; 3 it needs you; 4 cancelled.
"""


@click.command("issue", epilog=EXAMPLES)
@click.argument("reference", metavar="ISSUE")
@dir_option
@test_command_option
@click.option("--again", is_flag=True, help="Start a new run if the issue's run has ended.")
@detach_option
@json_option
def command(
    reference: str, folder: Path | None, test_command: str | None, again: bool, detach: bool, as_json: bool
) -> None:
    """Start the run for an issue, or find it, and follow it.

    ISSUE is its address, or its number. An open pull request that closes it is adopted.
    """
    from helm_tools.intake.issue import take_named
    from helm_tools.run import queue, registry, storage
    from helm_tools.store import events

    require_person("issue")
    seen = events.chain_head()[0]
    taken = take_named(reference, folder, test_command=test_command, again=again)
    if taken.is_new:
        announce(storage.load(taken.run), as_json=as_json)
        queue.dispatch(own=[taken.run])
    else:
        warn(refresh([taken.run]))
        ended = registry.status_of(taken.run)["state"] in ENDED
        hint = " It has ended; --again starts another." if ended else ""
        say(f"That issue has the run {taken.run} already.{hint}", err=as_json)
    follow_and_exit(taken.run, as_json=as_json, detach=detach, after=seen)
