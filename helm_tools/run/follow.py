"""Keeps runs with no process up to date, and follows one until it ends or needs a person."""

import time
from collections.abc import Callable, Iterable

from helm_tools.run import lock, registry
from helm_tools.run.registry import Status
from helm_tools.run.state import ACTIVE, NEEDS_PERSON, State
from helm_tools.shared.errors import HelmError
from helm_tools.store import facts

POLL_SECONDS = 0.1
QUEUE_SECONDS = 3
LOOKING_SECONDS = 15


def refresh(run_ids: Iterable[str] | None = None) -> list[str]:
    """Look again at these runs' pull requests, or at all, and start what may start. Says what went wrong."""
    found = registry.statuses(NEEDS_PERSON) if run_ids is None else map(registry.status_of, run_ids)
    due = [
        s["id"] for s in found if s["state"] == State.READY or (s["state"] in NEEDS_PERSON and s["pr_url"])
    ]
    troubles, deadline = [], time.monotonic() + LOOKING_SECONDS
    for run_id in due:
        from helm_tools.run.look import look

        try:
            if time.monotonic() > deadline:
                raise HelmError("the forge is slow")
            look(run_id)
        except HelmError as error:
            troubles.append(f"could not look at the pull request of {run_id}: {error.message}")
    for run_id in facts.in_scope(registry.UNTIDY):
        try:
            _tidy_if_owed(run_id)
        except HelmError as error:
            troubles.append(f"could not tidy up after {run_id}: {error.message}")
    if registry.ids_in(State.QUEUED):
        from helm_tools.run.queue import dispatch

        try:
            dispatch()
        except HelmError as error:
            troubles.append(f"could not start the queued runs: {error.message}")
    return troubles


def _tidy_if_owed(run_id: str) -> None:
    if facts.get(registry.UNTIDY, run_id) and not lock.is_held(run_id):
        from helm_tools.run.look import tidy_late

        tidy_late(run_id)


def revive_if_interrupted(status: Status) -> None:
    if status["state"] == State.INTERRUPTED:
        from helm_tools.run.control import revive

        revive(status["id"])


def follow(run_id: str, timeout: float | None, watch: Callable[[Status], None]) -> Status:
    """`watch` is called often. The status that is returned is still active only if the time ran out."""
    started = nudged = time.monotonic()
    while True:
        status = registry.status_of(run_id)
        watch(status)
        late = timeout is not None and time.monotonic() - started >= timeout
        stopped = status["state"] not in (*ACTIVE, State.INTERRUPTED)
        if stopped and (late or not lock.is_held(run_id)):  # its supervisor tidies up before it leaves
            _tidy_if_owed(run_id)
            return status
        revive_if_interrupted(status)
        if late:
            return registry.status_of(run_id)
        if status["state"] == State.QUEUED and time.monotonic() - nudged > QUEUE_SECONDS:
            nudged = time.monotonic()
            for other in status["after"]:
                revive_if_interrupted(registry.status_of(other))
            refresh(status["after"])
        time.sleep(POLL_SECONDS if status["state"] == State.RUNNING or stopped else 5 * POLL_SECONDS)
