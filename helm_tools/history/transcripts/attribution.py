"""Tells which project a session's folder belongs to, even if that was a worktree that is gone."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path

from helm_tools.git.remote import origin_url
from helm_tools.git.repo import Repo
from helm_tools.history.transcripts.model import string
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import run_at
from helm_tools.shared.secrets import redact
from helm_tools.store import runs


def project_of(folder: str | Path) -> str:
    """The main checkout of its repository, or else the folder itself."""
    return _run_of(str(folder))[1] or _repository(str(folder)) or string(os.path.realpath(folder))


def place_files(db: sqlite3.Connection, folders: Sequence[sqlite3.Row]) -> None:
    """Fill in `project` and `run`. They are kept, as the folder may not be there to ask next time."""
    lost = []
    for cwd, origin in folders:
        if not os.path.isabs(cwd) or not cwd.isprintable():
            _place(db, cwd, "")
        elif any(found := _run_of(cwd)):
            _place(db, cwd, found[1], found[0])
        elif os.path.isdir(cwd):
            _place(db, cwd, project_of(cwd))
        else:
            lost.append((cwd, origin))
    traces = _traces(_projects(db)) if lost else {}
    for cwd, origin in lost:
        _place(db, cwd, _earlier(db, cwd) or _traced(cwd, origin, traces) or cwd)


def _place(db: sqlite3.Connection, cwd: str, project: str, run: str = "") -> None:
    with db:
        db.execute(
            "UPDATE files SET project = ?, run = ? WHERE project IS NULL AND cwd = ?", [project, run, cwd]
        )


def _run_of(cwd: str) -> tuple[str, str]:
    """The run whose folder this is in, and its project."""
    if not (run := run_at(Path(os.path.realpath(cwd)))):
        return "", ""
    return (row.id, row.project) if (row := runs.get(run)) else ("", "")


def _repository(folder: str) -> str:
    try:
        return string(str(Repo.containing(Path(folder)).project))
    except (HelmError, OSError):
        return ""


def _projects(db: sqlite3.Connection) -> set[str]:
    known = [*(row[0] for row in db.execute("SELECT DISTINCT project FROM files")), *runs.projects()]
    return {project for project in known if project and os.path.exists(os.path.join(project, ".git"))}


def _traces(projects: Iterable[str]) -> dict[str, str]:
    """Each project, by its remote and by every worktree that git still lists."""
    traces: dict[str, str] = {}
    for project in sorted(projects, reverse=True):
        repo = Repo(Path(project))
        lines = repo.attempt("worktree", "list", "--porcelain").out.splitlines()
        traces |= {line.removeprefix("worktree "): project for line in lines if line.startswith("worktree ")}
        if url := origin_url(repo):
            traces[redact(url)] = project
    traces.pop(os.path.realpath(Path.home()), None)
    return traces


def _earlier(db: sqlite3.Connection, cwd: str) -> str:
    row = db.execute("SELECT project FROM files WHERE cwd = ? AND project IS NOT NULL", [cwd]).fetchone()
    return str(row[0]) if row else ""


def _traced(cwd: str, origin: str, traces: dict[str, str]) -> str:
    folders = [cwd, *map(str, Path(cwd).parents)]
    if listed := next((traces[name] for name in (*folders, origin) if name in traces), ""):
        return listed
    around = _repository(next(filter(os.path.isdir, folders), "/"))
    # A home that is a repository of dotfiles would take in every project that was ever deleted.
    return "" if around == os.path.realpath(Path.home()) else around
