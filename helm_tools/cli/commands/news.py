import itertools
import time

import click

from helm_tools.cli.output import json_option, print_json, say
from helm_tools.run import fleet_copies, registry
from helm_tools.run.state import SUPERVISED, State
from helm_tools.shared.inside import require_person

GROUP = "Upkeep"
POLL_SECONDS = 1
FLEET_EVERY = 10
TARGETS_EVERY = 60


@click.command("news", epilog="Example: helmctl news --follow")
@click.option("--follow", "-f", is_flag=True, help="Keep watching. The orchestrator's monitor runs this.")
@json_option
def command(follow: bool, as_json: bool) -> None:
    """Tell, once, of each run and epic that has ended or needs you."""
    from helm_tools.intake.epics import summary
    from helm_tools.run.follow import watch_targets
    from helm_tools.run.news import untold

    require_person("news")
    fleet_copies.sync_if_possible()
    watch_targets()
    if as_json:
        found = summary.up_to_date(untold())
        print_json([{"run": each.run, "state": each.data["state"], "text": each.text} for each in found])
        return
    starters, interrupted = _starters(), set[str]()
    for turn in itertools.count(1):
        if turn % FLEET_EVERY == 0:
            fleet_copies.sync_if_possible()
        if turn % TARGETS_EVERY == 0:
            watch_targets()
        for text in summary.gathered(untold(), following=follow and turn > 1):
            say(f"Helm: {text}")
        gone = {s["id"] for s in registry.statuses(SUPERVISED) if s["state"] == State.INTERRUPTED}
        for run_id in sorted(gone - interrupted):
            say(f"Helm: {run_id} was interrupted: its supervisor died. Next: helmctl resume {run_id}")
        interrupted = gone
        if follow:
            time.sleep(POLL_SECONDS)
        if not follow or _starters() != starters:  # news that nobody hears must stay untold
            return


def _starters() -> list[int]:
    """A monitor runs under a shell, which outlives a Claude Code that is killed."""
    import psutil

    try:
        return [each.pid for each in psutil.Process().parents()[:2]]
    except psutil.Error:
        return []
