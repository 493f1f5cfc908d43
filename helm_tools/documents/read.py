"""Reads a document into the normal form of its schema, or raises `BadInputs` with every fault.

Beside JSON Schema's own words, a schema may use `x-unit` on a number, `x-split` on a list that is typed as
one string (commas, lines or shell), `x-verbatim` on text whose spaces count, and the formats in `formats.py`.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from helm_tools.documents.fault import Fault, Refused
from helm_tools.documents.schema import Schema
from helm_tools.documents.shaper import Shaper
from helm_tools.documents.syntax import parse
from helm_tools.documents.text import decode, read_bytes
from helm_tools.documents.tree import Node, Pairs, from_data
from helm_tools.shared.errors import BadInputs

Data = dict[str, Any]
# What a schema cannot say. A rule sees only the values that are sound, so any key may be absent.
Rules = Iterable[Callable[[Data], Iterable[Fault]]]
MOST_FAULTS = 50


def read_file(source: str, schema: Schema, rules: Rules = ()) -> Data:
    """`source` is a path, or "-" for standard input."""
    return _read(lambda: parse(decode(read_bytes(source))), _name(source), schema, rules)


def read_prose(source: str) -> str:
    """Text with no structure, such as a task or a note, however it was saved."""
    try:
        return decode(read_bytes(source))
    except Refused as refusal:
        raise refusal.at(()).error(_name(source)) from None


def read_content(raw: bytes, source: str, schema: Schema, rules: Rules = ()) -> Data:
    """`source` names the content in errors."""
    return _read(lambda: parse(decode(raw)), source, schema, rules)


def read_data(data: object, source: str, schema: Schema, rules: Rules = ()) -> Data:
    """For values that came by another way: a form, a command line, a part of a larger document."""
    return _read(lambda: from_data(data), source, schema, rules)


def _name(source: str) -> str:
    return "standard input" if source == "-" else source


def _read(load: Callable[[], Node], source: str, schema: Schema, rules: Rules) -> Data:
    try:
        root = load()
        if root == Pairs(()) and "required" in schema:
            raise Refused("is empty", f"it needs {', '.join(schema['required'])}")
    except Refused as refusal:
        raise BadInputs([refusal.at(()).error(source)]) from None
    if isinstance(root, Pairs):  # `$schema` is a note to the editor
        root = replace(root, pairs=tuple(pair for pair in root.pairs if pair[0].text != "$schema"))
    shaper = Shaper()
    shaped = shaper.shape(root, schema, ())
    data: Data = shaped if isinstance(shaped, dict) else {}
    broken = [replace(fault, line=shaper.lines.get(fault.field)) for rule in rules for fault in rule(data)]
    if faults := sorted(shaper.faults + broken, key=lambda fault: (not fault.line, fault.line)):
        if (more := len(faults) - MOST_FAULTS) > 0:
            faults[MOST_FAULTS:] = [Fault((), f"has {more} more faults", "check that it is the right file")]
        raise BadInputs([fault.error(source) for fault in faults])
    return data
