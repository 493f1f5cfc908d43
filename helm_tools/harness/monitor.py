"""What watches any running session: a watchdog, the rules that end it early, and a bounded, redacted log."""

import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from helm_tools.harness.model import Ending, Fault, Outcome, SessionSpec, Window
from helm_tools.harness.routes import into_reserve
from helm_tools.shared.secrets import redact

TICK_SECONDS = 0.25
LONGEST_TICK = 2.0
LONGEST_LINE = 32_000
LARGEST_FILE = 4 * 2**20
_MARGIN = 8_000  # a secret must be whole to be recognised, so lines are cut after they are redacted
_LONGEST_WINDOW_SECONDS = 366 * 24 * 3600


class Watchdog:
    """Its clock runs only while Helm looks at it, so a laptop's sleep is no stall."""

    def __init__(self, stall_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._stall_seconds = stall_seconds
        self._clock = clock
        self._looked_at = clock()
        self._now = 0.0
        self._progress_at = 0.0
        self._calls: dict[str, float] = {}  # when each running tool call times out

    def progress(self) -> None:
        self._progress_at = self._tick()

    def call_started(self, call: str, timeout: float) -> None:
        """A hook may give the call longer than its model asked for, and either may be heard first."""
        self._calls[call] = max(self._calls.get(call, 0), self._tick() + timeout)

    def call_ended(self, call: str) -> None:
        self._calls.pop(call, None)

    def idle_seconds(self) -> float:
        return self._tick() - self._progress_at

    def stalled(self) -> bool:
        return self._tick() - max([self._progress_at, *self._calls.values()]) > self._stall_seconds

    def _tick(self) -> float:
        looked_at, self._looked_at = self._looked_at, self._clock()
        self._now += min(self._looked_at - looked_at, LONGEST_TICK)
        return self._now


def must_end(
    spec: SessionSpec, fault: Fault | None, stop_reason: str | None, usd: float, windows: Iterable[Window]
) -> Outcome | None:
    if fault:
        return failed(fault)
    if stop_reason:
        return Outcome(Ending.STOPPED, stop_reason)
    if usd >= spec.max_usd:
        return over_budget(spec)
    reserve = into_reserve(windows, spec.route, spec.policy.limits, time.time())
    return failed(reserve) if reserve else None


def if_stalled(spec: SessionSpec, watchdog: Watchdog, retrying: Fault | None) -> Outcome | None:
    if not watchdog.stalled():
        return None
    if retrying:
        return failed(retrying)
    return Outcome(Ending.STALLED, f"the session made no progress for {spec.stall_seconds:g} s")


def failed(fault: Fault) -> Outcome:
    return Outcome(Ending.FAULT, fault.message, fault)


def over_budget(spec: SessionSpec) -> Outcome:
    return Outcome(Ending.BUDGET, f"the session has spent the ${spec.max_usd:.2f} that it was given")


def believable_reset(moment: float | None) -> float | None:
    """A gateway may count in milliseconds. Believed, that would close the route to every run for good."""
    return moment if moment and moment < time.time() + _LONGEST_WINDOW_SECONDS else None


def log_path(spec: SessionSpec, session_id: str) -> Path:
    return spec.folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{spec.agent}-{session_id:.8}.jsonl"


class SessionLog:
    """When the file is full it becomes `<name>.old`, so the end of a long session is always there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._size = 0

    def write(self, line: bytes) -> None:
        entry = redact(line[: LONGEST_LINE + _MARGIN].decode(errors="replace"))
        if len(line) > LONGEST_LINE:
            entry = json.dumps({"type": "clipped", "bytes": len(line), "start": entry[:LONGEST_LINE]})
        with suppress(OSError):  # a full disk is the store's to report, and no reason to lose a reply
            if self._size > LARGEST_FILE:
                self.path.replace(f"{self.path}.old")
                self._size = 0
            with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                self._size += file.write(entry.encode() + b"\n")
