"""Keeps runs with no process up to date, and follows one until it ends or needs a person."""

import time
from collections.abc import Callable, Iterable

from helm_tools.run import fleet_copies, lock, registry
from helm_tools.run.registry import Status
from helm_tools.run.state import ACTIVE, NEEDS_PERSON, State
from helm_tools.shared.errors import HelmError
from helm_tools.store import facts

POLL_SECONDS = 0.1
QUEUE_SECONDS = 3
LOOKING_SECONDS = 15
FLEET_PATIENCE_SECONDS = 120


def refresh(run_ids: Iterable[str] | None = None) -> list[str]:
    """Look again at these runs' pull requests, or at all, and start what may start. Returns any warnings."""
    found = registry.statuses(NEEDS_PERSON) if run_ids is None else list(map(registry.status_of, run_ids))
    troubles = _sync(None if run_ids is None else [each["id"] for each in found], look=True)
    deadline = time.monotonic() + LOOKING_SECONDS
    for run_id in (each["id"] for each in found if _is_watched(each)):
        from helm_tools.run.look import look

        try:
            if time.monotonic() > deadline:
                raise HelmError("the forge is slow")
            troubles += filter(None, [look(run_id)])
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


def watch_targets() -> list[str]:
    """Look at the checks of recent merges, and push the proofs that are owed. Says what went wrong."""
    troubles, deadline = sign_what_is_owed(), time.monotonic() + LOOKING_SECONDS
    for run_id in facts.in_scope(registry.WATCHED):
        from helm_tools.run import ci

        try:
            if time.monotonic() < deadline:
                ci.watch_merge(run_id)
        except HelmError as error:
            troubles.append(f"could not look at the checks of the merge of {run_id}: {error.message}")
    return troubles


def sign_what_is_owed() -> list[str]:
    troubles: list[str] = []
    deadline = time.monotonic() + LOOKING_SECONDS
    for run_id in facts.in_scope(registry.UNSIGNED):
        from helm_tools.run.signed_proof import try_again

        try:
            if time.monotonic() < deadline:
                troubles += filter(None, [try_again(run_id)])
        except HelmError as error:
            troubles.append(f"could not sign the proof of {run_id}: {error.message}")
    return troubles


def red_targets() -> list[str]:
    """As they were last seen."""
    return [watch["red"] for watch in facts.in_scope(registry.WATCHED).values() if "red" in watch]


def _is_watched(status: Status) -> bool:
    has_pull = status["state"] in NEEDS_PERSON and bool(status["pr_url"])
    return not fleet_copies.is_copy(status) and (has_pull or status["state"] == State.READY)


def _sync(run_ids: list[str] | None, *, look: bool = False) -> list[str]:
    try:
        fleet_copies.sync(run_ids, look=look)
    except HelmError as error:
        return [f"fleet runs are shown as they were last seen: {error.message}"]
    return []


def _follow_in_fleet(run_id: str, timeout: float | None, watch: Callable[[Status], None]) -> Status:
    """A server that restarts is waited for."""
    started = heard = time.monotonic()
    while True:
        troubles, now = _sync([run_id]), time.monotonic()
        heard = heard if troubles else now
        watch(status := registry.status_of(run_id))
        if status["state"] not in ACTIVE or (timeout is not None and now - started >= timeout):
            return status
        if now - heard > FLEET_PATIENCE_SECONDS:
            fleet_copies.sync([run_id])  # which says what is wrong
        time.sleep(5 * POLL_SECONDS)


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
    if fleet_copies.is_copy(registry.status_of(run_id)):
        return _follow_in_fleet(run_id, timeout, watch)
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
