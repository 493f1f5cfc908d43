"""Moves an epic on: reads its graph again, starts the children that may start, and says how it stands."""

import fcntl
import os
import time
from dataclasses import replace
from pathlib import Path

from helm_tools.forge.model import ForgeUnavailable
from helm_tools.git.remote import RemoteUnreachable
from helm_tools.intake import issue, launch, links
from helm_tools.intake.epics import funds, graph, storage, summary
from helm_tools.intake.epics.graph import Child, Graph
from helm_tools.intake.epics.sources import read_graph, read_plan
from helm_tools.intake.epics.storage import Epic
from helm_tools.intake.epics.view import (
    AT_WORK,
    UNSTARTED,
    ChildView,
    EpicState,
    EpicView,
    Unstarted,
    view_of,
)
from helm_tools.intake.jobs import explained
from helm_tools.intake.tracker import Tracker, put_comment, tracker_of
from helm_tools.notify.notices import announce
from helm_tools.policy.load import load_policy
from helm_tools.run import control, fleet_copies, lock, news, queue
from helm_tools.run import events as e
from helm_tools.run import storage as runs
from helm_tools.run.state import State
from helm_tools.shared import disk, process, runtime
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.paths import own_locations, state_subdir
from helm_tools.shared.stops import Stop
from helm_tools.shared.templates import render
from helm_tools.store import events


def advance(epic_id: str) -> list[str]:
    """The runs that it started. Any number of processes may call it, at any time."""
    with storage.in_hand(epic_id):
        epic = storage.load(epic_id)
        started: list[str] = []
        try:
            tracker = tracker_of(epic.graph.project, load_policy()) if epic.graph.issue else None
            if not epic.cancelled:
                epic = replace(_read_again(epic, tracker), trouble="", trouble_passes=False)
                _stop_closed(epic, tracker)
                _resume_those_short_of_money(epic)
                _start_children(epic, tracker, started)
            view = view_of(epic)
            if tracker and epic.graph.issue:
                table = render("epic_summary.md.j2", epic=view, lanes=summary.lanes(view.children))
                put_comment(tracker.issues, epic.graph.source, epic.graph.issue, table)
        except HelmError as error:
            _keep_trouble(epic, error)
            raise
        _keep(replace(epic, trouble_since=None))
        if any(child.run and child.state in AT_WORK and _was_launched(child) for child in view.children):
            ensure_minder(epic.id)
        return started


def _was_launched(child: ChildView) -> bool:
    """Its supervisor starts a minder too, unless it dies first."""
    return child.state == State.INTERRUPTED or lock.is_held(str(child.run))


def passes(error: Exception) -> bool:
    return isinstance(error, ForgeUnavailable | RemoteUnreachable) or disk.caused(error)


def _keep_trouble(epic: Epic, error: HelmError) -> None:
    since = epic.trouble_since or time.time()
    epic = replace(epic, trouble=explained(error), trouble_passes=passes(error), trouble_since=since)
    _keep(epic)
    if not epic.trouble_passes or epic.cancelled:
        return
    ensure_minder(epic.id)
    if time.time() - since >= news.LONG_WAIT_SECONDS:
        text = f"{epic.id} is waiting: {error.message}. Helm tries again by itself"
        announce(epic.graph.project, f"{epic.id}-waits-{since:.0f}", f"Helm: {epic.id} is waiting", text)


def _read_again(epic: Epic, tracker: Tracker | None) -> Epic:
    try:
        now = _graph_now(epic.graph, tracker)
    except BadInput as error:
        return replace(epic, changed=error.message)
    return replace(epic, graph=graph.with_news(epic.graph, now), changed=graph.changes(epic.graph, now))


def _graph_now(accepted: Graph, tracker: Tracker | None) -> Graph:
    if tracker and accepted.issue and accepted.template:
        return read_graph(tracker, tracker.issue(accepted.issue), accepted.template, accepted)
    plan = Path(accepted.source)
    return read_plan(plan) if plan.exists() else accepted


def _stop_closed(epic: Epic, tracker: Tracker | None) -> None:
    for child in epic.graph.children:
        if tracker and child.closed and (link := links.latest(child.source)) and not link.ended:
            issue.stop(tracker, link.run, "its issue was closed")


def _resume_those_short_of_money(epic: Epic) -> None:
    """Another run may have left some since, or the person may have raised the epic's budget."""
    for status in funds.runs_of(epic):
        code = (status["escalation"] or {}).get("code")
        if status["state"] != State.ESCALATED or code != Stop.BUDGET_USD or fleet_copies.is_copy(status):
            continue
        view = view_of(epic)
        if not _has_room(epic, view) or view.state not in (EpicState.RUNNING, EpicState.ESCALATED):
            return
        # A supervisor that is still there moves the epic on when it leaves.
        with control.controls(status["id"]), lock.taken(status["id"]) as held:
            before = runs.load(status["id"])
            if held is not None and before.state is State.ESCALATED:
                run = funds.Lender(epic.id).lend(before)
                if run.limits.usd > before.limits.usd:
                    runs.apply(run.id, e.Resumed(run.limits))
        queue.dispatch()


def _start_children(epic: Epic, tracker: Tracker | None, started: list[str]) -> None:
    """A child that cannot start holds up no other. The first such trouble is raised at the end."""
    failed: dict[str, HelmError] = {}
    while chosen := _next_child(epic, view := view_of(epic), set(failed)):
        child = next(each for each in epic.graph.children if each.key == chosen.key)
        child = funds.with_share(
            child, view.available_usd, sum(it.state in UNSTARTED for it in view.children)
        )
        try:
            started.append(_start(epic, child, chosen.below, tracker))
            funds.balance(epic, started[-1])
        except HelmError as error:
            if passes(error):
                raise
            message = f"{chosen.key} could not start: {error.message}"
            failed[chosen.key] = HelmError(message, error.next_step, code=error.code)
        queue.dispatch()
    if failed:
        raise next(iter(failed.values()))


def _has_room(epic: Epic, view: EpicView) -> bool:
    at_work = sum(child.state in AT_WORK for child in view.children)
    return at_work < epic.parallel and view.available_usd >= funds.LEAST_USD


def _next_child(epic: Epic, view: EpicView, failed: set[str]) -> ChildView | None:
    if view.state is not EpicState.RUNNING or not _has_room(epic, view):
        return None
    return next((it for it in view.children if it.state == Unstarted.NEXT and it.key not in failed), None)


def _start(epic: Epic, child: Child, below: tuple[str, ...], tracker: Tracker | None) -> str:
    if below:
        launch.check_stackable()
    kept = epic.environment
    if tracker and child.issue:
        return issue.take(
            tracker,
            child.source,
            child.issue,
            lambda: child.packet,
            epic=epic.id,
            environment=kept,
            below=below,
        ).run
    run = launch.on_fresh_branch(child.packet)
    launch.enqueue(run, child.source, epic=epic.id, environment=kept, below=below)
    return run.id


def _keep(epic: Epic) -> None:
    view, was_live = view_of(epic), epic.id in storage.ids(live=True)
    if was_live:  # first: once it is stored as done, nobody comes by again
        summary.tell(view)
    storage.save(epic, live=view.state not in (EpicState.DONE, EpicState.CANCELLED))
    if was_live and view.state is EpicState.DONE:
        text = f'The epic {epic.id} ("{view.title:.80}") is done, for ${view.cost_usd:z.2f}.'
        events.append("", "epic", text, {"epic": epic.id})


def ensure_minder(epic_id: str) -> None:
    """Start `upkeep.mind`. An epic has one at most: it inherits a lock, and holds it for its whole life."""
    folder = state_subdir("epics")
    with (folder / f"{epic_id}.lock").open("a") as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        helmctl = runtime.helmctl_argv(runtime.lasting_copy())
        argv = [*helmctl, "supervise", "--epic", epic_id, str(held.fileno())]
        env = os.environ | own_locations()
        process.detach(argv, env=env, log=folder / f"{epic_id}.log", keep=[held.fileno()])
