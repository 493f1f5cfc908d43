import click


@click.command("shift", hidden=True)
@click.argument("run_id")
def command(run_id: str) -> None:
    """Supervise a fleet run until it waits or stops. Only a worker starts this."""
    from helm_tools.fleet.fenced import work_a_shift

    work_a_shift(run_id)
