"""Starts queued runs when they have a slot. There is no daemon: whoever frees a slot calls `dispatch`."""

import os
from collections import Counter
from collections.abc import Collection

from helm_tools.policy.load import load_policy
from helm_tools.policy.model import Limits, Policy
from helm_tools.run import commands, environment, fleet_copies, lock, registry, storage
from helm_tools.run import events as e
from helm_tools.run.folders import Folders
from helm_tools.run.record import Run
from helm_tools.run.state import Prerequisite, State
from helm_tools.shared import process, runtime
from helm_tools.shared.errors import Blocker, HelmError
from helm_tools.shared.locks import locked
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Stop
from helm_tools.store import runs

_QUEUE = "the queue"


def dispatch(own: Collection[str] = ()) -> None:
    """Start each queued run that may start, oldest first. `own` are those that the person just asked for."""
    if not registry.ids_in(State.QUEUED) or fleet_copies.on_worker():
        return
    policy = load_policy()
    with locked(_QUEUE):
        slots = _slots_taken()
        for row in _local(State.QUEUED):
            full = row["stage"] != Stage.MERGE and _no_slot(row["project"], slots, policy.limits)
            if (row["id"] in own or not full) and _launch(row["id"], slots, policy, own=row["id"] in own):
                slots[row["project"]] += row["stage"] != Stage.MERGE


def admit(run_id: str, policy: Policy) -> bool:
    """For a run whose supervisor is already there, and has work for it again."""
    with locked(_QUEUE):
        return _admit(storage.load(run_id), _slots_taken(), policy, dict(os.environ))


def _launch(run_id: str, slots: Counter[str], policy: Policy, *, own: bool) -> bool:
    try:
        run = storage.load(run_id)
    except HelmError:  # a damaged record must not hold up the runs behind it; `resume` says what is wrong
        return False
    environ = environment.restore(run.environment, os.environ, policy, own=own)
    with lock.taken(run_id) as held:
        if held is None or not _admit(run, slots, policy, environ):
            return False
        argv = [*runtime.helmctl_argv(runtime.lasting_copy()), "supervise", run_id, str(held)]
        pid = process.detach(argv, env=environ, log=Folders.of(run_id).logs / "supervisor.log", keep=[held])
        storage.apply(run_id, e.Supervised(pid))
    return True


def _admit(run: Run, slots: Counter[str], policy: Policy, environ: dict[str, str]) -> bool:
    if run.state is not State.QUEUED:
        return False
    needed = {} if run.base else dict.fromkeys(run.packet.after, False) | dict.fromkeys(run.stack.below, True)
    before = {
        other: Prerequisite.of(registry.state_of(other), stacked=kind) for other, kind in needed.items()
    }
    gone = [other for other, state in before.items() if state is Prerequisite.CANCELLED]
    if gone and not run.goes_alone:
        storage.apply(run.id, e.Escalated(commands.prerequisite_cancelled(run.id, gone[0])))
        return False
    blockers = [
        Blocker(
            Stop.AFTER,
            f"it comes after {other}",
            f"it starts by itself when {other} {'is ready' if needed[other] else 'has merged'}",
        )
        for other, state in before.items()
        if state not in (Prerequisite.MET, Prerequisite.CANCELLED)
    ]
    if not blockers and run.stage is not Stage.MERGE:
        found = _no_slot(run.project, slots, policy.limits) or environment.payer_blocker(run, environ)
        blockers = [found] if found else []
    if blockers:
        storage.apply(run.id, e.Held(tuple(blockers)))
        return False
    return storage.apply(run.id, e.Admitted()).state is State.RUNNING


def _local(state: State) -> list[registry.Status]:
    """Oldest first, and without the fleet's runs."""
    rows = reversed(runs.newest_statuses(runs.Filter([state])))
    statuses = (registry.parsed(run_id, text) for run_id, _, text in rows)
    return [status for status in statuses if not fleet_copies.is_copy(status)]


def _slots_taken() -> Counter[str]:
    """A run at the stage `merge` takes no slot, as it only waits and merges."""
    rows = _local(State.RUNNING)
    return Counter(row["project"] for row in rows if row["stage"] != Stage.MERGE and lock.is_held(row["id"]))


def _no_slot(project: str, slots: Counter[str], limits: Limits) -> Blocker | None:
    next_step = "it starts by itself when a slot opens"
    if slots.total() >= limits.parallel_runs:
        return Blocker(
            Stop.NO_PLACE, f"all slots are taken (limits.parallel_runs is {limits.parallel_runs})", next_step
        )
    most = limits.parallel_runs_per_project
    if most is not None and slots[project] >= most:
        return Blocker(
            Stop.NO_PLACE,
            f"its project's slots are taken (limits.parallel_runs_per_project is {most})",
            next_step,
        )
    return None
