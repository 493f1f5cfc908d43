import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from helm_tools.cli.following import INTERRUPTED_BY_KEYBOARD, Amount, detach_option
from helm_tools.cli.intake import test_command_option, warn_of
from helm_tools.cli.output import json_option, print_json, say
from helm_tools.cli.project import dir_option

if TYPE_CHECKING:
    from helm_tools.intake.epics.model import Epic
    from helm_tools.intake.epics.view import EpicView

GROUP = "Intake"
EXAMPLES = """\b
Examples:
  helmctl epic https://github.com/team/shop/issues/40
  helmctl epic '#40' --accept --parallel 3 --usd 60 --detach
  helmctl epic plan.yaml --show
  helmctl epic

\b
Exit codes: 0 done, or ready; 2 bad input; 3 it needs you, or is not accepted; 4 cancelled.
"""
_EXIT_CODES = {"done": 0, "ready": 0, "cancelled": 4}


@click.command("epic", epilog=EXAMPLES)
@click.argument("name", metavar="[EPIC]", required=False)
@click.option("--show", is_flag=True, help="Draw it, and start nothing.")
@click.option("--accept", "--yes", "-y", is_flag=True, help="Accept the graph without being asked.")
@click.option(
    "--graph", "seen", metavar="DIGEST", help="Accept it only if it is still the graph that was drawn."
)
@click.option("--parallel", type=click.IntRange(1, 1000), metavar="N", help="Children at work at once.")
@click.option("--usd", "--budget", type=Amount("usd"), help="Dollars for all its runs together.")
@click.option("--again", metavar="CHILD", multiple=True, help="Give a cancelled child a new run.")
@click.option("--cancel", is_flag=True, help="Start nothing more, and cancel its runs.")
@dir_option
@test_command_option
@detach_option
@json_option
def command(
    name: str | None,
    show: bool,
    accept: bool,
    seen: str | None,
    parallel: int | None,
    usd: float | None,
    again: tuple[str, ...],
    cancel: bool,
    folder: Path | None,
    test_command: str | None,
    detach: bool,
    as_json: bool,
) -> None:
    """Run a parent issue's children, or a plan, in the order of their dependencies.

    EPIC is the parent's address or number, a plan file, or an epic's id. With none, the epics are listed.
    """
    from helm_tools.intake.epics import control, storage, view
    from helm_tools.shared.inside import require_person

    accept = accept or seen is not None
    if sum([show, cancel, accept or bool(again)]) > 1:
        raise click.UsageError("--show and --cancel go with neither each other, --accept nor --again.")
    if name is None:
        if accept or cancel or again or usd or parallel:
            raise click.UsageError("Name the epic.")
        _list(as_json)
        return
    if not show:
        require_person("epic")
    source = control.source_of(name, folder)
    if cancel:
        control.cancel(epic_id := storage.load(source).id)
        _finish(epic_id, as_json=as_json, detach=True)
    found = control.propose(source, folder, test_command=test_command, accepting=accept, seen=seen)
    epic = replace(found, parallel=parallel or found.parallel, usd=usd or found.usd)
    if show:
        _print(view.view_of(epic), as_json)
        return
    if not epic.accepted:
        _ask(epic, accept=accept, as_json=as_json)
    elif epic.graph.notes:
        say(f"Note: {' '.join(epic.graph.notes)}", err=True)
    if not epic.accepted or epic != found or seen is not None:
        control.accept(epic, seen)
    for key in again:
        control.start_again(epic, key)
    _finish(epic.id, as_json=as_json, detach=detach)


def _list(as_json: bool) -> None:
    from helm_tools.cli import epic_view
    from helm_tools.intake.epics.view import all_epics

    if as_json:
        print_json(all_epics())
    else:
        epic_view.show_all(all_epics())


def _print(view: "EpicView", as_json: bool) -> None:
    from helm_tools.cli import epic_view

    if as_json:
        print_json(view)
    else:
        epic_view.show_one(view)


def _ask(epic: "Epic", *, accept: bool, as_json: bool) -> None:
    """Returns only if the person accepts it."""
    from helm_tools.cli import epic_view
    from helm_tools.intake.epics.view import view_of

    view = view_of(epic)
    epic_view.show_one(view, err=as_json)
    warn_of(child.packet for child in epic.graph.children)
    if accept or (sys.stdin.isatty() and click.confirm("\nStart it?", err=True)):
        return
    say(f"\nNothing new was started. To accept this graph, add: --accept --graph {view.graph}", err=True)
    if as_json:
        print_json(view)
    sys.exit(3)


def _finish(epic_id: str, *, as_json: bool, detach: bool) -> NoReturn:
    from helm_tools.cli import epic_view
    from helm_tools.intake.epics import control
    from helm_tools.intake.epics.view import epic_named

    try:
        troubles = control.nudge(epic_id)
        for trouble in troubles:
            say(f"warning: {trouble}", err=True)
        watch = (lambda _: None) if as_json else epic_view.Progress()
        view = epic_named(epic_id) if detach else control.follow(epic_id, watch)
    except KeyboardInterrupt:
        say(f"\n{epic_id} goes on. `helmctl epic {epic_id}` follows it, and --cancel ends it.", err=True)
        sys.exit(INTERRUPTED_BY_KEYBOARD)
    if as_json or view.state != "running":
        _print(view, as_json)
    else:
        say(f"{epic_id} is running. Follow it with `helmctl epic {epic_id}`.")
    sys.exit(0 if detach and not (troubles and view.state == "escalated") else _EXIT_CODES.get(view.state, 3))
