"""Makes text from other programs safe to store and to show, and lays out numbers, lists and tables."""

import re
from collections.abc import Container, Iterator, Sequence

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


def table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> Iterator[str]:
    """The columns in `right` hold numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.rjust(widths[i]) if i in right else cell.ljust(widths[i]) for i, cell in enumerate(row))
        yield "  ".join(cells).rstrip()


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    """Such as `a, b, c and 4 more`."""
    shown = ", ".join(f"{name:.200}" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def one_line(text: str, most: int) -> str:
    return clipped(" ".join(text.split()), most)


def fenced(text: str, language: str = "") -> str:
    """The fence is longer than any run of backticks inside, so the text cannot close it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
