"""Records each notice once. A process of its own sends it to all channels at once, so none delays another."""

import contextlib
import logging
import os
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from helm_tools.notify.channels import Channel, Notice, Refused, channels, desktop
from helm_tools.shared import process
from helm_tools.shared.environment import without
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import PACKAGE, policy_file, state_dir
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import clipped, readable
from helm_tools.store import events, facts
from helm_tools.store.db import query

# Longer than a sender lives, so that only the notices of one that was killed are taken again.
LEASE_SECONDS = 120
STALE_SECONDS = 24 * 3600
_MUTED = "muted"
# Whatever carries one of these is ended with its run, and the last notice of a run must outlive it.
_RUN_MARKERS = ("HELMCTL_RUN", "HELMCTL_TREE")
DEADLINE_SECONDS = 30.0
RETRY_SECONDS = 2.0


def announce(project: Path | str, key: str, title: str, body: str, *, run: str = "") -> None:
    """Tell the person, unless the project has announced `key` before. It neither waits nor raises."""
    try:
        heading, text = (readable(redact(each)).replace("\0", "") for each in (title, body))
        _announce(str(project), key, Notice(clipped(heading, 200), clipped(text, 4000), run))
    except (HelmError, OSError) as error:
        with contextlib.suppress(HelmError, OSError):
            record_failure(run, title, "anywhere", str(error))


def _announce(project: str, key: str, notice: Notice) -> None:
    if not _anywhere():
        return
    now = time.time()
    query(
        """INSERT OR IGNORE INTO notices (at, project, key, run, title, body, due_at)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        [now, project, key, notice.run, notice.title, notice.body, None if is_muted(project) else now],
    )
    due = query("UPDATE notices SET due_at = ? WHERE due_at <= ? RETURNING id", [now + LEASE_SECONDS, now])
    if due:
        start = (
            f"import sys; sys.path.insert(0, {str(PACKAGE.parent)!r}); import helm_tools.notify.notices as s"
        )
        folders = {"HELMCTL_HOME": str(state_dir())}  # it starts in another folder
        if os.environ.get("HELMCTL_POLICY"):
            folders["HELMCTL_POLICY"] = str(policy_file())
        process.detach(
            [sys.executable, "-I", "-c", f"{start}; s.main()", *(str(row["id"]) for row in due)],
            env=without(os.environ, _RUN_MARKERS) | folders,
            log=state_dir() / "notify.log",
        )


def _anywhere() -> bool:
    try:
        return bool(channels())
    except HelmError:
        if desktop():  # a broken policy must not silence it; the sender records the fault
            return True
        raise


def still_wanted(number: int) -> Notice | None:
    """None if it was sent, or if it was muted or grew stale while it waited."""
    rows = query("SELECT * FROM notices WHERE id = ? AND due_at IS NOT NULL", [number])
    if not rows or is_muted(rows[0]["project"]) or rows[0]["at"] < time.time() - STALE_SECONDS:
        return None
    return Notice(rows[0]["title"], rows[0]["body"], rows[0]["run"])


def finish(number: int) -> None:
    query("UPDATE notices SET due_at = NULL WHERE id = ?", [number])


def record_failure(run: str, title: str, channel: str, reason: str) -> None:
    text = f'could not send "{title}" to {channel}: {reason}; `helmctl notify test` tries each address'
    events.append(run, "notify_failed", text, {"channel": channel})


def is_muted(project: Path | str) -> bool:
    return bool(facts.get(_MUTED, str(project)))


def set_muted(project: Path | str, muted: bool) -> None:
    if muted:
        facts.put(_MUTED, str(project), True)
    else:
        facts.drop(_MUTED, str(project))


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
    if notice := still_wanted(number):
        try:
            to = channels()
        except HelmError as error:
            record_failure(notice.run, notice.title, "the policy's addresses", error.message)
            to = desktop()
        faults = send(notice, to, retry=True)
        for label, fault in faults.items():
            if fault:
                record_failure(notice.run, notice.title, label, fault)
        if reached := [label for label, fault in faults.items() if not fault]:
            events.append(notice.run, "notified", f'sent "{notice.title}" to {", ".join(reached)}')
    finish(number)


def main() -> None:
    """The detached process. Its arguments are the notices' numbers."""
    threads = [threading.Thread(target=_deal_with, args=[int(each)], daemon=True) for each in sys.argv[1:]]
    _wait_for(threads, 2 * DEADLINE_SECONDS)
    os._exit(0)  # a library's thread may still wait for a dead endpoint
