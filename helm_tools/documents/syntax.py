"""YAML and JSON to a tree with line numbers, and data back to YAML.

The tree is built from PyYAML's events, so that a file is refused as soon as it passes a limit. Scalars stay
text: only the schema knows whether `no` or `1.10` is a name.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import yaml

from helm_tools.documents.fault import Refused, quoted

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 1024 * 1024, 20, 20_000
_QUOTE_IT = "put the whole value in quotes"
_PLAIN_TAG = re.compile(r"tag:yaml.org,2002:(str|int|float|bool|null|seq|map)")
_REFERENCE = re.compile(r" +(#\d\w*)")
_TIGHT_COMMA = re.compile(r",[^\s\]}]++(?<!:)")
_FENCE = re.compile(r"\A(\s*+)```\w* *(\n.*\n)```\s*\Z", re.DOTALL)
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
# A web page or a word processor puts no-break spaces in the indentation, and after a key or a dash.
_LEAD = re.compile(r"^[ \xa0]*+(?:-[ \xa0]++)?(?:[\w-]++:[ \xa0]*+)?", re.MULTILINE)
_ADVICE = {
    "mapping values": f'check the indentation, or, if the value holds ": ", {_QUOTE_IT}',
    "escape": "use single quotes around a value that holds a backslash",
    "hexdecimal": "use single quotes around a value that holds a backslash",
    "quoted scalar": "close the quotation",
    "simple key": "write it as `key: value`, with a space after the colon",
    "flow": f"close the bracket, or, if it is part of the value, {_QUOTE_IT}",
}


@dataclass(frozen=True)
class Node:
    value: Any  # text, a list of nodes, or a tuple of (key, value) pairs of nodes
    line: int | None = None
    bare: bool = False  # typed without quotes
    cut_at: str = ""  # the `#12` that followed it, which YAML takes for a comment
    sentence: "Node | None" = None  # `- refused: with a message`, read as the text that it may be
    runs_on: bool = False  # in brackets, it ends at a comma with no space after it, as in `[lint E,F]`

    @property
    def is_null(self) -> bool:
        return self.bare and self.value in ("", "~", "null", "Null", "NULL")


def check_depth(depth: int, line: int | None) -> None:
    if depth > MAX_DEPTH:
        raise Refused(f"is nested more than {MAX_DEPTH} levels deep", "flatten it", line)


def from_data(value: object, depth: int = 0) -> Node:
    check_depth(depth, None)
    if isinstance(value, Mapping):
        return Node(tuple((Node(str(key)), from_data(each, depth + 1)) for key, each in value.items()))
    if isinstance(value, list | tuple):
        return Node([from_data(each, depth + 1) for each in value])
    if value is None or isinstance(value, int | float):
        return Node("" if value is None else str(value).lower(), bare=True)
    return Node(str(value))


def parse(text: str) -> Node:
    text = _FENCE.sub(r"\1\2", text)  # copied from a chat
    not_json = None
    try:
        text = _json_as_yaml(text) if text.lstrip().startswith(("{", "[", "//", "/*")) else text
    except json.JSONDecodeError as error:  # it may yet be YAML, as JSON with a last comma is
        advice = "look for a missing comma, quote or bracket there"
        not_json = Refused(f"is not valid JSON: {error.msg}", advice, error.lineno)
    text = _LEAD.sub(lambda lead: lead[0].replace("\xa0", " "), text)
    with suppress(yaml.YAMLError):
        return _Tree(text).root()
    # Only now: in a file that is valid as it stands, a tab is part of a value.
    step = min(8, min(map(len, re.findall(r"(?m)^ ++(?=\S)", text)), default=2))
    try:
        return _Tree(re.sub(r"(?m)^[ \t]*+(?:-\t)?", lambda indent: indent[0].expandtabs(step), text)).root()
    except yaml.YAMLError as error:
        raise not_json or _explained(error, text) from error


def _json_as_yaml(text: str) -> str:
    """`json` knows no lines. PyYAML does, but takes neither the comments that editors allow nor `\\ud83d`."""

    def escaped(string: re.Match[str]) -> str:
        value = re.sub("[\ud800-\udfff]", "\0", json.loads(string[1], strict=False))  # refused in its field
        value = value.encode("unicode_escape").decode().replace('"', '\\"')
        key = "? " if string[2] else ""  # without it, a key must be short and on the line of its colon
        return f'{key}"{value}"' + "\n" * string[1].count("\n") + (string[2] or "")

    text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    with suppress(RecursionError):  # the tree refuses it, with the line
        json.loads(text, strict=False, parse_int=str)
    return re.sub(r'(?s)("(?:[^"\\]++|\\.)*+")(\s*+:)?', escaped, text).replace("\t", " ")


def _explained(error: yaml.YAMLError, text: str) -> Refused:
    """PyYAML's own message is not used: it quotes the line, which may hold a key."""
    if not isinstance(error, yaml.MarkedYAMLError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        return Refused("holds a control character", "remove it, and save the file as plain UTF-8 text", line)
    said = f"{error.problem} {error.context or ''}".strip()
    advice = next((advice for words, advice in _ADVICE.items() if words in said), None)
    mark = (error.context_mark if advice else None) or error.problem_mark
    if "nesting depth" in said:  # the parser's own limit, which it meets while it looks ahead
        check_depth(MAX_DEPTH + 1, mark.line + 1 if mark else None)
    advice = advice or f"check the indentation, or, if the value begins with a symbol or a quote, {_QUOTE_IT}"
    return Refused(f"is not valid YAML: {said}", advice, mark.line + 1 if mark else None)


class _Tree:
    def __init__(self, text: str) -> None:
        self.text = text
        self.events: Any = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self.anchors: dict[str, tuple[Node, Counter[str]]] = {}
        self.size = Counter[str]()

    def root(self) -> Node:
        roots = (self._node(event, 0) for event in self.events if isinstance(event, yaml.NodeEvent))
        first, *more = list(islice((root for root in roots if not root.is_null), 2)) or [Node(())]
        if more:
            raise Refused("holds a second document", "remove the `---` line, or split the file", more[0].line)
        return first

    def _node(self, event: Any, depth: int) -> Node:
        line, end = event.start_mark.line + 1, event.end_mark.index
        check_depth(depth, line)
        if isinstance(event, yaml.AliasEvent):
            if (name := str(event.anchor)) not in self.anchors:
                raise Refused(f"{quoted('*' + name)} is an alias of nothing above it", _QUOTE_IT, line)
            node, size = self.anchors[name]
            self._grow(size, line)
            return node
        if (tag := event.tag) and not _PLAIN_TAG.fullmatch(tag):
            raise Refused(f"a value begins with !, which YAML reads as a tag: {quoted(tag)}", _QUOTE_IT, line)
        before = self.size.copy()
        self._grow({"values": 1, "text": len(getattr(event, "value", ""))}, line)
        if isinstance(event, yaml.ScalarEvent):
            bare = not event.style and tag != "tag:yaml.org,2002:str"
            cut = _REFERENCE.match(self.text, end) if bare else None
            runs_on = bare and bool(_TIGHT_COMMA.match(self.text, end))
            node = Node(event.value, line, bare, cut[1] if cut else "", runs_on=runs_on)
        else:
            node = self._collection(event, depth, line)
        if event.anchor:
            self.anchors[event.anchor] = node, self.size - before
        return node

    def _grow(self, size: Mapping[str, int], line: int) -> None:
        self.size.update(size)
        if self.size["values"] > MAX_VALUES or self.size["text"] > MAX_BYTES:
            fact = f"holds more than {MAX_VALUES:,} values or 1 MB of text, once its aliases are expanded"
            raise Refused(fact, "shorten it, and write values out in place of aliases", line)

    def _collection(self, start: Any, depth: int, line: int) -> Node:
        nodes, last = [], start
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            nodes.append(self._node(last := event, depth + 1))
        if isinstance(start, yaml.SequenceStartEvent):
            return Node(nodes, line)
        if odd := next((key for key in nodes[::2] if not isinstance(key.value, str)), None):
            raise Refused("brackets or braces stand where a key should", _QUOTE_IT, odd.line)
        sentence = None
        if len(nodes) == 2 and isinstance(nodes[1].value, str) and self.text[start.start_mark.index] != "{":
            typed = self.text[start.start_mark.index : last.end_mark.index]
            sentence = Node(" ".join(typed.split()), nodes[0].line, cut_at=nodes[1].cut_at)
        return Node(_merged(list(zip(nodes[::2], nodes[1::2], strict=True))), line, sentence=sentence)


def _merged(pairs: list[tuple[Node, Node]]) -> tuple[tuple[Node, Node], ...]:
    """YAML's `<<: *other` lends the keys that the mapping does not set itself."""
    own = [(key, value) for key, value in pairs if not (key.bare and key.value == "<<")]
    for lent in (value for key, value in pairs if key.bare and key.value == "<<"):
        for lender in lent.value if isinstance(lent.value, list) else [lent]:
            if not isinstance(lender.value, tuple):
                fact = "`<<` is not followed by keys and values"
                raise Refused(fact, "give it an alias of some", lender.line)
            taken = {key.value for key, _ in own}
            own += [pair for pair in lender.value if pair[0].value not in taken]
    return tuple(own)


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_data(self, data: Any) -> yaml.Node:
        self.represented_objects.clear()  # so that it writes no aliases
        if isinstance(data, str):
            # Escapes keep what the reader would otherwise tidy, such as curly quotes and no-break spaces.
            escape = re.search("^[\u201c\u2018]|[\xa0\x85\u2028\u2029]", data)
            style = '"' if escape else "|" if "\n" in data else None
            return yaml.ScalarNode("tag:yaml.org,2002:str", data, style=style)
        if data is None:
            return yaml.ScalarNode("tag:yaml.org,2002:null", "")
        return super().represent_data(int(data) if isinstance(data, float) and data.is_integer() else data)


def yaml_text(data: Mapping[str, object], comments: Mapping[str, str] | None = None) -> str:
    """YAML that people can edit, and that reads back unchanged. `comments` go above their keys."""
    return "".join(comment((comments or {}).get(key, "")) + _entry(key, value) for key, value in data.items())


def comment(text: str) -> str:
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in text.splitlines())
    return "".join(f"# {line}\n" for line in lines)


def _entry(key: str, value: object) -> str:
    text = yaml.dump({key: value}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
