"""Tells a session that is stuck from one that is busy."""

import time
from collections.abc import Callable

LONGEST_TICK = 2.0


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
        self._calls[call] = self._tick() + timeout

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
