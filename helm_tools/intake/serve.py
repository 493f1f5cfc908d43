"""The jobs of `helmctl serve`. Nothing is kept in memory, so it can be stopped and started at any time."""

import contextlib
import random
import threading
from collections.abc import Iterator

from helm_tools.intake import jobs, upkeep, watch
from helm_tools.intake.epics import storage as epics
from helm_tools.intake.epics.advance import advance
from helm_tools.intake.jobs import Job, Report, explained
from helm_tools.intake.schedules.control import fire_due
from helm_tools.run import control, fleet_copies, registry
from helm_tools.run.follow import refresh, watch_targets
from helm_tools.run.state import NEEDS_PERSON, SUPERVISED, State
from helm_tools.shared.errors import HelmError
from helm_tools.shared.locks import locked
from helm_tools.shared.paths import state_dir

STORE_SECONDS = 2  # for the jobs that ask only the store while nothing is due


@contextlib.contextmanager
def only_server() -> Iterator[None]:
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(locked("serve", timeout=1))
        except HelmError:
            message = f"`helmctl serve` is already running for {state_dir()}"
            raise HelmError(message, "use that one, or stop it first", code="already_serving") from None
        yield


def is_serving() -> bool:
    try:
        with locked("serve", timeout=0):
            return False
    except HelmError:
        return True


def serve(stop: threading.Event, report: Report, forge_seconds: float = 60) -> None:
    """Runs until `stop` is set. The caller holds `only_server`. Runs go on when it returns."""
    everything = [
        polling(forge_seconds),
        Job("epics", forge_seconds, _advance_epics),
        Job("pull requests", forge_seconds, _look_at_pulls),
        Job("schedules", STORE_SECONDS, lambda: map(str, fire_due())),
        Job("revival", STORE_SECONDS, _revive),
    ]
    jobs.repeat(everything, stop, report)


def polling(seconds: float) -> Job:
    def work() -> Iterator[str]:
        yield from map(str, watch.poll())
        yield from upkeep.catch_up()

    return Job("issues", seconds, work)


def _advance_epics() -> Iterator[str]:
    for epic_id in epics.ids(live=True):
        try:
            yield from (f"{epic_id} started {run_id}" for run_id in advance(epic_id))
        except HelmError as error:
            yield f"{epic_id}: {explained(error)}"


def _look_at_pulls() -> Iterator[str]:
    """A look has a time limit, so in a fixed order the last runs might never get theirs."""
    fleet_copies.sync_if_possible()
    waiting = registry.ids_in(*NEEDS_PERSON)
    yield from watch_targets()
    yield from refresh(random.sample(waiting, len(waiting)))
    yield from upkeep.catch_up()


def _revive() -> Iterator[str]:
    for run_id in registry.ids_in(*SUPERVISED):
        try:
            if registry.status_of(run_id)["state"] == State.INTERRUPTED:
                control.revive(run_id)
                yield f"revived {run_id}"
        except HelmError as error:
            yield f"{run_id}: {explained(error)}"
