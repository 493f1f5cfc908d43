"""Moments as JSON gives them."""

from datetime import UTC, datetime


def iso(moment: float) -> str:
    """Such as `2026-01-31T09:30:00+00:00`."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
