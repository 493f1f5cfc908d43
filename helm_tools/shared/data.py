"""Reads JSON, YAML or TOML that Helm did not write. A value of another shape reads as empty."""

import json
from typing import Any

from helm_tools.shared.text import readable

Json = dict[str, Any]
_LARGEST = 1e15


def at(value: object, *keys: str) -> Any:
    """None where the keys lead nowhere."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: object, *keys: str) -> Json:
    return found if isinstance(found := at(value, *keys), dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def texts(value: Any) -> list[str]:
    return [each for each in listed(value) if isinstance(each, str)]


def parse(data: bytes) -> Json:
    try:
        return mapping(json.loads(data.decode("utf-8-sig", errors="replace")))
    except (ValueError, RecursionError):
        return {}


def items(value: object, *path: str) -> list[object]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def text(value: object, *path: str) -> str:
    found = at(value, *path)
    return readable(found) if isinstance(found, str) else ""


def number(value: object, *path: str) -> float | None:
    found = at(value, *path)
    return found if isinstance(found, int | float) and 0 <= found < _LARGEST else None
