import click

from helm_tools.cli.following import Amount, follow_and_exit
from helm_tools.cli.options import run_argument
from helm_tools.cli.output import json_option, warn
from helm_tools.run import registry
from helm_tools.run.follow import refresh

GROUP = "Everyday"
EXAMPLES = """\b
Examples:
  helmctl wait shop-7f3a
  helmctl wait shop --timeout 600 --json

\b
Exit codes: 0 merged, ready or unchanged; 3 it needs you; 4 cancelled; 5 timed out.
"""


@click.command("wait", epilog=EXAMPLES)
@run_argument
@click.option(
    "--timeout", type=Amount("seconds", zero=True), metavar="S", help="Give up after this many seconds."
)
@json_option
def command(name: str, timeout: float | None, as_json: bool) -> None:
    """Follow a run until it ends or needs you. An interrupted one is revived."""
    from helm_tools.store import events

    run_id, seen = registry.find(name), events.chain_head()[0]
    warn(refresh([run_id]))
    follow_and_exit(run_id, as_json=as_json, timeout=timeout, after=seen)
