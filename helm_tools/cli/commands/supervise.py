import click

GROUP = "Upkeep"


@click.command("supervise", hidden=True)
@click.argument("run_id")
@click.argument("lock", type=int)
def command(run_id: str, lock: int) -> None:
    """Be a run's supervisor. Only the queue starts this, with the run's lock open."""
    from helm_tools.run.supervisor import supervise

    supervise(run_id, lock)
