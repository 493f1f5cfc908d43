"""Closes a run's seat to the person while it merges, so that no message comes too late unnoticed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from helm_tools.chat.model import Seat
from helm_tools.shared.errors import HelmError
from helm_tools.store import facts

_KIND = "seat_closed"
LONGEST_SECONDS = 120  # a supervisor that is killed cannot open it again


@contextmanager
def closed(seat: str) -> Iterator[None]:
    """Look for waiting messages inside the block: none is added after it starts."""
    facts.put(_KIND, seat, time.time())
    try:
        yield
    finally:
        facts.drop(_KIND, seat)


def require_open(seat: Seat) -> None:
    if time.time() - (facts.get(_KIND, seat.name) or 0) < LONGEST_SECONDS:
        raise HelmError(
            f"{seat.name} is being merged at this moment, so the message was not posted",
            f"see `helmctl status {seat.name}`; if it has not merged, post again",
            code="merging",
        )
