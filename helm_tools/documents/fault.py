"""One thing that is wrong with a document, and how it is told."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass

from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop

Field = tuple[str | int, ...]


@dataclass(frozen=True)
class Fault:
    field: Field
    fact: str
    next_step: str
    line: int | None = None

    def error(self, source: str) -> BadInput:
        name = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part:.60}" for part in self.field)
        place = [source, f"line {self.line}" if self.line else "", name.removeprefix(".")]
        message = f"{', '.join(filter(None, place))}: {self.fact}"
        return BadInput(redact(message), redact(self.next_step), code=Stop.BAD_DOCUMENT)


class Refused(Exception):
    """The text or value in hand cannot be read. Whoever catches this knows which field it was."""

    def __init__(self, fact: str, next_step: str, line: int | None = None) -> None:
        super().__init__(fact)
        self.fact = fact
        self.next_step = next_step
        self.line = line

    def at(self, field: Field, line: int | None = None) -> Fault:
        return Fault(field, self.fact, self.next_step, self.line or line)


def quoted(text: str) -> str:
    # Redacted first: a secret that has been cut short is no longer recognised.
    shown = " ".join(redact(text[:2000]).splitlines())
    return f'"{shown:.60}…"' if len(shown) > 60 else f'"{shown}"'


def nearest(word: str, choices: Collection[str]) -> str | None:
    close = difflib.get_close_matches(word[:100], choices, 1, 0.7)
    related = [choice for choice in choices if len(word) > 2 and (word in choice or choice in word)]
    return next(iter(close + related), None)


def suggestion(word: str, choices: Collection[str]) -> str:
    near = nearest(word, choices)
    return f"did you mean {near}?" if near else f"use one of: {', '.join(choices)}"
