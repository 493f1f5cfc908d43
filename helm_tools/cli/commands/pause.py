import click

from helm_tools.cli.intake import pass_on_news
from helm_tools.cli.options import run_argument
from helm_tools.cli.output import json_option, show

GROUP = "Steering"


@click.command("pause", epilog="Example: helmctl pause shop-7f3a")
@run_argument
@json_option
def command(name: str, as_json: bool) -> None:
    """Stop a run's work until you resume it."""
    from helm_tools.run import control, registry

    run_id = registry.find(name)
    control.pause(run_id)
    pass_on_news()
    status = registry.status_of(run_id)
    where = f"{run_id} is {status['state']}. Its worktree is {status['worktree']}"
    show(status, [where, f"Next: {status['next_action']}"], as_json)
