"""The seam to the fleet. A fleet run has a copy in this store, which is read like any other run."""

import contextlib
import os
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Protocol

from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.paths import policy_file, state_dir
from helm_tools.store import runs

if TYPE_CHECKING:
    from helm_tools.policy.model import FleetPolicy
    from helm_tools.run.events import Command
    from helm_tools.run.record import Run

WORKER_MARK = "is-worker"


class Fleet(Protocol):
    def submit(self, run: "Run") -> None: ...

    def command(self, run_id: str, event: "Command") -> None: ...

    def sync(self, run_ids: Collection[str] | None = None, *, look: bool = False) -> None:
        """Bring these copies, or all, up to date, and pass on the person's messages."""


# Set by the program's entry point, as `run` lies below `fleet` and must work without it.
connect: "Callable[[FleetPolicy], Fleet] | None" = None


def on_worker() -> bool:
    """A worker's store is a cache. Temporal decides what runs there, not the queue."""
    return (state_dir() / WORKER_MARK).exists()


def configured() -> Fleet | None:
    """A look at the policy's bytes spares those with no fleet the time that parsing it takes."""
    files = [path for path in (policy_file(), policy_file().with_suffix(".yml")) if os.path.isfile(path)]
    if connect is None or not any(
        b"fleet" in path.read_bytes().replace(b"\0", b"").lower() for path in files
    ):
        return None
    from helm_tools.policy.load import load_policy

    settings = load_policy().fleet
    return connect(settings) if settings and not on_worker() else None


def required() -> Fleet:
    if fleet := configured():
        return fleet
    raise no_fleet()


def no_fleet() -> BadInput:
    return BadInput(
        f"the policy {policy_file()} names no fleet", 'add `fleet: {address: "HOST:7233"}`', code="no_fleet"
    )


def is_copy(status: Mapping[str, object]) -> bool:
    """Whether a workflow owns this run, so that it has no process and no commit here."""
    return "fleet" in status


def sync(run_ids: Collection[str] | None = None, *, look: bool = False) -> bool:
    """Bring the copies among these runs, or all, up to date. Whether the fleet was asked."""
    copies = run_ids and [each for each in run_ids if runs.is_fleet_copy(each)]
    if (run_ids is None or copies) and (fleet := configured()):
        fleet.sync(copies, look=look)
        return True
    return False


def sync_if_possible(run_ids: Collection[str] | None = None) -> None:
    """For what also serves this machine's own runs, and must go on while the fleet is out of reach."""
    with contextlib.suppress(HelmError):
        sync(run_ids)
