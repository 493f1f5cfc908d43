from pathlib import Path

import click

from helm_tools.cli.intake import pass_on_news
from helm_tools.cli.options import run_argument
from helm_tools.cli.output import json_option, print_json, say

GROUP = "Steering"


@click.command("cancel", epilog="Example: helmctl cancel shop-7f3a")
@run_argument
@json_option
def command(name: str, as_json: bool) -> None:
    """End a run and all its processes, and keep its work."""
    from helm_tools.run import control, registry

    run_id = registry.find(name)
    control.cancel(run_id)
    pass_on_news()
    status = registry.status_of(run_id)
    if as_json:
        print_json(status)
        return
    say(f"{run_id} is {status['state']}.")
    if status["state"] == "cancelled" and status["head"]:
        if Path(status["worktree"]).is_dir():
            say(f"Its work is kept in {status['worktree']}, until `helmctl clean` saves and removes it.")
        if status["pr_url"]:
            say(f"Its pull request is left as it is: {status['pr_url']}")
