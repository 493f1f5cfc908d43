"""Memory as Markdown that people edit: a heading for each type, and a list item for each entry.

It is read line by line, and not as CommonMark, which would take an entry that begins with `#` for a heading
and would not take `-item` or `• item` for an item at all.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from helm_tools.memory.entries import legible, tidy
from helm_tools.memory.model import Entry, Kind

_HELP = """\
<!--
Edit this, then `helmctl memory import` it. Keep the comment that ends an entry: it is the entry's id.
Add an item to add an entry. Move one under another heading to change its type.
Strike one out with ~~ on both sides to retire it: a line that you only delete changes nothing.
Remove [unconfirmed] from a model's note to accept it.
-->"""
_ID = re.compile(r"\\?<\\?!\s*[-\u2013\u2014]+\s*(m-[0-9a-f]{6,})\s*[-\u2013\u2014]+\\?>", re.IGNORECASE)
_ITEM = re.compile(
    r"(\s*)(?:[-*+\u2013\u2014]\s+|\d{1,3}[.)]\s+|[•◦▪·]\s*|-(?=[^\W\d])|[-*+]$)(?:\[[ xX]\]\s+)?(.*)"
)
_HEADING = re.compile(r"\s*#{1,6}\s*([^#]*)|(?:\*\*|__)([^*_]+)(?:\*\*|__):?$|(\w+):$")
_RULE = re.compile(r"\s*([-=*_])(?:\s*\1){2,}$")
_FENCE = re.compile(r"\s*(?:```|~~~)[\w+-]*$")
_UNCONFIRMED = re.compile(r"[*_]*\\?[\[(] ?unconfirmed ?\\?[\])][*_]*:? ?", re.IGNORECASE)
_STRUCK = re.compile(r"~~(.+)~~\.?")


@dataclass(frozen=True)
class Item:
    line: int
    text: str
    kind: Kind | None = None
    id: str | None = None
    question: str = ""
    unconfirmed: bool = False
    retired: bool = False


@dataclass(frozen=True)
class Document:
    items: tuple[Item, ...]
    prose: tuple[int, ...]  # the lines that are in no item, and so were not read


def write(title: str, entries: Iterable[Entry]) -> str:
    entries = list(entries)
    parts = [f"# Helm's memory of {tidy(title)}", _HELP]
    for kind in Kind:
        items = [_item(entry) for entry in entries if entry.kind is kind]
        parts.append("\n\n".join(filter(None, [f"## {kind.title()}s", "\n".join(items)])))
    return "\n\n".join(parts) + "\n"


def _item(entry: Entry) -> str:
    mark = "" if entry.confirmed else "[unconfirmed] "
    question = f"\n  > {_escaped(entry.note.question)}" if entry.note.question else ""
    return f"- {mark}{_escaped(entry.text)} <!-- {entry.id} -->{question}"


def _escaped(text: str) -> str:
    """No text may pass for a mark or an id, least of all a model's."""
    text = re.sub(r"<(\\*)!", r"<\1\\\\!", text)
    return f"\\{text}" if text.startswith(("[", "~", "\\")) or _UNCONFIRMED.match(text) else text


def _unescaped(text: str) -> str:
    return re.sub(r"<(\\*)\\\\!", r"<\1!", re.sub(r"^\\(?=[\[~\\(*_])", "", text))


@dataclass
class _Open:
    """An item whose lines are still coming."""

    line: int
    indent: int
    heading: str
    lines: list[str]
    quoted: list[str] = field(default_factory=list)


def read(text: str) -> Document:
    items: list[_Open] = []
    prose: list[int] = []
    heading, current, after_gap = "", None, False
    for number, line in _lines(text):
        indent, item = len(line) - len(line.lstrip()), _ITEM.match(line)
        inside = current if current and indent > current.indent + bool(item) else None
        # An item with an id is an entry of its own, however an editor has indented it.
        if inside and not (item and (_ID.search(line) or any(map(_ID.search, inside.lines)))):
            _continue(inside, line.strip())
        elif item:
            items.append(current := _Open(number, indent, heading, [item[2]]))
        elif found := _HEADING.match(line):
            heading, current = found[1] or found[2] or found[3] or "", None
        elif line and current and not after_gap:
            _continue(current, line.strip())
        elif line:
            prose.append(number)
            current = None
        after_gap = not line
    return Document(tuple(_closed(each) for each in items if tidy(" ".join(each.lines))), tuple(prose))


def _continue(item: _Open, line: str) -> None:
    if line.startswith(">") or (item.quoted and not _ID.search(line)):
        item.quoted.append(line.removeprefix(">"))
    else:
        item.lines.append(line)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments, rules and front matter. Code becomes code spans, and underlined headings get a #."""
    hidden = re.compile(
        r"\A---\n(?:\w+:.*\n(?:[ -].*\n)*?)+---$|^[ \t]*<!--(?!\s*m-[0-9a-f]{6})(?s:.*?)-->", re.M
    )
    shown = hidden.sub(lambda found: "\n" * found[0].count("\n"), legible(text))
    lines = [line.expandtabs(4).rstrip() for line in shown.split("\n")]
    fenced = False
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if _FENCE.match(line):
            fenced = not fenced and any(map(_FENCE.match, lines[number:]))
        elif fenced and line:
            yield number, f"{' ' * 40}`{line.strip()}`"
        elif _RULE.match(line):
            yield number, ""
        elif line[:1].isalpha() and _RULE.match(below) and not _ID.search(line):
            yield number, f"# {line}"
        else:
            yield number, line


def _closed(item: _Open) -> Item:
    text = " ".join(item.lines)
    ids = _ID.findall(text)
    text = tidy(_ID.sub(" ", text))
    mark = _UNCONFIRMED.match(text)
    text = text[mark.end() :] if mark else text
    if struck := _STRUCK.fullmatch(text):
        mark = mark or _UNCONFIRMED.match(struck[1])
        text = _UNCONFIRMED.sub("", struck[1], 1)
    words = {word.removesuffix("s") for word in re.findall(r"[a-z]+", item.heading.lower())}
    words = set() if item.heading.startswith("Helm") else words  # the title holds a path, with any words
    return Item(
        item.line,
        _unescaped(text.strip()),
        next((kind for kind in Kind if kind in words), None),
        ids[-1].lower() if ids else None,
        _unescaped(tidy(" ".join(item.quoted))),
        unconfirmed=bool(mark) or "unconfirmed" in words,
        retired=bool(struck) or "retired" in words,
    )
