"""The part of a text that shows a match."""

import re

from helm_tools.shared.secrets import redact

AROUND = 100  # characters on each side
_MARGIN = 300  # enough to hold the whole of a token that the excerpt's edge would cut


def excerpt(text: str, pattern: str) -> str:
    """Secrets go before the cut, as a part of one could not be recognised."""
    start, end = _span(text, pattern, AROUND + _MARGIN)
    key = text.rfind("-----BEGIN", 0, start + _MARGIN)  # a private key is longer than any margin
    start = min(start, key) if key >= 0 else start
    near = redact(text[start:end])
    first, last = _span(near, pattern, AROUND)
    before, after = start or first, end < len(text) or last < len(near)
    return ("…" if before else "") + " ".join(near[first:last].split()) + ("…" if after else "")


def _span(text: str, pattern: str, room: int) -> tuple[int, int]:
    found = re.search(pattern, text, re.IGNORECASE)
    return (max(0, found.start() - room), found.end() + room) if found else (0, 2 * room)
