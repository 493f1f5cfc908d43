"""The append-only log of what happened, as a hash chain."""

import hashlib
import json
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from helm_tools.shared.secrets import redact, redacted
from helm_tools.shared.text import readable
from helm_tools.store.db import query, transaction


@dataclass(frozen=True)
class Event:
    id: int
    at: float
    run: str  # empty when it concerns no run
    kind: str
    text: str
    data: dict[str, Any]


def link(previous: str, at: float, run: str, kind: str, text: str, data: str) -> str:
    """The hash of one entry, which covers the hash before it."""
    return hashlib.sha256(json.dumps([previous, at, run, kind, text, data]).encode()).hexdigest()


def chain_head() -> tuple[int, str]:
    rows = query("SELECT id, hash FROM events ORDER BY id DESC LIMIT 1")
    return (rows[0]["id"], rows[0]["hash"]) if rows else (0, "")


def append(run: str, kind: str, text: str, data: Mapping[str, object] | None = None) -> int:
    """Record an event, without its secrets. `text` is the line that a person reads."""
    text = readable(redact(text))
    with transaction():
        entry = (time.time(), run, kind, text, json.dumps(redacted(data or {})))
        sql = "INSERT INTO events (at, run, kind, text, data, hash) VALUES (?, ?, ?, ?, ?, ?) RETURNING id"
        return int(query(sql, [*entry, link(chain_head()[1], *entry)])[0]["id"])


def read(
    run: str | None = None, *, after: int = 0, kinds: Collection[str] = (), limit: int = -1
) -> list[Event]:
    """Events in order, of one run or of all."""
    where, values = "id > ?", list[object]([after])
    if run is not None:
        where += " AND run = ?"
        values.append(run)
    if kinds:
        where += f" AND kind IN ({', '.join('?' * len(kinds))})"
        values.extend(kinds)
    rows = query(f"SELECT * FROM events WHERE {where} ORDER BY id LIMIT ?", [*values, limit])
    return [Event(r["id"], r["at"], r["run"], r["kind"], r["text"], json.loads(r["data"])) for r in rows]
