"""What the commands for issues, epics and schedules share."""

import os
import signal
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from helm_tools.cli.output import say

if TYPE_CHECKING:
    from helm_tools.packet.model import Packet

test_command_option = click.option(
    "--test-command", metavar="CMD", help="Runs the suite. By default, the policy's or the project's."
)


def pass_on_news() -> None:
    """A run with no supervisor may have changed. Its issue and its epic hear of it from whoever saw that."""
    from helm_tools.intake import links

    if links.untold() and not os.environ.get("HELMCTL_RUN"):
        from helm_tools.intake.upkeep import catch_up

        for trouble in catch_up():
            say(f"warning: {trouble}", err=True)


def warn_of(packets: "Iterable[Packet]") -> None:
    from helm_tools.intake.launch import cautions

    for caution in cautions(packets):
        say(f"warning: {caution}", err=True)


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def log(line: str) -> None:
    say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}")
