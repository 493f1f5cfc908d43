"""The thread that runs the old tests on the old code, beside the first stages."""

import threading
from collections.abc import Callable

# Its checkout waits for a stage's first tool call, or this long, as it would slow the session's start.
HEAD_START_SECONDS = 10


class BaselineJob:
    def __init__(self) -> None:
        self.ended = threading.Event()
        self._may_start = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, take: Callable[[], None]) -> None:
        """Only the first call counts."""

        def in_its_time() -> None:
            self._may_start.wait(HEAD_START_SECONDS)
            if not self.ended.is_set():
                take()

        if not self._thread:
            self._thread = threading.Thread(target=in_its_time, daemon=True)
            self._thread.start()

    def wait(self, seconds: float | None = None) -> bool:
        """Let it start now, and wait this long at most. Whether it is over."""
        if self._thread:
            self._may_start.set()
            self._thread.join(seconds)
        return not (self._thread and self._thread.is_alive())

    def end(self) -> None:
        self.ended.set()
        self.wait()
