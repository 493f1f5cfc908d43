"""Reads JSON, YAML or TOML that Helm did not write. A value of another shape reads as empty."""

from typing import Any


def at(value: object, *keys: str) -> Any:
    """None where the keys lead nowhere."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: object, *keys: str) -> dict[str, Any]:
    return found if isinstance(found := at(value, *keys), dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def texts(value: Any) -> list[str]:
    return [each for each in listed(value) if isinstance(each, str)]
