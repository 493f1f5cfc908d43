"""Builds the tree from a parser's events, and stops as soon as it grows too deep or too large."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from helm_tools.documents.fault import Refused, quoted
from helm_tools.documents.text import MAX_BYTES
from helm_tools.documents.tree import MAX_VALUES, Items, Node, Pairs, Scalar, check_depth

QUOTE_IT = "put the whole value in quotes"
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map")}
_REFERENCE = re.compile(r" +(#\d\w*)")


class Builder:
    def __init__(self, text: str, events: Iterator[Any]) -> None:
        self._text = text
        self._events = events
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._values = self._characters = 0

    def document(self) -> Node:
        roots = (self._node(e, 0) for e in self._events if isinstance(e, yaml.NodeEvent))
        filled = (root for root in roots if not (isinstance(root, Scalar) and root.is_null))
        first = next(filled, Pairs(()))
        if second := next(filled, None):
            raise Refused("holds a second document", "remove the `---` line, or split the file", second.line)
        return first

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        check_depth(depth, line)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        if event.tag and event.tag not in _PLAIN_TAGS:
            raise Refused(
                f"a value begins with !, which YAML reads as a tag: {quoted(event.tag)}", QUOTE_IT, line
            )
        values, characters = self._values, self._characters
        self._count(1, len(getattr(event, "value", "")), line)
        node = self._scalar(event) if isinstance(event, yaml.ScalarEvent) else self._collection(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = (node, self._values - values, self._characters - characters)
        return node

    def _alias(self, name: str, line: int) -> Node:
        if name not in self._anchors:
            raise Refused(f"{quoted('*' + name)} is an alias of nothing above it", QUOTE_IT, line)
        node, values, characters = self._anchors[name]
        self._count(values, characters, line)
        return node

    def _count(self, values: int, characters: int, line: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            fact = f"holds more than {MAX_VALUES:,} values or 1 MB of text, once its aliases are expanded"
            raise Refused(fact, "shorten it, and write values out in place of aliases", line)

    def _scalar(self, event: Any) -> Scalar:
        bare = not event.style and event.tag != "tag:yaml.org,2002:str"
        cut = _REFERENCE.match(self._text, event.end_mark.index) if bare else None
        return Scalar(event.value, event.start_mark.line + 1, bare, cut[1] if cut else "")

    def _collection(self, start: Any, depth: int) -> Items | Pairs:
        line = start.start_mark.line + 1
        children: list[Node] = []
        last = start
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(event, depth + 1))
            last = event
        if isinstance(start, yaml.SequenceStartEvent):
            return Items(tuple(children), line)
        pairs = tuple((_key(key), value) for key, value in zip(children[::2], children[1::2], strict=True))
        return Pairs(_merged(pairs), line, self._sentence(start, last, pairs))

    def _sentence(self, start: Any, last: Any, pairs: tuple[tuple[Scalar, Node], ...]) -> Scalar | None:
        typed = self._text[start.start_mark.index : last.end_mark.index]
        if len(pairs) != 1 or typed[:1] in "{" or not isinstance(value := pairs[0][1], Scalar):
            return None
        return Scalar(" ".join(typed.split()), pairs[0][0].line, cut_at=value.cut_at)


def _key(node: Node) -> Scalar:
    if not isinstance(node, Scalar):
        raise Refused("brackets or braces stand where a key should", QUOTE_IT, node.line)
    return node


def _merged(pairs: tuple[tuple[Scalar, Node], ...]) -> tuple[tuple[Scalar, Node], ...]:
    """YAML's `<<: *other` lends the keys that the mapping does not set itself."""
    own = [(key, value) for key, value in pairs if not (key.bare and key.text == "<<")]
    lenders = [value for key, value in pairs if key.bare and key.text == "<<"]
    for lender in (each for node in lenders for each in (node.items if isinstance(node, Items) else [node])):
        if not isinstance(lender, Pairs):
            raise Refused("`<<` is not followed by keys and values", "give it an alias of some", lender.line)
        taken = {key.text for key, _ in own}
        own += [(key, value) for key, value in lender.pairs if key.text not in taken]
    return tuple(own)
