import click

from helm_tools.cli.options import run_ids
from helm_tools.cli.output import json_option, show
from helm_tools.run import registry
from helm_tools.shared.inside import require_person

GROUP = "Upkeep"


@click.command("clean", epilog="Example: helmctl clean --dry-run")
@click.argument("names", metavar="[RUN]...", nargs=-1, shell_complete=run_ids)
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@json_option
def command(names: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Remove the worktrees of ended runs, after saving their work, and old logs."""
    from helm_tools.run.tidy import clean, prune_logs

    require_person("clean")
    results = clean([registry.find(name) for name in names], dry_run=dry_run)
    logs = [] if names else prune_logs(dry_run=dry_run)
    lines = [f"{each.id}: {each.line}" for each in results]
    if logs:
        verb = "Would remove" if dry_run else "Removed"
        lines.append(f"{verb} the logs of old proofs and reviews: {len(logs)}.")
    show(results, lines or "Nothing to clean.", as_json)
