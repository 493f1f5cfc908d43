"""Reads JSON that Helm did not write. A field that is missing, or of another type, reads as empty."""

import json

from helm_tools.harness.model import Json
from helm_tools.shared.text import readable

_LARGEST = 1e15


def parse(data: bytes) -> Json:
    try:
        return mapping(json.loads(data.decode("utf-8-sig", errors="replace")))
    except (ValueError, RecursionError):
        return {}


def _at(value: object, path: tuple[str, ...]) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: object, *path: str) -> Json:
    found = _at(value, path)
    return found if isinstance(found, dict) else {}


def items(value: object, *path: str) -> list[object]:
    found = _at(value, path)
    return found if isinstance(found, list) else []


def text(value: object, *path: str) -> str:
    found = _at(value, path)
    return readable(found) if isinstance(found, str) else ""


def number(value: object, *path: str) -> float | None:
    found = _at(value, path)
    return found if isinstance(found, int | float) and 0 <= found < _LARGEST else None


def blocks(event: Json, kind: str) -> list[Json]:
    """The content blocks of one type in a stream event's message."""
    return [mapping(block) for block in items(event, "message", "content") if text(block, "type") == kind]
