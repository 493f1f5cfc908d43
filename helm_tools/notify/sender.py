"""Sends notices to every channel at once, so that a dead one delays no other."""

import logging
import os
import sys
import threading
import time
from collections.abc import Sequence

from helm_tools.notify import notices
from helm_tools.notify.channels import Channel, Notice, Refused, channels, desktop
from helm_tools.shared.errors import HelmError
from helm_tools.store import events

DEADLINE_SECONDS = 30.0
RETRY_SECONDS = 2.0


def send(notice: Notice, to: Sequence[Channel], *, retry: bool = False) -> dict[str, str | None]:
    """Each channel's label, with what went wrong there, if anything."""
    logging.getLogger("apprise").disabled = True  # its lines quote addresses, with their secrets
    faults: dict[str, str | None] = {each.label: f"no answer in {DEADLINE_SECONDS:g} s" for each in to}

    def to_one(channel: Channel) -> None:
        faults[channel.label] = _fault(channel, notice, retry)

    _wait_for([threading.Thread(target=to_one, args=[each], daemon=True) for each in to], DEADLINE_SECONDS)
    return dict(faults)


def _wait_for(threads: list[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


def _fault(channel: Channel, notice: Notice, retry: bool) -> str | None:
    try:
        channel.send(notice)
    except HelmError as error:
        if not (retry and isinstance(error, Refused)):
            return error.message
        time.sleep(RETRY_SECONDS)
        return _fault(channel, notice, retry=False)
    except Exception as error:  # Apprise has a hundred services; the text of their faults may hold a secret
        return f"it failed with {type(error).__name__}"
    return None


def _deal_with(number: int) -> None:
    if notice := notices.still_wanted(number):
        try:
            to = channels()
        except HelmError as error:
            notices.record_failure(notice.run, notice.title, "the policy's addresses", error.message)
            to = desktop()
        faults = send(notice, to, retry=True)
        for label, fault in faults.items():
            if fault:
                notices.record_failure(notice.run, notice.title, label, fault)
        if reached := [label for label, fault in faults.items() if not fault]:
            events.append(notice.run, "notified", f'sent "{notice.title}" to {", ".join(reached)}')
    notices.finish(number)


def main() -> None:
    """The detached process. Its arguments are the notices' numbers."""
    threads = [threading.Thread(target=_deal_with, args=[int(each)], daemon=True) for each in sys.argv[1:]]
    _wait_for(threads, 2 * DEADLINE_SECONDS)
    os._exit(0)  # a library's thread may still wait for a dead endpoint
