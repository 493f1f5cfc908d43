"""Commands that start runs from issues: one that is named, each that is labelled, or an epic's."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from helm_tools.cli.following import announce, follow_and_exit
from helm_tools.cli.intake import pass_on_news, stop_on_signals
from helm_tools.cli.options import Amount, WithExamples, detach_option, dir_option, test_command_option
from helm_tools.cli.output import json_option, log, say, show, warn
from helm_tools.run.follow import refresh
from helm_tools.run.state import ENDED
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person
from helm_tools.shared.paths import policy_file


@click.command(cls=WithExamples)
@click.argument("reference", metavar="ISSUE")
@dir_option
@test_command_option
@click.option("--again", is_flag=True, help="Start a new run if the issue's run has ended.")
@detach_option
@json_option
def issue_command(
    reference: str, folder: Path | None, test_command: str | None, again: bool, detach: bool, as_json: bool
) -> None:
    """Start the run for an issue, or find it, and follow it.

    ISSUE is its address, or its number. An open pull request that closes it is adopted.

    Examples:
      helmctl issue https://github.com/team/shop/issues/12
      helmctl issue '#12' --dir ~/shop --test-command 'make test' --detach

    Exit codes: 0 merged, ready or unchanged; 2 bad input; 3 it needs you; 4 cancelled.
    """
    from helm_tools.intake.issue import take_named
    from helm_tools.run import queue, registry, storage
    from helm_tools.store import events

    require_person("issue")
    seen = events.chain_head()[0]
    taken = take_named(reference, folder, test_command=test_command, again=again)
    if taken.is_new:
        announce(storage.load(taken.run), as_json=as_json)
        queue.dispatch(own=[taken.run])
    else:
        warn(refresh([taken.run]))
        ended = registry.status_of(taken.run)["state"] in ENDED
        hint = " It has ended; --again starts another." if ended else ""
        say(f"That issue has the run {taken.run} already.{hint}", err=as_json)
    follow_and_exit(taken.run, as_json=as_json, detach=detach, after=seen)


@click.command(cls=WithExamples)
@click.option("--once", is_flag=True, help="Poll once. Exit with 1 if a project or an issue failed.")
@click.option(
    "--interval",
    type=Amount("seconds"),
    default=60,
    metavar="S",
    help="Seconds between polls; 60 if not given.",
)
@json_option
def watch_command(once: bool, interval: float, as_json: bool) -> None:
    """Start a run for each issue that someone trusted labels.

    Removing the label, or closing the issue, stops its run. `helmctl serve` does this too.

    Examples:
      helmctl watch
      helmctl watch --once --json

    In the policy:
      watch:
        - {project_dir: ~/shop, label: helm}
    """
    from helm_tools.intake import jobs, links, serve, watch
    from helm_tools.policy.load import load_policy

    require_person("watch")
    if as_json and not once:
        raise BadInput("--json prints one value, and `watch` does not end", "add --once")
    if not (watched := load_policy().watch) and not links.open_on_issues():
        next_step = f"add `watch: [{{project_dir: ~/shop}}]` to {policy_file()}"
        raise BadInput("the policy lists no project to watch", next_step, code="nothing_watched")
    if not once:
        stop = stop_on_signals()
        log(f"watching {', '.join(f'{entry.project_dir} ({entry.label})' for entry in watched)}")
        jobs.repeat([serve.polling(interval)], stop, log)
        return
    outcomes = list(watch.poll())
    pass_on_news()
    show(outcomes, "\n".join(map(str, outcomes)) or "Nothing new.", as_json)
    sys.exit(any(outcome.action == "failed" for outcome in outcomes))


@click.command(cls=WithExamples)
@click.argument("name", metavar="[EPIC]", required=False)
@click.option("--show", "only_show", is_flag=True, help="Draw it, and start nothing.")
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
    only_show: bool,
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
    from helm_tools.cli import epic_view
    from helm_tools.intake import launch
    from helm_tools.intake.epics import control, storage, view

    accept = accept or seen is not None
    if sum([only_show, cancel, accept or bool(again)]) > 1:
        raise click.UsageError("--show and --cancel go with neither each other, --accept nor --again.")
    if name is None:
        if accept or cancel or again or usd or parallel or stack is not None:
            raise click.UsageError("Name the epic.")
        epics = view.all_epics()
        show(epics, epic_view.listing(epics), as_json)
        return
    if not only_show:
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
    if only_show:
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
