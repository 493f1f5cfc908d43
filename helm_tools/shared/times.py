"""Moments as JSON and reports give them, and as people type them."""

import re
import time
from datetime import UTC, datetime

from helm_tools.shared.errors import BadInput

_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}


def iso(moment: float) -> str:
    """Such as `2026-01-31T09:30:00+00:00`."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def iso_if_known(moment: float | None) -> str | None:
    return iso(moment) if moment else None


def local(moment: str | None) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M") if moment else "-"


def parse_since(text: str | None) -> float:
    if text is None:
        return 0
    if ago := re.fullmatch(r"([0-9]{1,6})([hdw])", text):
        return max(0, time.time() - int(ago[1]) * _SECONDS[ago[2]])
    try:
        return max(0, datetime.fromisoformat(text).astimezone(UTC).timestamp())
    except (ValueError, OverflowError, OSError):
        next_step = "give a date such as 2026-03-01, or a span such as 12h, 7d or 4w"
        raise BadInput(f'--since: "{text}" is not a time', next_step) from None
