"""Small JSON values by scope and name, for state that needs no table of its own."""

import json
from typing import Any

from helm_tools.store.db import query


def get(scope: str, name: str) -> Any:
    """The value, or None."""
    rows = query("SELECT value FROM facts WHERE scope = ? AND name = ?", [scope, name])
    return json.loads(rows[0]["value"]) if rows else None


def put(scope: str, name: str, value: object) -> None:
    query("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", [scope, name, json.dumps(value)])


def drop(scope: str, name: str) -> None:
    query("DELETE FROM facts WHERE scope = ? AND name = ?", [scope, name])


def in_scope(scope: str) -> dict[str, Any]:
    rows = query("SELECT name, value FROM facts WHERE scope = ? ORDER BY name", [scope])
    return {row["name"]: json.loads(row["value"]) for row in rows}
