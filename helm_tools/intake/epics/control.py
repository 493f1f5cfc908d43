"""What a person can do with an epic: have it drawn, accept it, follow it and cancel it."""

import hashlib
import os
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from helm_tools.documents.fault import quoted, suggestion
from helm_tools.forge.address import parse_issue
from helm_tools.intake import links, packets
from helm_tools.intake.epics import graph, storage, summary
from helm_tools.intake.epics.advance import advance
from helm_tools.intake.epics.graph import Child, Graph
from helm_tools.intake.epics.sources import read_graph, read_plan
from helm_tools.intake.epics.storage import Epic
from helm_tools.intake.epics.view import (
    EpicState,
    EpicView,
    epic_named,
    link_of,
    same_task,
    stacked_on,
    view_of,
)
from helm_tools.intake.jobs import explained
from helm_tools.intake.tracker import find_issue, tracker_of
from helm_tools.intake.upkeep import catch_up
from helm_tools.policy.authority import authority
from helm_tools.policy.load import load_policy
from helm_tools.run import control, environment, registry
from helm_tools.run.follow import refresh, revive_if_interrupted
from helm_tools.run.state import State
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.inside import require_person
from helm_tools.shared.text import some
from helm_tools.store import events

POLL_SECONDS = 0.5
LOOK_AGAIN_SECONDS = 30


def source_of(name: str, folder: Path | None) -> str:
    """`name` is an epic's id, a parent issue's address or number, or a plan's path."""
    if known := storage.lookup(name):
        return known.graph.source
    if parse_issue(name) or "://" in name:
        return find_issue(name, folder)[1].url
    return os.path.realpath(os.path.expanduser(name))


def propose(
    source: str,
    folder: Path | None,
    *,
    test_command: str | None = None,
    accepting: bool = False,
    seen: str | None = None,
) -> Epic:
    """The epic as it would be accepted now, or the stored one if that still holds. Nothing is stored.

    Edited text replaces the accepted text only when `accepting`, and a stranger's only if it was `seen`.
    """
    known = storage.lookup(source)
    command = test_command or (known.test_command if known else None)
    now = _read(source, known, folder, command)
    if known is None:
        return _fresh(_new_id(now), now, command)
    edited, digest = graph.edited(known.graph, now), graph.digest(now)
    finished = view_of(replace(known, changed="")).state in (EpicState.DONE, EpicState.CANCELLED)
    anew = [child for child in edited if links.latest(child.source) and not link_of(child)]
    renamed = [f"{child.key} is a new task" for child in anew] if finished else []
    changed = "; ".join(filter(None, [graph.changes(known.graph, now), some(renamed, graph.MOST_CHANGES)]))
    differing = [*(child.key for child in edited), *["the plan"] * (_limits(known.graph) != _limits(now))]
    taken = seen == digest or (accepting and not any(child.stranger for child in edited))
    note = f"The text or settings of {', '.join(differing)} differ from what was accepted."
    if not (changed or known.cancelled or (differing and taken) or command != known.test_command):
        notes = (f"{note} To take them: --accept --graph {digest}",) if differing else ()
        return replace(known, graph=replace(graph.with_news(known.graph, now), notes=notes), changed="")
    notes = (note,) if differing and not finished else ()
    epic = replace(
        _fresh(known.id, replace(now, notes=notes), command), changed=changed, settled=known.settled
    )
    if finished and not now.issue and not any(_carries_on(child, known.graph) for child in now.children):
        ended = (link.run for link in links.of_epic(known.id) if link.ended)
        return replace(epic, settled=tuple(ended))  # another plan in the same file, with its own limits
    return replace(  # a limit stays as the person set it, unless the plan itself now names another
        epic,
        parallel=known.parallel if known.graph.parallel == now.parallel else epic.parallel,
        usd=known.usd if known.graph.usd == now.usd else epic.usd,
        stack=known.stack if known.graph.stack == now.stack else epic.stack,
    )


def _limits(plan: Graph) -> tuple[int | None, float | None, bool]:
    return plan.parallel, plan.usd, plan.stack


def _carries_on(child: Child, earlier: Graph) -> bool:
    return any(it.key == child.key and same_task(child.packet, it.packet) for it in earlier.children)


def _fresh(epic_id: str, now: Graph, test_command: str | None) -> Epic:
    policy = load_policy()
    usd = now.usd or sum(authority(child.packet, policy).usd for child in now.children if not child.closed)
    strictest = max((child.packet for child in now.children), key=lambda packet: bool(packet.setup_command))
    kept = environment.capture(os.environ, strictest, policy)
    parallel = now.parallel or policy.limits.parallel_runs
    return Epic(epic_id, now, parallel, usd, test_command, kept, stack=now.stack)


def _read(source: str, known: Epic | None, folder: Path | None, test_command: str | None) -> Graph:
    if known and known.graph.issue:
        tracker = tracker_of(known.graph.project, load_policy())
        parent = tracker.issue(known.graph.issue)
    elif parse_issue(source):
        tracker, parent = find_issue(source, folder)
    elif test_command:
        raise BadInput("--test-command is for an epic of issues", "set test_command in the plan")
    else:
        return known.graph if known and not os.path.exists(source) else read_plan(Path(source))
    template = packets.template_for(tracker, test_command)
    return read_graph(tracker, parent, template, known.graph if known else None)


def _new_id(of: Graph) -> str:
    name = f"{Path(of.project).name}-{of.issue}" if of.issue else Path(of.source).stem
    plain = f"epic-{re.sub(r'[^a-z0-9]+', '-', name.lower())[-30:].strip('-')}".strip("-")
    return f"{plain}-{hashlib.sha256(os.fsencode(of.source)).hexdigest()[:4]}"


def accept(epic: Epic, seen: str | None = None) -> None:
    """Store the graph that the person saw, and its limits. `seen` is its digest. `advance` then starts it."""
    require_person("epic")
    digest = graph.digest(epic.graph)
    if seen is not None and seen != digest:
        message = f"the graph is now {digest}, not {quoted(seen)}"
        raise HelmError(message, "draw it again, and accept that one", code="graph_changed")
    with storage.in_hand(epic.id):
        storage.save(replace(epic, graph=replace(epic.graph, notes=()), accepted=True, changed=""), live=True)
        summary.hand_back(epic)
        limits = f"{epic.parallel} at a time, ${epic.usd:g} in all" + (", stacked" if epic.stack else "")
        events.append("", "epic", f"accepted the graph {digest} of {epic.id}: {limits}", {"epic": epic.id})


def start_again(epic: Epic, key: str) -> None:
    """Let a child whose run was cancelled have a new one, and so those that were built on that run."""
    require_person("epic")
    children = {child.key.removeprefix("#"): child for child in epic.graph.children}
    if (child := children.get(key.removeprefix("#"))) is None:
        raise BadInput(f"{epic.id} has no child {quoted(key)}", suggestion(key, children))
    link = links.latest(child.source)
    if link is None or link.state != State.CANCELLED:
        fact = f"its run {link.run} is {link.state}" if link else "it has not started"
        raise BadInput(f"{child.key} cannot start again: {fact}", "only a cancelled run is replaced")
    with storage.in_hand(epic.id):
        for upper in reversed(stacked_on(link.run, view_of(epic).children)):
            control.cancel(str(upper.run), f"{child.key}, below it, starts again")
            links.release(str(upper.run))
        links.release(link.run)


def cancel(epic_id: str) -> None:
    """Start nothing more, and cancel the runs that it started. Accepting it again carries on from there."""
    require_person("epic")
    with storage.in_hand(epic_id):
        storage.save(replace(storage.load(epic_id), cancelled=True), live=False)
        events.append("", "epic", f"cancelled the epic {epic_id}", {"epic": epic_id})
        troubles = []
        # The queued ones go first, or each would start in the place of the one before.
        for link in sorted(links.of_epic(epic_id), key=lambda link: link.state != State.QUEUED):
            try:
                if not link.ended:
                    control.cancel(link.run, "its epic was cancelled")
                    links.release(link.run)
            except HelmError as error:  # the others must not go on spending
                if error.code != "ended":
                    troubles.append(error)
        if troubles:
            raise troubles[0]


def nudge(epic_id: str) -> list[str]:
    """Look at its pull requests, and move it on. Says what went wrong."""
    troubles = refresh([child.run for child in epic_named(epic_id).children if child.run])
    try:
        advance(epic_id)
    except HelmError as error:
        return [*troubles, explained(error)]
    return troubles + catch_up()


def follow(epic_id: str, watch: Callable[[EpicView], None]) -> EpicView:
    """Until it is done or needs a person. Its runs' supervisors move it on; this only makes sure."""
    nudged = time.monotonic()
    while True:
        view = epic_named(epic_id)
        watch(view)
        for child in view.children:
            if child.run and child.state == State.INTERRUPTED:
                revive_if_interrupted(registry.status_of(child.run))
        if view.state is not EpicState.RUNNING or time.monotonic() - nudged > LOOK_AGAIN_SECONDS:
            nudge(epic_id)
            nudged = time.monotonic()
            if (view := epic_named(epic_id)).state is not EpicState.RUNNING:
                return view
        time.sleep(POLL_SECONDS)
