import sys

import click

from helm_tools.cli.options import run_argument
from helm_tools.cli.output import colour, json_option, print_json, say
from helm_tools.shared.text import printable

GROUP = "Everyday"
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("diff", epilog="Example: helmctl diff shop --stat")
@run_argument
@click.option("--stat", is_flag=True, help="Only the files, and how much each changed.")
@json_option
def command(name: str, stat: bool, as_json: bool) -> None:
    """Show a run's committed change."""
    from helm_tools.run import registry, storage
    from helm_tools.run.change import change_of

    found = change_of(storage.load(registry.find(name)))
    if as_json:
        print_json(found)
    elif not found.files:
        say(f"{found.id} has committed no change.", err=True)
    elif stat:
        say(found.stat)
    elif sys.stdout.isatty():
        lines = printable(found.diff).split("\n")
        click.echo_via_pager(colour(line, fg=_COLOURS.get(line[:1])) + "\n" for line in lines)
    else:  # byte for byte, so that `git apply` takes it
        click.echo(found.diff.encode(errors="surrogateescape"))
