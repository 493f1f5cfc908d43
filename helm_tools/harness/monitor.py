"""What watches any running session: a watchdog for stalls, and a log without secrets and of bounded size."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from helm_tools.shared.secrets import redact

LONGEST_TICK = 2.0
LONGEST_LINE = 32_000
LARGEST_FILE = 4 * 2**20
_MARGIN = 8_000  # a secret must be whole to be recognised, so lines are cut after they are redacted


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
