"""What runs have spent, in tokens, dollars and minutes."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from helm_tools.run.state import State
from helm_tools.shared.times import iso_if_known
from helm_tools.store import runs

GROUPINGS = tuple(runs.SPENDING_KEYS)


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
    total = _spent(runs.spending(None, project, run, since)[0])
    groups = {
        key: [_spent(row) for row in runs.spending(key, project, run, since) if row["name"] or row["usd"]]
        for key in by
    }
    return Usage(iso_if_known(since), total, groups, _merge_cost(runs.lifetime_costs(project, run, since)))


def _spent(row: sqlite3.Row) -> Spent:
    name, given, made, read, written, usd, estimated, seconds, count = row
    # A correction can cancel an estimate, and leave -0.0.
    tokens = int(given), int(made), int(read), int(written)
    return Spent(
        name or "unknown", *tokens, round(usd, 6) or 0.0, bool(estimated), round(seconds / 60, 2), count
    )


def _merge_cost(rows: list[sqlite3.Row]) -> MergeCost:
    merged = [row["usd"] for row in rows if row["state"] == State.MERGED]
    if not merged:
        return MergeCost(0, None, None)
    everything = sum(row["usd"] for row in rows)
    return MergeCost(len(merged), round(everything / len(merged), 6), round(sum(merged) / len(merged), 6))
