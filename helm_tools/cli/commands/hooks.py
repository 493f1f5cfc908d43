import sys

import click

from helm_tools.cli.output import colour, json_option, print_json, say

GROUP = "Upkeep"
EXAMPLES = "Example: helmctl hooks status"


@click.group(epilog=EXAMPLES)
def command() -> None:
    """See which of Helm's hooks really fire."""


@command.command(epilog=EXAMPLES)
@json_option
def status(as_json: bool) -> None:
    """Try each hook, with your Claude Code and settings and a scripted model. It costs nothing."""
    from helm_tools.doctor.hooks import try_hooks

    trial = try_hooks()
    if as_json:
        print_json(trial)
    else:
        for hook in trial.hooks:
            mark = colour("fires ", fg="green") if hook.fired else colour("SILENT", fg="red")
            click.echo(f"{mark}  {hook.event:18}  {hook.purpose}")
        say(f"Hooks: {trial.message}" + (f"\nNext: {trial.next_step}" if trial.next_step else ""))
    sys.exit(0 if trial.ok else 1)
