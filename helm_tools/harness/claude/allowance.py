"""The part of the day, and of a subscription, that the policy leaves to runs."""

import datetime
from collections.abc import Iterable

from helm_tools.harness.model import Fault, FaultKind, Unavailable, Window
from helm_tools.policy.model import Limits
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stops import Stop


def outside_hours(limits: Limits, now: float) -> Unavailable | None:
    if not limits.hours:
        return None
    start, end = map(datetime.time.fromisoformat, limits.hours.split("-"))
    local = datetime.datetime.fromtimestamp(now)
    clock = local.time()
    if (start <= clock < end) if start < end else (clock >= start or clock < end):
        return None
    day = local.date() + datetime.timedelta(days=clock >= start)
    message = f"the policy lets runs work in the hours {limits.hours}"
    blocker = Blocker(Stop.OUTSIDE_HOURS, message, f"it goes on by itself at {start:%H:%M}")
    return Unavailable(datetime.datetime.combine(day, start).timestamp(), blocker)


def into_reserve(windows: Iterable[Window], limits: Limits, now: float) -> Fault | None:
    """A window that has reached the share which is kept for the person acts as a usage limit."""
    ceiling = 100 - limits.reserve_percent
    full = [w for w in windows if (w.used_percent or 0) >= ceiling and (w.resets_at or 0) > now]
    if not full or not limits.reserve_percent:
        return None
    last = max(full, key=lambda window: window.resets_at or 0)
    message = (
        f"{last.used_percent:g}% of the {last.name.replace('_', '-')} usage window is used, "
        f"and the policy keeps {limits.reserve_percent:g}% for you"
    )
    return Fault(
        FaultKind.RESERVE, message, "the run goes on by itself when the window resets", last.resets_at
    )
