"""Moves an epic on: reads its graph again, starts the children that may start, and says how it stands."""

import math
from dataclasses import replace
from pathlib import Path

from helm_tools.forge.errors import ForgeUnavailable
from helm_tools.git.remote import RemoteUnreachable
from helm_tools.intake import comments, issue, launch, links
from helm_tools.intake.epics import drawing, graph, storage
from helm_tools.intake.epics.from_file import read_plan
from helm_tools.intake.epics.from_forge import read_graph
from helm_tools.intake.epics.model import Child, Epic, Graph
from helm_tools.intake.epics.view import AT_WORK, LEAST_USD, EpicState, EpicView, Unstarted, view_of
from helm_tools.intake.jobs import explained
from helm_tools.intake.tracker import Tracker, tracker_of
from helm_tools.notify import announce
from helm_tools.policy.load import load_policy
from helm_tools.run import queue
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.templates import render
from helm_tools.store import events

_PASSING = (ForgeUnavailable, RemoteUnreachable)
_UNSTARTED = (Unstarted.NEXT, Unstarted.PENDING, Unstarted.HELD)
_NEWS = {EpicState.DONE: "is done", EpicState.CHANGED: "has changed", EpicState.ESCALATED: "needs you"}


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
                _start_children(epic, tracker, started)
            view = view_of(epic)
            if tracker and epic.graph.issue:
                summary = render("epic_summary.md.j2", epic=view, lanes=drawing.lanes(view.children))
                comments.put(tracker.issues, epic.graph.source, epic.graph.issue, summary)
        except HelmError as error:
            _keep(replace(epic, trouble=explained(error), trouble_passes=isinstance(error, _PASSING)))
            raise
        _keep(epic)
        return started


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


def _start_children(epic: Epic, tracker: Tracker | None, started: list[str]) -> None:
    """A child that cannot start holds up no other. The first such trouble is raised at the end."""
    failed: dict[str, HelmError] = {}
    while chosen := _next_child(epic, view := view_of(epic), set(failed)):
        try:
            started.append(_start(epic, _with_share(chosen, view), tracker))
        except _PASSING:
            raise
        except HelmError as error:
            message = f"{chosen.key} could not start: {error.message}"
            failed[chosen.key] = HelmError(message, error.next_step, code=error.code)
        queue.dispatch()
    if failed:
        raise next(iter(failed.values()))


def _next_child(epic: Epic, view: EpicView, failed: set[str]) -> Child | None:
    at_work = sum(child.state in AT_WORK for child in view.children)
    if view.state is not EpicState.RUNNING or at_work >= epic.parallel or view.free_usd < LEAST_USD:
        return None
    ready = {child.key for child in view.children if child.state == Unstarted.NEXT} - failed
    return next((child for child in epic.graph.children if child.key in ready), None)


def _with_share(child: Child, view: EpicView) -> Child:
    """An even share of what is free, so that the runs' budgets never add up to more than the epic's."""
    unstarted = sum(other.state in _UNSTARTED for other in view.children)
    share = max(math.floor(round(view.free_usd / unstarted * 100, 6)) / 100, LEAST_USD)
    budget = replace(child.packet.budget, usd=min(share, child.packet.budget.usd or load_policy().limits.usd))
    return replace(child, packet=replace(child.packet, budget=budget))


def _start(epic: Epic, child: Child, tracker: Tracker | None) -> str:
    if tracker and child.issue:
        kept = epic.environment
        return issue.take(
            tracker, child.source, child.issue, lambda: child.packet, epic=epic.id, environment=kept
        ).run
    run = launch.on_fresh_branch(child.packet)
    launch.enqueue(run, child.source, epic=epic.id, environment=epic.environment)
    return run.id


def _keep(epic: Epic) -> None:
    view, was_live = view_of(epic), epic.id in storage.ids(live=True)
    storage.save(epic, live=view.state not in (EpicState.DONE, EpicState.CANCELLED))
    if was_live and view.state in _NEWS:
        text = f'The epic {epic.id} ("{view.title:.80}") {_NEWS[view.state]}'
        text += (
            f": {view.reason}. Next: {view.next_action}" if view.reason else f", for ${view.cost_usd:.2f}."
        )
        announce(view.project, f"{view.graph}-{text}", f"Helm: {epic.id} {_NEWS[view.state]}", text)
        if view.state is EpicState.DONE:
            events.append("", "epic", text, {"epic": epic.id})
