"""Numbers and lists in a sentence."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    """Such as `a, b, c and 4 more`."""
    shown = ", ".join(f"{name:.200}" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
