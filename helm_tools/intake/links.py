"""Ties each run to the issue, epic or schedule that asked for it."""

from dataclasses import dataclass

from helm_tools.run.state import ENDED, State
from helm_tools.store import runs
from helm_tools.store.db import query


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


def of_source(source: str) -> list[Link]:
    """Oldest first."""
    return [Link(*row) for row in runs.links("source", source)]


def latest(source: str) -> Link | None:
    return next(reversed(of_source(source)), None)


def of_run(run: str) -> list[Link]:
    """More than one if its pull request closes several issues."""
    return [Link(*row) for row in runs.links("run", run)]


def of_epic(epic: str) -> list[Link]:
    return [Link(*row) for row in runs.links("epic", epic)]


def open_on_issues() -> list[Link]:
    return [Link(*row) for row in runs.links("open_on_issues")]


def untold() -> list[Link]:
    return [Link(*row) for row in runs.links("untold")]


def mark_told(link: Link) -> None:
    query("UPDATE intake_runs SET told = ? WHERE run = ? AND source = ?", [link.news, link.run, link.source])


def epic_of(run: str) -> str:
    """Empty unless an epic started it."""
    return str(query("SELECT coalesce(max(epic), '') FROM intake_runs WHERE run = ?", [run])[0][0])


def mark_at_work(run: str) -> None:
    """Its next stop is then news, even if it is the same as its last."""
    query("UPDATE intake_runs SET told = '' WHERE run = ?", [run])


def release(run: str) -> None:
    """Let a new run take a cancelled one's place."""
    if (row := runs.get(run)) and row.state == State.CANCELLED:
        query("UPDATE intake_runs SET released = 1 WHERE run = ?", [run])
