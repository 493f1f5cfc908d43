"""How an epic stands, from the store alone. The command line, its summary and the board read this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from helm_tools.intake import links
from helm_tools.intake.epics import graph, storage
from helm_tools.intake.epics.model import Child, Epic
from helm_tools.run import registry
from helm_tools.run.state import ACTIVE, ENDED, Prerequisite, State
from helm_tools.store.archive import is_archived

LEAST_USD = 0.01


class EpicState(StrEnum):
    PROPOSED = "proposed"  # drawn, and not accepted
    RUNNING = "running"
    CHANGED = "changed"  # nothing new starts until the graph is accepted again
    PAUSED = "paused"  # its project is archived, or its parent issue is closed
    ESCALATED = "escalated"  # nothing more can start without a person
    READY = "ready"  # all that is left waits for a person's approval
    DONE = "done"
    CANCELLED = "cancelled"


class Unstarted(StrEnum):
    """The states of a child that has no run."""

    NEXT = "next"  # its prerequisites are met
    PENDING = "pending"  # they are on their way
    HELD = "held"  # one of them needs a person
    DONE = "done"  # its issue was closed as completed
    DROPPED = "dropped"  # its issue was closed as not planned


SUCCEEDED = (State.MERGED, State.UNCHANGED, Unstarted.DONE)
AT_WORK = (*ACTIVE, State.INTERRUPTED)
_AS_PREREQUISITE: dict[str, Prerequisite] = {
    Unstarted.HELD: Prerequisite.NEEDS_PERSON,
    Unstarted.DONE: Prerequisite.MET,
    Unstarted.DROPPED: Prerequisite.CANCELLED,
}


@dataclass(frozen=True)
class ChildView:
    key: str
    title: str
    url: str | None
    after: tuple[str, ...]  # keys of other children
    wave: int  # 0 if it has no prerequisite, else one more than the latest of them
    state: str  # its run's, or one of `Unstarted`
    merge: str
    run: str | None = None
    pr_url: str | None = None
    cost_usd: float = 0
    note: str = ""


@dataclass(frozen=True)
class EpicView:
    id: str
    title: str
    source: str
    project: str
    state: EpicState
    reason: str  # why nothing new starts, if that is so
    next_action: str
    graph: str  # a digest of the children, their text and their dependencies
    parallel: int
    budget_usd: float
    cost_usd: float
    free_usd: float  # neither spent, nor set aside for an open run
    payer: str
    children: tuple[ChildView, ...]  # each after its prerequisites
    notes: tuple[str, ...]


def all_epics() -> list[EpicView]:
    """Newest first."""
    return [view_of(storage.load(epic_id)) for epic_id in reversed(storage.ids())]


def epic_named(name: str) -> EpicView:
    return view_of(storage.load(name))


def view_of(epic: Epic) -> EpicView:
    children: dict[str, ChildView] = {}
    wave = graph.waves(epic.graph.children)
    for child in epic.graph.children:
        children[child.key] = _child(epic, child, wave[child.key], children)
    runs = [registry.status_of(link.run) for link in links.of_epic(epic.id)]
    free = epic.usd - sum(map(_committed, runs))
    state, reason, next_action = _standing(epic, list(children.values()), free)
    return EpicView(
        id=epic.id,
        title=epic.graph.title,
        source=epic.graph.source,
        project=epic.graph.project,
        state=state,
        reason=reason,
        next_action=next_action,
        graph=graph.digest(epic.graph),
        parallel=epic.parallel,
        budget_usd=epic.usd,
        cost_usd=round(sum(run["cost_usd"] for run in runs), 6),
        free_usd=round(max(free, 0), 6),
        payer=epic.environment.payer,
        children=tuple(children.values()),
        notes=epic.graph.notes,
    )


def _committed(run: registry.Status) -> float:
    return float(run["cost_usd"] if run["state"] in ENDED else max(run["cost_usd"], run["budget"]["usd"]))


def _child(epic: Epic, child: Child, wave: int, earlier: Mapping[str, ChildView]) -> ChildView:
    url = child.source if child.issue else None
    shown = ChildView(child.key, child.title, url, child.after, wave, Unstarted.NEXT, child.packet.merge)
    link = links.latest(child.source)
    if link and link.state == State.CANCELLED and (child.closed or (link.released and not epic.cancelled)):
        link = None
    if link is None:
        state, note = _unstarted(child, earlier)
        return replace(shown, state=state, note=note)
    run = registry.status_of(link.run)
    reason = run["escalation"] or next(iter(run["blockers"]), {"message": ""})
    shown = replace(shown, run=link.run, pr_url=run["pr_url"], cost_usd=run["cost_usd"], merge=run["merge"])
    return replace(shown, state=run["state"], note=reason["message"])


def _unstarted(child: Child, earlier: Mapping[str, ChildView]) -> tuple[Unstarted, str]:
    if child.closed:
        return Unstarted(child.closed), "its issue is closed"
    states = {key: earlier[key].state for key in child.after}
    before = {key: _AS_PREREQUISITE.get(state) or Prerequisite.of(state) for key, state in states.items()}
    unmet = [key for key in before if before[key] is not Prerequisite.MET]
    stuck = [f"{key} ({states[key]})" for key in unmet if before[key] is not Prerequisite.ON_ITS_WAY]
    stuck += [f"#{number} (outside the epic)" for number in child.waits_for]
    stuck += ["its project (archived)"] if is_archived(child.packet.project_dir) else []
    if stuck:
        return Unstarted.HELD, f"waits for {', '.join(stuck)}"
    note = f"written by {child.stranger}, who has no write access" if child.stranger else ""
    return Unstarted.PENDING if unmet else Unstarted.NEXT, note


def _standing(epic: Epic, children: list[ChildView], free: float) -> tuple[EpicState, str, str]:
    command = f"helmctl epic {epic.id}"
    left = [child for child in children if child.state not in (*SUCCEEDED, Unstarted.DROPPED)]
    if not epic.accepted:
        return EpicState.PROPOSED, epic.changed, "give the same command with --accept"
    if epic.cancelled:
        return EpicState.CANCELLED, "", "nothing"
    if epic.changed:
        return EpicState.CHANGED, epic.changed, f"`{command}` draws the new graph, and --accept accepts it"
    if not left:
        return EpicState.DONE, "", "nothing"
    if epic.graph.closed:
        return EpicState.PAUSED, "its parent issue is closed", f"reopen it, or `{command} --cancel`"
    if is_archived(epic.graph.project):
        return EpicState.PAUSED, "its project is archived", f"restore the project, then `{command}`"
    if epic.trouble_passes or any(child.state in AT_WORK for child in left):
        return EpicState.RUNNING, epic.trouble, "nothing"
    if epic.trouble:
        return EpicState.ESCALATED, epic.trouble, f"fix that, then `{command}`"
    if all(child.state != Unstarted.NEXT for child in left):
        return _waiting_for_person(command, left)
    if free >= LEAST_USD:
        return EpicState.RUNNING, "", "nothing"
    reason = f"its budget of ${epic.usd:g} is spent, or set aside for its open runs"
    return EpicState.ESCALATED, reason, f"{command} --usd {2 * epic.usd:g}"


def _waiting_for_person(command: str, left: Iterable[ChildView]) -> tuple[EpicState, str, str]:
    stopped = [child for child in left if child.run]
    if not stopped:
        first = next(iter(left))
        return EpicState.ESCALATED, f"{first.key} {first.note}", f"see to that, then `{command}`"
    first = min(stopped, key=lambda child: child.state == State.READY)
    reason = ", ".join(f"{child.key} is {child.state}" for child in stopped)
    if first.state == State.CANCELLED:
        return EpicState.ESCALATED, reason, f"{command} --again {first.key.removeprefix('#')}"
    state = EpicState.READY if first.state == State.READY else EpicState.ESCALATED
    return state, reason, registry.status_of(str(first.run))["next_action"]
