"""Makes text from other programs safe to store and to show."""

import re

_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)|[\x00-\x08\x0b-\x1f\x7f]"
)
_UNPRINTABLE = re.compile("[\x80-\x9f\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def plain(text: str) -> str:
    """Without colour and other terminal controls."""
    return _ESCAPES.sub("", text)


def readable(text: str) -> str:
    """Without what UTF-8 cannot hold: a stray byte in a name from git, or half an emoji from JSON."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Text from a model, a suite or a forge must not drive the person's terminal."""
    return _UNPRINTABLE.sub("", plain(text))


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
