"""What runs have spent, in tokens, dollars and minutes."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from helm_tools.run.state import State
from helm_tools.shared.times import iso_if_known
from helm_tools.store.db import query

_KEYS = {
    "project": "project",
    "run": "run",
    "stage": "stage",
    "model": "model",
    "account": "account",
    "day": "date(at, 'unixepoch', 'localtime')",  # the day that `limits.daily_usd` counts by
}
GROUPINGS = tuple(_KEYS)
_SUMS = (
    "total(input_tokens), total(output_tokens), total(cache_read_tokens), total(cache_write_tokens), "
    "total(usd) AS usd, max(estimated), total(seconds), count(DISTINCT run)"
)
_CHOSEN = (
    "FROM spending JOIN runs ON runs.id = run "
    "WHERE project = coalesce(?, project) AND run = coalesce(?, run) AND at >= ?"
)


@dataclass(frozen=True)
class Spent:
    name: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float
    estimated: bool  # some of the cost is
    minutes: float  # none for a model or an account: time is counted for the run
    runs: int


@dataclass(frozen=True)
class MergeCost:
    """Of the runs that spent anything in the period, over their whole lives."""

    merged: int
    usd_each: float | None  # what all those runs cost, merged or not, for each merge
    usd_each_merged_only: float | None


@dataclass(frozen=True)
class Usage:
    since: str | None
    total: Spent
    by: Mapping[str, list[Spent]]  # the dearest first, but days from the newest
    pull_requests: MergeCost


def usage(
    by: Iterable[str] = GROUPINGS, *, project: str | None = None, run: str | None = None, since: float = 0
) -> Usage:
    chosen = [project, run, since]
    total = _spent(query(f"SELECT 'total', {_SUMS} {_CHOSEN}", chosen)[0])
    return Usage(
        iso_if_known(since), total, {name: _grouped(name, chosen) for name in by}, _merge_cost(chosen)
    )


def _grouped(grouping: str, chosen: list[str | float | None]) -> list[Spent]:
    order = "name DESC" if grouping == "day" else "usd DESC, name"
    sql = f"SELECT {_KEYS[grouping]} AS name, {_SUMS} {_CHOSEN} GROUP BY name ORDER BY {order}"
    return [_spent(row) for row in query(sql, chosen) if row["name"] or row["usd"]]


def _spent(row: sqlite3.Row) -> Spent:
    name, given, made, read, written, usd, estimated, seconds, runs = row
    tokens = int(given), int(made), int(read), int(written)
    return Spent(name or "unknown", *tokens, round(usd, 6), bool(estimated), round(seconds / 60, 2), runs)


def _merge_cost(chosen: list[str | float | None]) -> MergeCost:
    rows = query(
        "SELECT state, total(usd) AS usd FROM spending JOIN runs ON runs.id = run "
        f"WHERE run IN (SELECT run {_CHOSEN}) GROUP BY run",
        chosen,
    )
    merged = [row["usd"] for row in rows if row["state"] == State.MERGED]
    if not merged:
        return MergeCost(0, None, None)
    everything = sum(row["usd"] for row in rows)
    return MergeCost(len(merged), round(everything / len(merged), 6), round(sum(merged) / len(merged), 6))
