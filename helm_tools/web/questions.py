"""An agent's question or escalation, for a form. Text leaves the question only if it is a choice."""

import re
from collections.abc import Sequence

from helm_tools.shared.data import Json
from helm_tools.web import prose
from helm_tools.web.prose import Node

_TITLE = re.compile(r"(question|escalation):?", re.IGNORECASE)
_OPTIONS = re.compile(r"options:?", re.IGNORECASE)
_KIND = re.compile(r"^[ \t*_>-]*Kind[*_]*:[ \t*_`]*\w+[*_`.]*[ \t]*$", re.MULTILINE | re.IGNORECASE)


def form_of(report: str, options: Sequence[str]) -> Json:
    """`question` is the report's tree without the `choices`, which each have their `text` and `tree`."""
    blocks = [each for each in prose.tree(_KIND.sub("", report, count=1)) if not _says(each, _TITLE)]
    choices = [{"text": option, "tree": prose.tree(option)} for option in options]
    start, end = _place_of("".join(_letters(block) for each in options for block in prose.tree(each)), blocks)
    rest = blocks[:start] + blocks[end:]
    if start < end and start and _says(blocks[start - 1], _OPTIONS):
        del rest[start - 1]
    elif not re.search(r"^\W*options\W*$", report, re.I | re.M) and _has_rivals(blocks):
        return {"question": blocks, "choices": []}
    return {"question": rest, "choices": choices}


def _has_rivals(blocks: list[Node]) -> bool:
    """With no heading over the options, nothing tells which of two lists holds them."""
    return sum(block[0] == "ul" or (block[0] == "ol" and block[1] == {"start": 1}) for block in blocks) > 1


def _place_of(letters: str, blocks: list[Node]) -> tuple[int, int]:
    """The last blocks in a row that say just that. A code block can cut a list into several."""
    said = list(map(_letters, blocks))
    for start in reversed(range(len(blocks) if letters else 0)):
        end, left = start, letters
        while left and end < len(said) and said[end] and left.startswith(said[end]):
            end, left = end + 1, left[len(said[end]) :]
        if not left:
            return start, end
    return 0, 0


def _text(node: Node) -> str:
    return node if isinstance(node, str) else "".join(map(_text, node[2]))


def _letters(node: Node) -> str:
    return re.sub(r"[\W_]", "", _text(node))


def _says(node: Node, words: re.Pattern[str]) -> bool:
    return bool(words.fullmatch(_text(node).strip()))
