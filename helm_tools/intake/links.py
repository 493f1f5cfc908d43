"""Ties each run to the issue, epic or schedule that asked for it."""

from dataclasses import dataclass

from helm_tools.run.state import ENDED, State
from helm_tools.store.db import query

_NEWS = "runs.state || ' ' || coalesce(json_extract(runs.status, '$.pr_url'), '')"


@dataclass(frozen=True)
class Link:
    run: str
    source: str
    issue: int | None
    label: str
    released: bool
    project: str
    state: str  # as stored, so never `interrupted`
    updated_at: float
    news: str  # changes whenever its issue or its epic has something to hear

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    @property
    def replaceable(self) -> bool:
        return self.released and self.ended


def add(run: str, source: str, *, issue: int | None = None, label: str = "", epic: str = "") -> None:
    sql = "INSERT INTO intake_runs (run, source, issue, label, epic) VALUES (?, ?, ?, ?, ?)"
    query(sql, [run, source, issue, label, epic])


def _where(condition: str, *values: object) -> list[Link]:
    columns = f"run, source, issue, label, released, project, state, updated_at, {_NEWS}"
    tables = "intake_runs JOIN runs ON runs.id = run"
    rows = query(f"SELECT {columns} FROM {tables} WHERE {condition} ORDER BY intake_runs.id", values)
    return [Link(*row) for row in rows]


def of_source(source: str) -> list[Link]:
    """Oldest first."""
    return _where("source = ?", source)


def latest(source: str) -> Link | None:
    return next(reversed(of_source(source)), None)


def of_run(run: str) -> list[Link]:
    """More than one if its pull request closes several issues."""
    return _where("run = ?", run)


def of_epic(epic: str) -> list[Link]:
    return _where("epic = ?", epic)


def open_on_issues() -> list[Link]:
    return _where("issue IS NOT NULL AND state NOT IN (?, ?, ?)", *ENDED)


def untold() -> list[Link]:
    # A run that has ended never changes again, so its status need not be parsed.
    return _where(f"NOT (state IN (?, ?, ?) AND told LIKE state || ' %') AND told != {_NEWS}", *ENDED)


def mark_told(link: Link) -> None:
    query("UPDATE intake_runs SET told = ? WHERE run = ? AND source = ?", [link.news, link.run, link.source])


def release(run: str) -> None:
    """Let a new run take a cancelled one's place."""
    sql = "UPDATE intake_runs SET released = 1 WHERE run = (SELECT id FROM runs WHERE id = ? AND state = ?)"
    query(sql, [run, State.CANCELLED])
