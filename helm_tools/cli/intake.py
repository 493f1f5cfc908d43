"""What the commands for issues, epics and schedules share."""

import os
import signal
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING

from helm_tools.cli.output import warn

if TYPE_CHECKING:
    from helm_tools.packet.model import Packet


def pass_on_news() -> None:
    """A run with no supervisor may have changed. Its issue and its epic hear of it from whoever saw that."""
    from helm_tools.intake import links

    if links.untold() and not os.environ.get("HELMCTL_RUN"):
        from helm_tools.intake.upkeep import catch_up

        warn(catch_up())


def warn_of(packets: "Iterable[Packet]") -> None:
    from helm_tools.intake.launch import cautions

    warn(cautions(packets))


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop
