"""The projects that Helm's runs and the person's sessions have worked on."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from helm_tools.history.sessions import LISTED
from helm_tools.history.transcripts import catalogue
from helm_tools.history.transcripts.attribution import project_of
from helm_tools.history.transcripts.index import Index, Notice, with_index
from helm_tools.history.transcripts.model import Skipped, string
from helm_tools.run.state import ENDED, State
from helm_tools.shared.errors import BadInput
from helm_tools.shared.times import iso_if_known
from helm_tools.store import archive, runs


@dataclass(frozen=True)
class Project:
    name: str
    path: str
    exists: bool
    archived: bool
    sessions: int
    runs: int
    open_runs: int
    merged: int
    cost_usd: float  # of its runs
    updated_at: str | None


@dataclass(frozen=True)
class Projects:
    projects: list[Project]  # the last worked on first
    skipped: Skipped


@dataclass(frozen=True)
class Archived:
    project: str
    archived: bool
    changed: bool
    open_runs: list[str]  # they go on


def list_projects(notice: Notice | None = None) -> Projects:
    sessions, skipped = with_index(_sessions_by_project, notice)
    states, updated = defaultdict(list), {path: last for path, (_, last) in sessions.items()}
    for run in runs.newest():
        states[run.project].append(run.state)
        updated[run.project] = max(updated.get(run.project, 0), run.updated_at)
    costs = {row["name"]: row["usd"] for row in runs.spending("project")}
    archived = archive.archived_projects()
    projects = [
        Project(
            name=Path(path).name or path,
            path=path,
            exists=os.path.isdir(path),
            archived=path in archived,
            sessions=sessions.get(path, (0, 0))[0],
            runs=len(states[path]),
            open_runs=sum(state not in ENDED for state in states[path]),
            merged=states[path].count(State.MERGED),
            cost_usd=round(costs.get(path, 0), 6),
            updated_at=iso_if_known(updated.get(path, 0)),
        )
        for path in sorted(updated.keys() | archived, key=lambda path: (-updated.get(path, 0), path))
    ]
    return Projects(projects, skipped)


def _sessions_by_project(index: Index) -> tuple[dict[str, tuple[int, float]], Skipped]:
    catalogue.refresh(index)
    sql = f"SELECT project, count(*), max(updated) FROM seen f WHERE project != '' AND {LISTED} GROUP BY 1"
    return {path: (count, last) for path, count, last in index.db.execute(sql)}, catalogue.skipped(index)


def find_project(name: str, *, transcripts: bool = True) -> str:
    """The project meant by its name, or by any folder in it. `transcripts` may name more than the store."""
    known = set(runs.projects()) | archive.archived_projects()
    folder = os.path.expanduser(name)
    if found := _named(name, known):
        return found
    if os.path.isdir(folder):
        return project_of(folder)
    if transcripts and (found := _named(name, {project.path for project in list_projects().projects})):
        return found
    raise BadInput(f'there is no project "{name}"', "`helmctl projects --all` lists them", code="no_project")


def _named(name: str, paths: set[str]) -> str | None:
    if os.sep in name and name.isprintable():
        path = string(os.path.realpath(os.path.expanduser(name)))
        return path if path in paths else None
    fitting = sorted(path for path in paths if name and Path(path).name.casefold() == name.casefold())
    if len(fitting) > 1:
        message = f'"{name}" fits {len(fitting)} projects: {", ".join(fitting)}'
        raise BadInput(message, "give its path", code="ambiguous")
    return fitting[0] if fitting else None


def set_archived(name: str, archived: bool) -> Archived:
    project = find_project(name)
    changed = archive.set_archived(project, archived)
    still_open = runs.newest(runs.Filter(project=project, not_states=ENDED))
    return Archived(project, archived, changed, [run.id for run in reversed(still_open)])
