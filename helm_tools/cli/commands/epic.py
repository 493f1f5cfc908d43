from dataclasses import replace
from pathlib import Path

import click

from helm_tools.cli.options import Amount, WithExamples, detach_option, dir_option, test_command_option
from helm_tools.cli.output import json_option, say
from helm_tools.shared.inside import require_person


@click.command(cls=WithExamples)
@click.argument("name", metavar="[EPIC]", required=False)
@click.option("--show", is_flag=True, help="Draw it, and start nothing.")
@click.option("--accept", "--yes", "-y", is_flag=True, help="Accept the graph without being asked.")
@click.option(
    "--graph", "seen", metavar="DIGEST", help="Accept it only if it is still the graph that was drawn."
)
@click.option("--parallel", type=click.IntRange(1, 1000), metavar="N", help="Children at work at once.")
@click.option("--usd", "--budget", type=Amount("usd"), help="Dollars for all its runs together.")
@click.option("--stack/--no-stack", default=None, help="Start a child once its prerequisites are ready.")
@click.option("--again", metavar="CHILD", multiple=True, help="Give a cancelled child a new run.")
@click.option("--cancel", is_flag=True, help="Start nothing more, and cancel its runs.")
@dir_option
@test_command_option
@detach_option
@json_option
def epic_command(
    name: str | None,
    show: bool,
    accept: bool,
    seen: str | None,
    parallel: int | None,
    usd: float | None,
    stack: bool | None,
    again: tuple[str, ...],
    cancel: bool,
    folder: Path | None,
    test_command: str | None,
    detach: bool,
    as_json: bool,
) -> None:
    """Run a parent issue's children, or a plan, in the order of their dependencies.

    EPIC is the parent's address or number, a plan file, or an epic's id. With none, the epics are listed.

    Examples:
      helmctl epic https://github.com/team/shop/issues/40
      helmctl epic '#40' --accept --parallel 3 --usd 60 --detach
      helmctl epic plan.yaml --show
      helmctl epic plan.yaml --stack
      helmctl epic

    Exit codes: 0 done, or ready; 2 bad input; 3 it needs you, or is not accepted; 4 cancelled.
    """
    from helm_tools.cli import epic_view, output
    from helm_tools.intake import launch
    from helm_tools.intake.epics import control, storage, view

    accept = accept or seen is not None
    if sum([show, cancel, accept or bool(again)]) > 1:
        raise click.UsageError("--show and --cancel go with neither each other, --accept nor --again.")
    if name is None:
        if accept or cancel or again or usd or parallel or stack is not None:
            raise click.UsageError("Name the epic.")
        epics = view.all_epics()
        output.show(epics, epic_view.listing(epics), as_json)
        return
    if not show:
        require_person("epic")
    source = control.source_of(name, folder)
    if cancel:
        control.cancel(epic_id := storage.load(source).id)
        epic_view.follow_and_exit(epic_id, as_json=as_json, detach=True)
    found = control.propose(source, folder, test_command=test_command, accepting=accept, seen=seen)
    epic = replace(found, parallel=parallel or found.parallel, usd=usd or found.usd)
    epic = epic if stack is None else replace(epic, stack=stack)
    if epic.stack:
        launch.check_stackable()
    if show:
        epic_view.report(view.view_of(epic), as_json)
        return
    if not epic.accepted:
        epic_view.confirm(epic, accept=accept, as_json=as_json)
    elif epic.graph.notes:
        say(f"Note: {' '.join(epic.graph.notes)}", err=True)
    if not epic.accepted or epic != found or seen is not None:
        control.accept(epic, seen)
    for key in again:
        control.start_again(epic, key)
    epic_view.follow_and_exit(epic.id, as_json=as_json, detach=detach)
