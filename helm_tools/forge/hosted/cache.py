"""Remembers a forge's answers between processes, each with the version that it was true of."""

import hashlib
import json
import time
from typing import Any

from helm_tools.store.db import query, transaction

KEEP_SECONDS = 7 * 24 * 3600


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def recall(key: str) -> tuple[str | None, Any]:
    """The version and the value."""
    rows = query("SELECT version, value FROM forge_cache WHERE key = ?", [key])
    return (rows[0]["version"], json.loads(rows[0]["value"])) if rows else (None, None)


def keep(key: str, version: str, value: object) -> None:
    now = time.time()
    with transaction():
        query("DELETE FROM forge_cache WHERE at < ?", [now - KEEP_SECONDS])
        query(
            "INSERT OR REPLACE INTO forge_cache VALUES (?, ?, ?, ?)", [key, version, json.dumps(value), now]
        )
