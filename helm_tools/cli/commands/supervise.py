import signal

import click


@click.command("supervise", hidden=True)
@click.argument("run_id")
@click.argument("lock", type=int)
@click.option("--epic", is_flag=True, help="The id is an epic's: be its minder.")
def command(run_id: str, lock: int, epic: bool) -> None:
    """Be a run's supervisor. Only the queue starts this, with the run's lock open."""
    from helm_tools.intake import links
    from helm_tools.run.supervisor import supervise

    if epic:
        from helm_tools.intake.upkeep import mind

        mind(run_id, lock)
        return
    if not links.of_run(run_id):
        supervise(run_id, lock)
        return
    from helm_tools.intake.upkeep import attending

    with attending(run_id):
        supervise(run_id, lock)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # what is left can be cut short at any point
