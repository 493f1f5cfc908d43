"""Tells open pages when anything has changed. One thread looks, however many listen."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator

from helm_tools.run import fleet_copies, lock, registry
from helm_tools.run.state import SUPERVISED
from helm_tools.shared.errors import HelmError
from helm_tools.store.db import query

LOOK_SECONDS = 0.5
FLEET_SECONDS = 5
HEARTBEAT_SECONDS = 20


class Pulse:
    def __init__(self) -> None:
        self.closing = threading.Event()
        self._version = 0
        self._listeners = 0

    def watch(self) -> None:
        """Runs until `closing` is set."""
        last = None
        while not self.closing.wait(LOOK_SECONDS):
            if self._listeners and (now := _signs()) != last:
                last = now
                self._version += 1

    def follow_fleet(self) -> None:
        """In a thread of its own, so that a fleet out of reach holds up no page."""
        while not self.closing.wait(FLEET_SECONDS):
            if self._listeners:
                fleet_copies.sync_if_possible()

    async def stream(self) -> AsyncIterator[str]:
        """Server-sent events. They carry no data, so a page that missed one loses nothing."""
        self._listeners += 1
        try:
            yield "retry: 2000\n\n"
            told, spoke = None, time.monotonic()
            while not self.closing.is_set():
                if told != self._version:
                    told, spoke = self._version, time.monotonic()
                    yield f"event: change\ndata: {told}\n\n"
                elif time.monotonic() - spoke > HEARTBEAT_SECONDS:
                    spoke = time.monotonic()
                    yield ": still here\n\n"
                await asyncio.sleep(LOOK_SECONDS / 2)
        finally:
            self._listeners -= 1


def _signs() -> object:
    """SQLite counts other connections' commits. A dying supervisor commits nothing, but frees its lock."""
    try:
        held = [run_id for run_id in registry.ids_in(*SUPERVISED) if lock.is_held(run_id)]
        return query("PRAGMA data_version")[0][0], held
    except (HelmError, OSError) as error:
        return str(error)  # a change too: the page asks again, and shows the error
