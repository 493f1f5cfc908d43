"""Moments as JSON gives them."""

from datetime import UTC, datetime


def iso(moment: float) -> str:
    """Such as `2026-01-31T09:30:00+00:00`."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def iso_if_known(moment: float | None) -> str | None:
    return iso(moment) if moment else None
