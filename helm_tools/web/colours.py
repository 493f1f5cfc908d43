"""Syntax colour, as lengths and not as pieces of text: a secret cut into tokens could not be redacted."""

from itertools import groupby
from typing import Any

from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token

# A lexer's patterns can take minutes over one minified line.
LONGEST_LINE = 1000
_KINDS: tuple[tuple[Any, str], ...] = (
    (Token.Comment, "comment"),
    (Token.String.Doc, "comment"),
    (Token.String, "string"),
    (Token.Number, "numeral"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.Name.Tag, "keyword"),
    (Token.Name.Function, "name"),
    (Token.Name.Class, "name"),
    (Token.Name.Decorator, "name"),
    (Token.Generic.Heading, "name"),
    (Token.Generic.Subheading, "name"),
)
Spans = list[tuple[str, int]]  # a line's stretches: the kind of each, or "", and its length in characters


def colours(name: str, lines: list[str]) -> list[Spans]:
    """For each of a file's first lines. Empty if its language is not known."""
    lexer = find_lexer_class_for_filename(name)
    if lexer is None or max(map(len, lines), default=0) > LONGEST_LINE:
        return []
    found: list[Spans] = [[]]
    for token, text in lexer(stripnl=False).get_tokens("\n".join(lines)):
        kind = next((kind for family, kind in _KINDS if token in family), "")
        first, *rest = text.split("\n")
        found[-1].append((kind, len(first)))
        found += [[(kind, len(part))] for part in rest]
    return list(map(_joined, found[: len(lines)]))


def _joined(spans: Spans) -> Spans:
    stretches = groupby((span for span in spans if span[1]), key=lambda span: span[0])
    return [(kind, sum(length for _, length in same)) for kind, same in stretches]
