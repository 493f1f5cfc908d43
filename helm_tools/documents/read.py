"""Reads a document into the normal form of its schema, or raises `BadInputs` with every fault.

Beside JSON Schema's own words, a schema may use `x-unit` on a number, `x-split` on a list that is typed as
one string (commas, lines or shell), `x-verbatim` on text whose spaces count, and the formats in `values.py`.
"""

import json
import math
import re
import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from helm_tools.documents.fault import Fault, Field, Refused, nearest, quoted, suggestion
from helm_tools.documents.syntax import MAX_BYTES, Node, check_depth, from_data, parse
from helm_tools.documents.values import Schema, checked_text, kind_of, read_scalar, word
from helm_tools.shared.errors import BadInputs
from helm_tools.shared.paths import plugin_root

Data = dict[str, Any]
# What a schema cannot say. A rule sees only the values that are sound, so any key may be absent.
Rules = Iterable[Callable[[Data], Iterable[Fault]]]
MOST_FAULTS = 50
_MOST_CHAOS = 0.2  # the library's own limit on how unlike text a reading may be
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# UTF-16 with no byte order mark. Not for prose, where a note as short as "+1" would be taken for it.
_UNMARKED = ["utf_16_le", "utf_16_be"]
_LEFT_OUT = object()
_WALKED = {"properties", "additionalProperties", "propertyNames", "required", "items", "$schema"}
_WANTED = {"object": "keys and values", "array": "a list", "boolean": "true or false", "string": "text"}
_FOUND: dict[type, str] = {str: "a single value", list: "a list", tuple: "keys and values"}
_LIMITS = {
    "type": ("{value} is not a whole number", "round it"),
    "minimum": ("{value} is too small", "give at least {limit}"),
    "exclusiveMinimum": ("{value} is too small", "give more than {limit}"),
    "maximum": ("{value} is too large", "give at most {limit}"),
    "minLength": ("is empty", "{fill}"),
    "minItems": ("is empty", "{fill}"),
}
_BULLET = re.compile(r"(?:[-*\u2022]|\d+[.)]) +")


def read_file(source: str, schema: Schema, rules: Rules = ()) -> Data:
    """`source` is a path, or "-" for standard input."""
    return read_content(read_bytes(source), _name(source), schema, rules)


def read_content(raw: bytes, source: str, schema: Schema, rules: Rules = ()) -> Data:
    """`source` names the content in errors."""
    return _read(parse, decode(raw, source, prose=False), source, schema, rules)


def read_data(data: object, source: str, schema: Schema, rules: Rules = ()) -> Data:
    """For values that came by another way: a form, a command line, a part of a larger document."""
    return _read(from_data, data, source, schema, rules)


def read_prose(source: str) -> str:
    """Text with no structure, such as a task or a note, from a path or from standard input for "-"."""
    return decode(read_bytes(source), _name(source))


def read_bytes(source: str) -> bytes:
    """It stops just past the limit, as the source may be endless."""
    try:
        if source == "-":
            return sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
        with Path(source).expanduser().open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, RuntimeError) as error:
        fact = f"cannot be read: {getattr(error, 'strerror', None) or error}"
        raise _refusal(_name(source), fact, "check the path") from error


def decode(raw: bytes, source: str, *, prose: bool = True) -> str:
    """What a person's editor saved, as text with no byte order mark, whose lines end in a line feed."""
    if len(raw) > MAX_BYTES:
        advice = "put long material in a file of its own, and give that file's path"
        raise _refusal(source, "is over 1 MB", advice)
    encodings = _ENCODINGS if prose else _ENCODINGS + _UNMARKED
    readings = from_bytes(raw, cp_isolation=encodings, preemptive_behaviour=False, threshold=math.inf)
    # Valid UTF-8 is UTF-8, however many symbols it holds. `best()` would rank Windows-1252 above that.
    likely = (each for each in readings if each.encoding == "utf_8" or each.bom or each.chaos < _MOST_CHAOS)
    reading = min(likely, key=lambda each: each.encoding != "utf_8", default=None)
    # Old Windows tools end a file with Ctrl-Z, and joined files have a mark in the middle.
    text = str(reading).replace("\ufeff", "").rstrip("\x1a\0")
    if reading is None or (prose and "\0" in text):
        raise _refusal(source, "is not text in UTF-8, UTF-16 or Windows-1252", "save it as UTF-8")
    return re.sub(r"\r\r\n|\r\n?", "\n", text)


def load_schema(name: str) -> Schema:
    """`schemas/NAME.schema.json`, with each `$ref` replaced by what it points to."""
    return dict(_resolved({"$ref": f"{name}.schema.json"}, ""))


@cache
def _stored(file: str) -> Any:
    return json.loads((plugin_root() / "schemas" / file).read_bytes())


def _resolved(value: Any, file: str) -> Any:
    if not isinstance(value, dict):
        return value
    own = {key: _resolved(each, file) for key, each in value.items() if key != "$ref"}
    if "$ref" not in value:
        return own
    other, _, pointer = value["$ref"].partition("#")
    return _resolved(reduce(getitem, pointer.split("/")[1:], _stored(other or file)), other or file) | own


def _name(source: str) -> str:
    return "standard input" if source == "-" else source


def _refusal(source: str, fact: str, next_step: str, line: int | None = None) -> BadInputs:
    return BadInputs([Fault((), fact, next_step, line).error(source)])


def _read(load: Callable[[Any], Node], content: object, source: str, schema: Schema, rules: Rules) -> Data:
    try:
        root = load(content)
    except Refused as refusal:
        raise _refusal(source, refusal.fact, refusal.next_step, refusal.line) from None
    if root == Node(()) and "required" in schema:
        raise _refusal(source, "is empty", f"it needs {', '.join(schema['required'])}")
    if isinstance(root.value, tuple):  # `$schema` is a note to the editor
        root = Node(tuple(pair for pair in root.value if pair[0].value != "$schema"), root.line)
    shaper = _Shaper()
    shaped = shaper.shape(root, schema, ())
    data: Data = shaped if isinstance(shaped, dict) else {}
    broken = [replace(fault, line=shaper.lines.get(fault.field)) for rule in rules for fault in rule(data)]
    if faults := sorted(shaper.faults + broken, key=lambda fault: (not fault.line, fault.line)):
        if (more := len(faults) - MOST_FAULTS) > 0:
            faults[MOST_FAULTS:] = [Fault((), f"has {more} more faults", "check that it is the right file")]
        raise BadInputs([fault.error(source) for fault in faults])
    return data


class _Shaper:
    """A value with a fault is left out of the result, so that later rules see only sound ones."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.lines: dict[Field, int | None] = {}

    def shape(self, node: Node, schema: Schema, field: Field) -> Any:
        line = self.lines.setdefault(field, node.line)
        try:
            check_depth(len(field), line)  # aliases can stack deeper than the text does
            known = len(self.faults)
            value = self._value(node, schema, field)
            if len(self.faults) == known:
                _validate(value, schema)
        except Refused as refusal:
            self.faults.append(refusal.at(field, line))
            return _LEFT_OUT
        return value

    def _value(self, node: Node, schema: Schema, field: Field) -> object:
        kind = kind_of(schema)
        if kind == "array" or (kind is None and isinstance(node.value, list)):
            items = enumerate(_as_list(node, schema))
            shaped = [self.shape(item, schema.get("items", {}), (*field, index)) for index, item in items]
            return [item for item in shaped if item is not _LEFT_OUT]
        if kind in ("object", None) and isinstance(node.value, tuple):
            return self._mapping(node, schema, field)
        if kind == "string" and node.sentence and isinstance(field[-1], int):
            node = node.sentence
        if kind != "object" and isinstance(node.value, str):
            return read_scalar(node, schema)
        wanted = _WANTED.get(str(kind), "a number")
        raise Refused(f"needs {wanted}, and has {_FOUND[type(node.value)]}", _fill(schema))

    def _mapping(self, node: Node, schema: Schema, field: Field) -> dict[str, object]:
        values: dict[str, object] = {}
        seen: dict[str, int | None] = {}
        required = schema.get("required", [])
        for key, child in node.value:
            try:
                name, part = _entry(key, schema)
                if name in seen:
                    first = f", first on line {seen[name]}" if seen[name] else ""
                    raise Refused(f"is given twice{first}", "keep one of the two")
            except Refused as refusal:
                self.faults.append(refusal.at((*field, key.value), key.line))
                # A misspelt key is one fault, and not also a missing key.
                required = [each for each in required if each != nearest(word(key.value), required)]
                continue
            seen[name] = self.lines[(*field, name)] = key.line
            place, blank = (*field, name), _is_blank(child, part)
            value = self._blank(part, place, name in required) if blank else self.shape(child, part, place)
            if value is not _LEFT_OUT:
                values[name] = value
        for name in (name for name in required if name not in seen):
            line = self.lines[field] if field else None
            self.faults.append(Fault((*field, name), "is missing", _fill(schema["properties"][name]), line))
        return values

    def _blank(self, schema: Schema, field: Field, required: bool) -> object:
        """A key with no value is as good as absent, unless its default would be a guess at a choice."""
        if kind_of(schema) == "object":
            return self._mapping(Node(()), schema, field)
        if kind_of(schema) == "array":
            return self.shape(Node([]), schema, field)
        if required or ("enum" in schema and "default" in schema):
            self.faults.append(Fault(field, "has no value", _fill(schema), self.lines[field]))
        return "" if schema.get("x-verbatim") else _LEFT_OUT


def _is_blank(node: Node, schema: Schema) -> bool:
    if not isinstance(node.value, str) or node.cut_at or kind_of(schema) is None:
        return False
    if schema.get("format") == "absolute-path" and node.value == "~":
        return False
    return node.is_null or not (node.value.strip() or schema.get("x-verbatim"))


def _entry(key: Node, schema: Schema) -> tuple[str, Schema]:
    """The key's normal spelling, and the schema of its value."""
    known: dict[str, Schema] = schema.get("properties", {})
    for name in known:
        if name.replace("_", "") == word(key.value).replace("_", ""):
            return name, known[name]
    others = schema.get("additionalProperties", {})
    if others is False:
        raise Refused("is not a known key", _where_it_belongs(word(key.value), known))
    if not key.value.strip():
        raise Refused("has a key with no name", "name it, or remove the line")
    if "propertyNames" in schema:
        return str(
            read_scalar(Node(key.value, bare=key.bare), {"type": "string", **schema["propertyNames"]})
        ), others
    return checked_text(key.value), others


def _where_it_belongs(name: str, known: dict[str, Schema]) -> str:
    homes = [parent for parent, part in known.items() if name in part.get("properties", {})]
    return f"indent it under {homes[0]}" if homes else suggestion(name, known)


def _as_list(node: Node, schema: Schema) -> list[Node]:
    """One value stands for a list of one, or is split as the schema's `x-split` says."""
    if isinstance(node.value, list):
        keep_blanks = kind_of(schema) is None or schema.get("x-split") == "shell"
        return [item for item in node.value if keep_blanks or not _is_blank(item, {"type": "string"})]
    if isinstance(node.value, tuple) or node.cut_at:
        return [node]
    return [Node(part, node.line, node.bare) for part in _split(node.value, schema.get("x-split"))]


def _split(text: str, how: str | None) -> list[str]:
    if how == "shell":
        try:
            return shlex.split(text)
        except ValueError as error:
            raise Refused(f"cannot be split into words: {error}", "write it as a list") from error
    parts = [part.strip() for part in re.split(r"[,\n]" if how == "commas" else r"\n", text) if part.strip()]
    if how or (len(parts) > 1 and all(_BULLET.match(part) for part in parts)):
        return [part[bullet.end() :] if (bullet := _BULLET.match(part)) else part for part in parts]
    return [text]


def _validate(value: object, schema: Schema) -> None:
    """The schema's limits on this one value. Its children have been checked already."""
    import jsonschema  # slow to load, and a supervisor with no policy reads no file

    limits = {keyword: rule for keyword, rule in schema.items() if keyword not in _WALKED}
    for error in jsonschema.Draft202012Validator(limits).iter_errors(value):
        fact, next_step = _LIMITS.get(str(error.validator), ("{value} is not allowed here", "{fill}"))
        shown = quoted(value) if isinstance(value, str) else f"{value!s:.60}"
        words = {"value": shown, "limit": error.validator_value, "fill": _fill(schema)}
        raise Refused(fact.format(**words), next_step.format(**words))


def _fill(schema: Schema) -> str:
    if "enum" in schema:
        return f"write one of: {', '.join(schema['enum'])}"
    if "examples" in schema:
        return f"write a value such as: {schema['examples'][0]}".replace("'", '"')
    if "properties" in schema:
        return f"write `key: value` lines, with keys from: {', '.join(schema['properties'])}"
    return f"write {_WANTED.get(str(kind_of(schema)), 'a number')} there"
