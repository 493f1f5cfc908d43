"""Commands that put this machine to work for a fleet, and show its workers."""

import click

from helm_tools.cli.fleet import connect, require_extra
from helm_tools.cli.options import WithExamples
from helm_tools.cli.output import json_option, say, show
from helm_tools.run.fleet_copies import no_fleet
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person


@click.command(cls=WithExamples)
@click.option("--name", help="Its name in the fleet, which no other worker may have.")
@click.option(
    "--capacity", type=click.IntRange(1, 500), help="Runs at once. By default, limits.parallel_runs."
)
@click.option("--label", "labels", multiple=True, help="Something that it has, and that a packet may need.")
def worker_command(name: str | None, capacity: int | None, labels: tuple[str, ...]) -> None:
    """Take fleet runs on this machine, until it is drained or stopped.

    Ctrl-C or SIGTERM saves each run's work and hands it to another worker.

    Examples:
      helmctl worker
      helmctl worker --name mac-1 --capacity 2 --label macos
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


@click.command(hidden=True)
@click.argument("run_id")
def shift_command(run_id: str) -> None:
    """Supervise a fleet run until it waits or stops. Only a worker starts this."""
    from helm_tools.fleet.fenced import work_a_shift

    work_a_shift(run_id)


@click.command(cls=WithExamples)
@click.option("--drain", metavar="NAME", help="Let this worker finish what it is doing, and leave.")
@json_option
def workers_command(drain: str | None, as_json: bool) -> None:
    """Show the fleet's workers, and how full each is.

    Examples:
      helmctl workers
      helmctl workers --drain mac-1
    """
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
