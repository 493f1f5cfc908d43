import click

from helm_tools.cli.fleet import require_extra
from helm_tools.cli.output import say
from helm_tools.run.fleet_copies import no_fleet
from helm_tools.shared.inside import require_person

GROUP = "Fleet"
EXAMPLES = """\b
Examples:
  helmctl worker
  helmctl worker --name mac-1 --capacity 2 --label macos
"""


@click.command("worker", epilog=EXAMPLES)
@click.option("--name", help="Its name in the fleet, which no other worker may have.")
@click.option(
    "--capacity", type=click.IntRange(1, 500), help="Runs at once. By default, limits.parallel_runs."
)
@click.option("--label", "labels", multiple=True, help="Something that it has, and that a packet may need.")
def command(name: str | None, capacity: int | None, labels: tuple[str, ...]) -> None:
    """Take fleet runs on this machine, until it is drained or stopped.

    Ctrl-C or SIGTERM saves each run's work and hands it to another worker.
    """
    import asyncio

    from helm_tools.fleet.home import check, worker_home
    from helm_tools.fleet.job import WorkerState
    from helm_tools.policy.load import load_policy

    require_person("worker")
    policy, chosen = load_policy(), sorted(set(labels))
    if policy.fleet is None:
        raise no_fleet()
    require_extra()
    check(policy, chosen)
    from helm_tools.fleet.worker import serve

    with worker_home(name) as known_as:
        state = WorkerState(known_as, capacity or policy.limits.parallel_runs, chosen, [], draining=False)
        asyncio.run(serve(policy.fleet, state, say))
    say(f"{known_as} has left the fleet.")
