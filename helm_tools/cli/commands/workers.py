import click

from helm_tools.cli.fleet import connect
from helm_tools.cli.output import json_option, show
from helm_tools.run.fleet_copies import no_fleet
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person

GROUP = "Fleet"
EXAMPLES = """\b
Examples:
  helmctl workers
  helmctl workers --drain mac-1
"""


@click.command("workers", epilog=EXAMPLES)
@click.option("--drain", metavar="NAME", help="Let this worker finish what it is doing, and leave.")
@json_option
def command(drain: str | None, as_json: bool) -> None:
    """Show the fleet's workers, and how full each is."""
    from helm_tools.policy.load import load_policy

    require_person("workers")
    if (settings := load_policy().fleet) is None:
        raise no_fleet()
    workers = connect(settings).server.workers(drain)
    if drain is not None and drain not in (names := [each.name for each in workers]):
        raise BadInput(f'no worker "{drain}" answers', f"these do: {', '.join(names) or 'none'}")
    width, lines = max((len(each.name) for each in workers), default=0), []
    for each in workers:
        notes = [*["draining"] * each.draining, *(f"#{label}" for label in each.labels), *each.runs]
        lines.append(f"{each.name:{width}}  {len(each.runs)}/{each.capacity}  {' '.join(notes)}".rstrip())
    show(workers, lines or "No worker answers. `helmctl worker` starts one.", as_json)
