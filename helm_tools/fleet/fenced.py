"""A shift's own process: the ordinary supervisor, which must ask its worker before each write to the forge.

It asks with one word on standard output, and the worker answers "yes" or "no". A worker that cannot
reach Temporal gives no answer.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, cast

from helm_tools.forge.find import forge_for
from helm_tools.forge.model import Forge
from helm_tools.proof.model import Stopped
from helm_tools.run import events as e
from helm_tools.run import lock, storage
from helm_tools.run.look import look
from helm_tools.run.state import NEEDS_PERSON, State
from helm_tools.run.supervisor import Supervisor, supervise
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError

LEASE, TURN, RELEASE = "lease", "turn", "release"
# A longer wait ends the shift, so that it holds no slot.
SHORT_WAIT_SECONDS = 8
_READS = {"name", "find_pull", "pull", "rules", "checks", "ci", "check_log", "feedback", "recent_titles"}


def _ask(word: str) -> bool:
    print(word, flush=True)
    return sys.stdin.readline().strip() == "yes"


class _Fence:
    """Whatever is not known to be a read counts as a write."""

    def __init__(self, forge: Forge) -> None:
        self._forge = forge

    def __getattr__(self, name: str) -> Any:
        member: Callable[..., object] = getattr(self._forge, name)
        if name in _READS:
            return member

        def fenced(*args: object, **options: object) -> object:
            if not _ask(LEASE):
                raise Stopped
            return member(*args, **options)

        return fenced


class ShiftWork(Work):
    @cached_property
    def forge(self) -> Forge | None:
        forge = forge_for(self.repo, self.policy)
        return cast(Forge, _Fence(forge)) if forge else None

    def rest(self, until: float) -> None:
        if until - time.time() <= SHORT_WAIT_SECONDS:
            super().rest(until)

    def ahead_in_line(self) -> str | None:
        """A workflow gives out the turns, as no worker knows the others' runs."""
        return None

    @contextmanager
    def merge_turn(self) -> Iterator[None]:
        if not _ask(TURN):
            time.sleep(2)
            raise HelmError("another run has the turn", code="busy")
        try:
            yield
        finally:
            _ask(RELEASE)


class ShiftSupervisor(Supervisor):
    work_type = ShiftWork
    _waits_since: float | None = None

    def has_slot(self) -> bool:
        self.work.apply(e.Admitted())
        return True

    def goes_on(self) -> bool:
        run, now = self.work.run, time.time()
        if run.state is not State.WAITING:
            self._waits_since = None
            return True
        self._waits_since = self._waits_since or now
        return max(now, run.hold.wake_at or 0) - self._waits_since <= SHORT_WAIT_SECONDS


def work_a_shift(run_id: str) -> None:
    with lock.taken(run_id, patience=60):  # an earlier shift here may still be on its way out
        pass
    if storage.load(run_id).state in NEEDS_PERSON:
        look(run_id)
    with lock.taken(run_id, patience=10) as held:
        if held is None:
            raise HelmError(f"another process works on {run_id} on this worker", code="busy")
        supervise(run_id, os.dup(held), ShiftSupervisor)
