"""Walks a tree beside its schema, and gives the normal form and every fault."""

import re
import shlex
from typing import Any

from helm_tools.documents.fault import Fault, Field, Refused, nearest, quoted, suggestion
from helm_tools.documents.scalars import checked_text, read_scalar, word
from helm_tools.documents.schema import Schema, kind_of
from helm_tools.documents.tree import Items, Node, Pairs, Scalar, check_depth

_LEFT_OUT = object()
_WALKED = {"properties", "additionalProperties", "propertyNames", "required", "items", "$schema"}
_WANTED = {"object": "keys and values", "array": "a list", "boolean": "true or false", "string": "text"}
_FOUND = {Scalar: "a single value", Items: "a list", Pairs: "keys and values"}
_LIMITS = {
    "type": ("{value} is not a whole number", "round it"),
    "minimum": ("{value} is too small", "give at least {limit}"),
    "exclusiveMinimum": ("{value} is too small", "give more than {limit}"),
    "maximum": ("{value} is too large", "give at most {limit}"),
    "minLength": ("is empty", "{fill}"),
    "minItems": ("is empty", "{fill}"),
}
_BULLET = re.compile(r"(?:[-*\u2022]|\d+[.)]) +")


class Shaper:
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
        if kind == "array" or (kind is None and isinstance(node, Items)):
            items = enumerate(_as_list(node, schema))
            shaped = [self.shape(item, schema.get("items", {}), (*field, index)) for index, item in items]
            return [item for item in shaped if item is not _LEFT_OUT]
        if kind in ("object", None) and isinstance(node, Pairs):
            return self._mapping(node, schema, field)
        if kind == "string" and isinstance(node, Pairs) and node.sentence and isinstance(field[-1], int):
            node = node.sentence
        if kind != "object" and isinstance(node, Scalar):
            return read_scalar(node, schema)
        wanted = _WANTED.get(str(kind), "a number")
        raise Refused(f"needs {wanted}, and has {_FOUND[type(node)]}", _fill(schema))

    def _mapping(self, node: Pairs, schema: Schema, field: Field) -> dict[str, object]:
        values: dict[str, object] = {}
        seen: dict[str, int | None] = {}
        required = schema.get("required", [])
        for key, child in node.pairs:
            try:
                name, part = _entry(key, schema)
                if name in seen:
                    first = f", first on line {seen[name]}" if seen[name] else ""
                    raise Refused(f"is given twice{first}", "keep one of the two")
            except Refused as refusal:
                self.faults.append(refusal.at((*field, key.text), key.line))
                # A misspelt key is one fault, and not also a missing key.
                required = [each for each in required if each != nearest(word(key.text), required)]
                continue
            seen[name] = self.lines[(*field, name)] = key.line
            read = self._nothing if _is_blank(child, part) else self.shape
            if (
                value := read(child, part | {"x-required": name in required}, (*field, name))
            ) is not _LEFT_OUT:
                values[name] = value
        for name in (name for name in required if name not in seen):
            line = self.lines[field] if field else None
            self.faults.append(Fault((*field, name), "is missing", _fill(schema["properties"][name]), line))
        return values

    def _nothing(self, node: Node, schema: Schema, field: Field) -> object:
        """A key with no value is as good as absent, unless its default would be a guess at a choice."""
        if kind_of(schema) == "object":
            return self._mapping(Pairs(()), schema, field)
        if kind_of(schema) == "array":
            return self.shape(Items(()), schema, field)
        if schema["x-required"] or ("enum" in schema and "default" in schema):
            self.faults.append(Fault(field, "has no value", _fill(schema), self.lines[field]))
        return "" if schema.get("x-verbatim") else _LEFT_OUT


def _is_blank(node: Node, schema: Schema) -> bool:
    if not isinstance(node, Scalar) or node.cut_at or kind_of(schema) is None:
        return False
    if schema.get("format") == "absolute-path" and node.text == "~":
        return False
    return node.is_null or not (node.text.strip() or schema.get("x-verbatim"))


def _entry(key: Scalar, schema: Schema) -> tuple[str, Schema]:
    """The key's normal spelling, and the schema of its value."""
    known: dict[str, Schema] = schema.get("properties", {})
    for name in known:
        if name.replace("_", "") == word(key.text).replace("_", ""):
            return name, known[name]
    others = schema.get("additionalProperties", {})
    if others is False:
        raise Refused("is not a known key", _where_it_belongs(word(key.text), known))
    if not key.text.strip():
        raise Refused("has a key with no name", "name it, or remove the line")
    if "propertyNames" in schema:
        return str(read_scalar(Scalar(key.text), {"type": "string", **schema["propertyNames"]})), others
    return checked_text(key.text), others


def _where_it_belongs(name: str, known: dict[str, Schema]) -> str:
    homes = [parent for parent, part in known.items() if name in part.get("properties", {})]
    return f"indent it under {homes[0]}" if homes else suggestion(name, known)


def _as_list(node: Node, schema: Schema) -> list[Node]:
    """One value stands for a list of one, or is split as the schema's `x-split` says."""
    if isinstance(node, Items):
        keep_blanks = kind_of(schema) is None or schema.get("x-split") == "shell"
        return [item for item in node.items if keep_blanks or not _is_blank(item, {"type": "string"})]
    if isinstance(node, Pairs) or node.cut_at:
        return [node]
    return [Scalar(part, node.line, node.bare) for part in _split(node.text, schema.get("x-split"))]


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
        return f"write a value such as: {_as_typed(schema['examples'][0])}"
    if "properties" in schema:
        return f"write `key: value` lines, with keys from: {', '.join(schema['properties'])}"
    return f"write {_WANTED.get(str(kind_of(schema)), 'a number')} there"


def _as_typed(example: object) -> str:
    return str(example).replace("'", '"')
