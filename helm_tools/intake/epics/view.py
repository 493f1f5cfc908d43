"""How an epic stands, from the store alone. The command line, its summary and the board read this."""

import contextlib
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from helm_tools.intake import links
from helm_tools.intake.epics import funds, graph, storage
from helm_tools.intake.epics.graph import Child
from helm_tools.intake.epics.storage import Epic
from helm_tools.packet.model import Packet
from helm_tools.policy.authority import authority
from helm_tools.policy.load import load_policy
from helm_tools.run import fleet_copies, registry
from helm_tools.run import storage as run_storage
from helm_tools.run.state import ACTIVE, NEEDS_PERSON, Prerequisite, State
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import some
from helm_tools.store.archive import is_archived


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
UNSTARTED = (Unstarted.NEXT, Unstarted.PENDING, Unstarted.HELD)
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
    next_action: str = ""  # if it waits for a person
    caution: str = ""  # why it is only ready, if that is more than the want of an approval
    below: tuple[str, ...] = ()  # the runs that it is stacked on, or will be
    outdated: bool = False  # its run has an earlier task of the same name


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
    available_usd: float  # that, and what runs that wait for a person have left
    payer: str
    children: tuple[ChildView, ...]  # each after its prerequisites
    notes: tuple[str, ...]
    stack: bool
    approval_order: tuple[str, ...]  # keys of the children that wait for approval, or will
    offer: str  # what stacking would change, and how to have it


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
    children |= {key: _holding(epic, each, children) for key, each in children.items()}
    runs = funds.runs_of(epic)
    free, order = funds.free_usd(epic, runs), _approval_order(epic, children)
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
        free_usd=round(max(funds.unallotted_usd(epic, runs), 0), 6),
        available_usd=round(max(free, 0), 6),
        payer=epic.environment.payer,
        children=tuple(children.values()),
        notes=epic.graph.notes,
        stack=epic.stack,
        approval_order=order,
        offer=_offer(epic, children, order),
    )


def _child(epic: Epic, child: Child, wave: int, earlier: Mapping[str, ChildView]) -> ChildView:
    url = child.source if child.issue else None
    shown = ChildView(child.key, child.title, url, child.after, wave, Unstarted.NEXT, child.packet.merge)
    link = link_of(child)
    if link and link.state == State.CANCELLED and (child.closed or (link.released and not epic.cancelled)):
        link = None
    if link is None:
        return _unstarted(epic, child, shown, earlier)
    run = registry.status_of(link.run)
    reason = run["escalation"] or next(iter(run["blockers"]), {"message": ""})
    shown = replace(shown, run=link.run, pr_url=run["pr_url"], cost_usd=run["cost_usd"], merge=run["merge"])
    shown = replace(shown, state=run["state"], note=reason["message"], below=tuple(run.get("below", ())))
    if run["state"] in NEEDS_PERSON:
        shown = _with_next_action(epic, shown, run)
    if not link.ended and _is_outdated(child, link.run):
        note = "this run has the earlier task; the new one starts when it has ended"
        shown = replace(shown, title=run["task"], outdated=True, caution=note)
    return shown


def _with_next_action(epic: Epic, shown: ChildView, run: registry.Status) -> ChildView:
    if run["state"] == State.READY:
        own = [blocker for blocker in run["blockers"] if blocker["code"] != "below"]
        unusual = [blocker["message"] for blocker in own if blocker["code"] != Stop.NEEDS_APPROVAL]
        step = own[0]["next_step"] if own else "it merges by itself, after those below it"
        return replace(shown, next_action=step, caution="; ".join(unusual))
    is_short = (run["escalation"] or {}).get("code") == Stop.BUDGET_USD and not fleet_copies.is_copy(run)
    if is_short and funds.free_usd(epic, funds.runs_of(epic)) < funds.LEAST_USD:
        return replace(shown, next_action=f"helmctl epic {epic.id} --usd {2 * epic.usd:g}")
    return replace(shown, next_action=run["next_action"])


def _unstarted(epic: Epic, child: Child, shown: ChildView, earlier: Mapping[str, ChildView]) -> ChildView:
    if child.closed:
        return replace(shown, state=Unstarted(child.closed), note="its issue is closed")
    before = {key: _as_prerequisite(epic, child, earlier[key]) for key in child.after}
    unmet = [key for key in before if before[key] is not Prerequisite.MET]
    stuck = [f"{key} ({earlier[key].state})" for key in unmet if before[key] is not Prerequisite.ON_ITS_WAY]
    stuck += [f"#{number} (outside the epic)" for number in child.waits_for]
    stuck += ["its project (archived)"] if is_archived(child.packet.project_dir) else []
    if stuck:
        return replace(shown, state=Unstarted.HELD, note=f"waits for {', '.join(stuck)}")
    note = f"written by {child.stranger}, who has no write access" if child.stranger else ""
    if unmet:
        return replace(shown, state=Unstarted.PENDING, note=note)
    below = (str(earlier[key].run) for key in child.after if earlier[key].state == State.READY)
    return replace(shown, note=note, below=tuple(below))


def _as_prerequisite(epic: Epic, child: Child, other: ChildView) -> Prerequisite:
    if (
        other.state == State.READY
        and epic.stack
        and not other.outdated
        and _can_stack(epic, child, other.key)
    ):
        return Prerequisite.MET
    return _AS_PREREQUISITE.get(other.state) or Prerequisite.of(other.state)


def _can_stack(epic: Epic, child: Child, on: str) -> bool:
    lower, upper = next(each.packet for each in epic.graph.children if each.key == on), child.packet
    return (lower.project_dir, lower.pr_target) == (upper.project_dir, upper.pr_target)


def _above(key: str, children: Iterable[ChildView]) -> list[ChildView]:
    """The unfinished children that come after this one, however far. Lowest first."""
    found: dict[str, ChildView] = {}
    for child in children:
        if child.state not in (*SUCCEEDED, Unstarted.DROPPED) and {key, *found} & set(child.after):
            found[child.key] = child
    return list(found.values())


def stacked_on(run_id: str, children: Iterable[ChildView]) -> list[ChildView]:
    """The children whose unmerged runs hold this run's commits. Lowest first."""
    found: dict[str, ChildView] = {}
    for child in children:
        if child.run and child.state not in SUCCEEDED and {run_id, *found} & set(child.below):
            found[child.run] = child
    return list(found.values())


def _holding(epic: Epic, child: ChildView, children: Mapping[str, ChildView]) -> ChildView:
    if child.state != State.CANCELLED or epic.cancelled:
        return child
    held = _above(child.key, children.values())
    again = f"helmctl epic {epic.id} --again {shlex.quote(child.key.removeprefix('#'))}"
    note = f"it holds {some([each.key for each in held], 12)}" if held else ""
    if built := [each.key for each in stacked_on(str(child.run), held)]:
        note += f"; --again also replaces the runs that are stacked on it ({some(built, 12)})"
    return replace(child, note=note, next_action=again)


def _approval_order(epic: Epic, children: Mapping[str, ChildView]) -> tuple[str, ...]:
    asking = {key for key, child in children.items() if child.merge == "ask" or child.state == State.READY}
    with contextlib.suppress(HelmError):  # whatever starts a run reports a faulty policy
        policy = load_policy()
        asking |= {each.key for each in epic.graph.children if authority(each.packet, policy).merge == "ask"}
    waiting = (*UNSTARTED, *AT_WORK, *NEEDS_PERSON)
    return tuple(key for key, child in children.items() if key in asking and child.state in waiting)


def _offer(epic: Epic, children: Mapping[str, ChildView], order: Sequence[str]) -> str:
    waiting = [
        child.key
        for child in epic.graph.children
        if children[child.key].state in UNSTARTED
        and any(key in order and _can_stack(epic, child, key) for key in child.after)
    ]
    if epic.stack or epic.cancelled or not waiting or _is_for_the_fleet():
        return ""
    how = f"`helmctl epic {epic.id} --stack`" if epic.accepted else "With --stack, Helm"
    return (
        f"{some(waiting)} cannot start until you have approved what comes first. "
        f"{how} builds on a task as soon as it is ready, and you approve them all at the end."
    )


def _is_for_the_fleet() -> bool:
    with contextlib.suppress(HelmError):
        return bool((fleet := load_policy().fleet) and fleet.intake)
    return False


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
    if free >= funds.LEAST_USD:
        if epic.id not in storage.ids(live=True):  # it was stored as done, so nothing moves it on
            return EpicState.RUNNING, f"{some([child.key for child in left])} never ran", command
        return EpicState.RUNNING, "", "nothing"
    reason = f"its budget of ${epic.usd:g} is spent, or set aside for its open runs"
    return EpicState.ESCALATED, reason, f"{command} --usd {2 * epic.usd:g}"


def _waiting_for_person(command: str, left: Sequence[ChildView]) -> tuple[EpicState, str, str]:
    stopped = [child for child in left if child.run]
    if not stopped:
        return EpicState.ESCALATED, f"{left[0].key} {left[0].note}", f"see to that, then `{command}`"
    first = min(stopped, key=lambda child: child.state == State.READY)
    reason = ", ".join(f"{child.key} is {child.state}" for child in stopped)
    state = EpicState.READY if first.state == State.READY else EpicState.ESCALATED
    return state, reason, first.next_action


def link_of(child: Child) -> links.Link | None:
    """Its latest run. One that was given an earlier task keeps the child's place until it has ended.

    In a plan a name can be used again, so a changed task is a new task.
    """
    link = links.latest(child.source)
    return None if link and link.ended and _is_outdated(child, link.run) else link


def _is_outdated(child: Child, run_id: str) -> bool:
    """An issue is the same task whatever its text says."""
    if child.issue:
        return False
    try:
        given = run_storage.load(run_id).packet
    except HelmError:  # a damaged record; `resume` says so
        return False
    return not same_task(child.packet, given)


def same_task(wanted: Packet, given: Packet) -> bool:
    """What is asked for, and where. How it is to be run makes no difference."""
    return _asked(wanted) == _asked(given)


def _asked(packet: Packet) -> tuple[object, ...]:
    criteria = {" ".join(each.split()) for each in packet.success_criteria}
    return packet.task.split(), criteria, packet.project_dir, packet.pr_target
