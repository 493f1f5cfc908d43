"""Loads the JSON Schemas that drive the reader."""

import json
from functools import cache
from typing import Any

from helm_tools.shared.paths import plugin_root

Schema = dict[str, Any]


def load_schema(name: str) -> Schema:
    """`schemas/NAME.schema.json`, with each `$ref` replaced by what it points to."""
    file = f"{name}.schema.json"
    schema: Schema = _resolved(_stored(file), file)
    return schema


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
    target = _stored(other or file)
    for step in pointer.split("/")[1:]:
        target = target[step]
    return _resolved(target, other or file) | own


def kind_of(schema: Schema) -> str | None:
    """The type of the normal form. Where a schema allows several, that is the first."""
    kind: str | list[str] | None = schema.get("type")
    return kind[0] if isinstance(kind, list) else kind
