import click

from helm_tools.cli.following import Amount, follow_and_exit
from helm_tools.cli.options import detach_option, run_argument, text_of
from helm_tools.cli.output import json_option, say
from helm_tools.run.state import ENDED

GROUP = "Steering"
EXAMPLES = """\b
Examples:
  helmctl resume shop-7f3a --answer "Keep the old API"
  helmctl resume shop --usd 40 --detach
"""


@click.command("resume", epilog=EXAMPLES)
@run_argument
@click.option(
    "--answer",
    default="",
    metavar="TEXT",
    help="Your answer or advice; - reads standard input. It stays in force.",
)
@click.option("--usd", type=Amount("usd"), metavar="N", help="The run's new budget in dollars, in all.")
@click.option(
    "--minutes", type=Amount("minutes"), metavar="N", help="The run's new budget in minutes, in all."
)
@click.option("--here", is_flag=True, help="Use this shell's variables and account from now on.")
@detach_option
@json_option
def command(
    name: str, answer: str, usd: float | None, minutes: float | None, here: bool, detach: bool, as_json: bool
) -> None:
    """Carry on with a run that has stopped."""
    from helm_tools.run import control, registry
    from helm_tools.store import events

    run_id, seen = registry.find(name), events.chain_head()[0]
    state = registry.status_of(run_id)["state"]
    control.resume(run_id, text_of((answer,)), usd=usd, minutes=minutes, here=here)
    if state in ENDED:
        say(
            f"{run_id} is already {state}, so there is nothing to resume. More work needs a new run.",
            err=True,
        )
    follow_and_exit(run_id, as_json=as_json, detach=detach, after=seen)
