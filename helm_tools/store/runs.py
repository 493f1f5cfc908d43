"""Every query of the table `runs`. A row holds a run's record, and the status that was made from it."""

import sqlite3
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from helm_tools.store.db import query, scan


class Row(NamedTuple):
    """A run without its two large columns."""

    id: str
    project: str
    branch: str
    state: str  # as stored, so never `interrupted`
    created_at: float
    updated_at: float


def _field(column: str, name: str) -> str:
    """NULL if the JSON is damaged. `json_extract` alone would fail the query for every run."""
    return f"CASE WHEN json_valid({column}) THEN json_extract({column}, '$.{name}') END"


_ROW = ", ".join(Row._fields)
_ENDED = "state IN ('merged', 'unchanged', 'cancelled')"
_WORDS = f"folded(CAST(id || ' ' || branch || ' ' || coalesce({_field('status', 'task')}, '') AS BLOB))"


class Filter(NamedTuple):
    states: Collection[str] = ()
    not_states: Collection[str] = ()
    project: str | None = None
    branch: str | None = None
    id_prefix: str = ""
    words: str = ""  # each is in the id, the branch or the task
    updated_since: float | None = None

    def sql(self, index: str = "") -> tuple[str, list[object]]:
        """Left to itself, SQLite would read all of a project's runs to find the few that are open."""
        index = index or ("runs_by_state" if self.states else "")
        tests: list[tuple[str, Collection[object]]] = [
            (f"state IN ({', '.join('?' * len(self.states))})", self.states),
            (f"state NOT IN ({', '.join('?' * len(self.not_states))})", self.not_states),
            ("project = ?", [] if self.project is None else [self.project]),
            ("branch = ?", [] if self.branch is None else [self.branch]),
            ("instr(id, ?) = 1", [self.id_prefix] if self.id_prefix else []),
            ("updated_at >= ?", [] if self.updated_since is None else [self.updated_since]),
            *((f"instr({_WORDS}, folded(?))", [word.encode()]) for word in self.words.split()[:20]),
        ]
        where = " AND ".join(test for test, values in tests if values) or "1"
        source = f"runs INDEXED BY {index}" if index else "runs"
        return f"FROM {source} WHERE {where}", [value for _, values in tests for value in values]


ALL = Filter()


def insert(row: Row, status: str, record: str, *, replace: bool = False) -> None:
    verb = "INSERT OR REPLACE" if replace else "INSERT"
    sql = f"{verb} INTO runs ({_ROW}, status, record) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    query(sql, [*row, status, record])


def update(row: Row, status: str, record: str) -> None:
    sql = "UPDATE runs SET state = ?, updated_at = ?, status = ?, record = ? WHERE id = ?"
    query(sql, [row.state, row.updated_at, status, record, row.id])


def get(run_id: str) -> Row | None:
    return next((Row(*row) for row in query(f"SELECT {_ROW} FROM runs WHERE id = ?", [run_id])), None)


def stored(run_id: str, column: Literal["status", "record"]) -> str:
    """The JSON of a run that exists."""
    return str(query(f"SELECT {column} FROM runs WHERE id = ?", [run_id])[0][0])


def is_fleet_copy(run_id: str) -> bool:
    return bool(query(f"SELECT 1 FROM runs WHERE id = ? AND {_field('status', 'fleet')} NOT NULL", [run_id]))


def newest(chosen: Filter = ALL, limit: int = -1) -> list[Row]:
    source, values = chosen.sql()
    rows = query(f"SELECT {_ROW} {source} ORDER BY created_at DESC, rowid DESC LIMIT ?", [*values, limit])
    return list(map(Row._make, rows))


def count(chosen: Filter) -> int:
    source, values = chosen.sql("" if chosen.updated_since is None else "runs_by_update")
    return int(query(f"SELECT count(*) {source}", values)[0][0])


def reverts_of(run: Row) -> list[Row]:
    """The runs that undo this one, or are about to. Newest first."""
    later = "project = ? AND created_at >= ? AND state != 'cancelled'"
    sql = f"SELECT {_ROW} FROM runs WHERE {later} AND {_field('record', 'reverts.run')} = ?"
    rows = query(f"{sql} ORDER BY created_at DESC", [run.project, run.created_at, run.id])
    return list(map(Row._make, rows))


def open_branches(project: str) -> list[str]:
    return [row[0] for row in query(f"SELECT branch FROM runs WHERE project = ? AND NOT {_ENDED}", [project])]


def projects() -> list[str]:
    return [row[0] for row in query("SELECT DISTINCT project FROM runs ORDER BY project")]


def newest_statuses(chosen: Filter = ALL, limit: int = -1) -> list[sqlite3.Row]:
    """Each as id, state and status."""
    source, values = chosen.sql()
    return query(_newest_first(source, limit), values)


def scan_statuses() -> Iterator[sqlite3.Row]:
    """The same for all runs, one at a time."""
    return scan(_newest_first("FROM runs", -1))


def _newest_first(source: str, limit: int) -> str:
    # An index alone gives the rows' numbers. Sorting those, and not the statuses, is three times as fast.
    numbers = f"SELECT rowid AS number {source} ORDER BY created_at DESC, rowid DESC LIMIT {limit:d}"
    return f"SELECT id, state, status FROM ({numbers}) CROSS JOIN runs ON runs.rowid = number"


def last_updated_statuses(chosen: Filter, limit: int) -> list[sqlite3.Row]:
    """Each as id and status."""
    # Nearly every run has merged, so the index by state would sort them all to show a few.
    source, values = chosen.sql("runs_by_update" if "merged" in chosen.states else "")
    return query(f"SELECT id, status {source} ORDER BY updated_at DESC LIMIT ?", [*values, limit])


def damaged() -> list[sqlite3.Row]:
    """The runs whose status or record is not JSON, each as id, state and whether the record is whole."""
    whole = "json_valid(status) AND json_valid(record)"
    return query(f"SELECT id, state, json_valid(record) AS has_record FROM runs WHERE NOT ({whole})")


def commits(project: str) -> list[sqlite3.Row]:
    """Merged runs first, and of those the newest: a later run may take over an earlier one's branch."""
    fields = ", ".join(f"{_field('record', name)} AS {name}" for name in ("base", "head", "merged_commit"))
    sql = f"SELECT id, {fields} FROM runs WHERE project = ? ORDER BY state = 'merged' DESC, updated_at DESC"
    return query(sql, [project])


def stamps() -> dict[str, tuple[str, str]]:
    """Each run's project, and a text that changes whenever its record or its log does."""
    last_event = "SELECT coalesce(max(id), 0) FROM events WHERE run = runs.id"
    rows = query(f"SELECT id, project, updated_at || ' ' || ({last_event}) FROM runs ORDER BY updated_at")
    return {run: (project, stamp) for run, project, stamp in rows}


# What runs have spent.

SPENDING_KEYS = {
    "project": "project",
    "run": "run",
    "stage": "stage",
    "model": "model",
    "account": "account",
    "day": "date(at, 'unixepoch', 'localtime')",  # the day that `limits.daily_usd` counts by
}
_SPENDING = "FROM spending JOIN runs ON runs.id = run"
_SPENT = f"{_SPENDING} WHERE project = coalesce(?, project) AND run = coalesce(?, run) AND at >= ?"


def spending(
    by: str | None, project: str | None = None, run: str | None = None, since: float = 0
) -> list[sqlite3.Row]:
    """Sums for each value of a key, the dearest first but days from the newest. With no key, one total."""
    sums = (
        "total(input_tokens), total(output_tokens), total(cache_read_tokens), total(cache_write_tokens), "
        "total(usd) AS usd, max(estimated), total(seconds), count(DISTINCT run)"
    )
    order = "name DESC" if by == "day" else "usd DESC, name"
    name, groups = (SPENDING_KEYS[by], f"GROUP BY name ORDER BY {order}") if by else ("'total'", "")
    return query(f"SELECT {name} AS name, {sums} {_SPENT} {groups}", [project, run, since])


def lifetime_costs(project: str | None, run: str | None, since: float) -> list[sqlite3.Row]:
    """The state and the whole cost of each run that has spent anything since then."""
    sql = f"SELECT state, total(usd) AS usd {_SPENDING} WHERE run IN (SELECT run {_SPENT}) GROUP BY run"
    return query(sql, [project, run, since])


def finished_costs(project: str, quick: bool, limit: int) -> list[sqlite3.Row]:
    """The dollars and seconds of the newest runs that merged or are ready, less reverts, which are free."""
    usd, seconds = _field("record", "cost_usd"), _field("record", "seconds")
    return query(
        f"SELECT {usd} AS usd, {seconds} AS seconds FROM runs "
        f"WHERE project = ? AND state IN ('merged', 'ready') AND {_field('record', 'packet.quick')} = ? "
        f"AND {usd} > 0 ORDER BY created_at DESC LIMIT ?",
        [project, quick, limit],
    )


def spent_since(since: float, chosen: Filter) -> sqlite3.Row:
    """Dollars, whether some are estimated, and how many runs. With no filter, spending outside runs too."""
    source, values = chosen.sql()
    return query(
        "SELECT total(usd), max(estimated), count(DISTINCT nullif(run, '')) FROM spending "
        f"WHERE at >= ? AND (? OR EXISTS (SELECT 1 {source} AND id = run))",
        [since, not values, *values],
    )[0]


# The runs that an issue, an epic or a schedule asked for.

_NEWS = f"state || ' ' || coalesce({_field('status', 'pr_url')}, '')"
_LINKS = {
    "source": "source = ?",
    "run": "run = ?",
    "epic": "epic = ?",
    "open_on_issues": f"issue IS NOT NULL AND NOT {_ENDED}",
    # A run that has ended never changes again, so its status need not be parsed.
    "untold": f"NOT ({_ENDED} AND told LIKE state || ' %') AND told != {_NEWS}",
}


def links(
    which: Literal["source", "run", "epic", "open_on_issues", "untold"], *values: str
) -> list[sqlite3.Row]:
    """Oldest first, with the fields of an intake `Link`."""
    columns = f"run, source, issue, label, released, project, state, updated_at, {_NEWS}"
    tables = "intake_runs JOIN runs ON runs.id = run"
    return query(f"SELECT {columns} FROM {tables} WHERE {_LINKS[which]} ORDER BY intake_runs.id", values)
