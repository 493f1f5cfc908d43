"""What the commands that follow a run share: their flags, their progress and their exit code."""

import sys
from typing import TYPE_CHECKING, NoReturn

from helm_tools.cli.intake import pass_on_news
from helm_tools.cli.output import print_json, say, warn
from helm_tools.run import registry
from helm_tools.run.follow import follow
from helm_tools.run.state import ACTIVE, exit_code

if TYPE_CHECKING:
    from helm_tools.run.record import Run

INTERRUPTED_BY_KEYBOARD = 130


def follow_and_exit(
    run_id: str, *, as_json: bool, detach: bool = False, timeout: float | None = None, after: int = 0
) -> NoReturn:
    """`after` is the last event that the person has no need to see again."""
    from helm_tools.cli import run_view

    try:
        if detach:
            status = registry.status_of(run_id)
        elif as_json:
            status = follow(run_id, timeout, lambda _: None)
        else:
            with run_view.shown(run_id, after) as watch:
                status = follow(run_id, timeout, watch)
        pass_on_news()
    except KeyboardInterrupt:
        say(
            f"\n{run_id} goes on. `helmctl wait {run_id}` follows it; `helmctl cancel {run_id}` ends it.",
            err=True,
        )
        sys.exit(INTERRUPTED_BY_KEYBOARD)
    if as_json:
        print_json(status)
    elif detach and status["state"] in ACTIVE:
        say(f"{run_id} is {status['state']}. Follow it with `helmctl wait {run_id}`.")
    else:
        say()
        run_view.show_one(status)
    sys.exit(0 if detach else exit_code(status["state"]))


def announce_and_submit(run: "Run", *, as_json: bool) -> None:
    from helm_tools.run.start import submit

    announce(run, as_json=as_json)
    submit(run)


def announce(run: "Run", *, as_json: bool) -> None:
    """Say who pays and what the run may do, before it has copied or spent anything."""
    from helm_tools.draft.cautions import cautions_for, forge_cautions
    from helm_tools.policy.authority import authority
    from helm_tools.policy.load import load_policy
    from helm_tools.run import backend

    granted = authority(run.packet, load_policy())
    merging = "merges by itself when clean" if granted.merge == "when_clean" else "stops for your approval"
    say(f"{run.id}: {run.packet.branch_name} → {run.packet.pr_target}, {merging}", err=as_json)
    say(
        f"Paid for by {run.environment.payer}; at most ${granted.usd:g} and {granted.minutes:g} minutes.",
        err=as_json,
    )
    for note in granted.notes:
        say(f"Note: {note}", err=as_json)
    if backend.of(run).is_here:  # a worker gives its own
        warn([*cautions_for(run.packet), *forge_cautions(run.project)])
