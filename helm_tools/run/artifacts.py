"""A run's artifacts. The real ones are in the state folder; `.helm/` in the worktree holds copies."""

from collections.abc import Iterable
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.guards.bounds import HELM_FILES
from helm_tools.run.folders import Folders
from helm_tools.shared.paths import write_atomically
from helm_tools.shared.secrets import redact

_HEADING = "# Helm's own files"


def save(run_id: str, name: str, text: str) -> None:
    save_as_typed(run_id, name, redact(text))


def save_as_typed(run_id: str, name: str, text: str) -> None:
    """For a person's own words, which nothing may alter."""
    folders = Folders.of(run_id)
    lasting = name != "status.json"  # that is only a view of the store, and is written at every event
    write_atomically(folders.artifacts / name, text, lasting=lasting)
    if name in _copied(folders):
        write_atomically(folders.worktree / ".helm" / name, text, lasting=lasting)


def read(run_id: str, name: str) -> str:
    path = Folders.of(run_id).artifacts / name
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def path_for_agents(run_id: str, name: str) -> Path:
    folders = Folders.of(run_id)
    return folders.worktree / ".helm" / name if name in _copied(folders) else folders.artifacts / name


def _copied(folders: Folders) -> list[str]:
    """The names that are Helm's in this worktree: those that `install` listed as ignored."""
    view = folders.worktree / ".helm"
    if view.is_symlink() or not (view / ".gitignore").is_file():
        return []
    listed = (view / ".gitignore").read_text(errors="replace").partition(_HEADING)[2]
    return [line.removeprefix("/") for line in listed.split()]


def install(run_id: str, worktree: Repo) -> None:
    """Make `.helm/` and fill it, again if an agent's `git clean` took it. The project's files there stay."""
    folders, view = Folders.of(run_id), worktree.path / ".helm"
    if view.is_symlink() or view.is_file() or _copied(folders):
        return
    tracked = worktree.names("ls-files", "-z", "--", ".helm")
    ours = [name for name in sorted(HELM_FILES) if f".helm/{name}" not in tracked]
    view.mkdir(exist_ok=True)
    if ".gitignore" not in ours:
        worktree.git("update-index", "--skip-worktree", ".helm/.gitignore")
    with (view / ".gitignore").open("a") as ignored:
        ignored.write("\n".join(["", _HEADING, "/.*.tmp", *(f"/{name}" for name in ours), ""]))
    for name in ours:
        if (folders.artifacts / name).exists():
            write_atomically(view / name, read(run_id, name))


def among(run_id: str, names: Iterable[str]) -> list[str]:
    """Those of the paths that are Helm's own files."""
    ours = {f".helm/{name}" for name in _copied(Folders.of(run_id))}
    return [name for name in names if name in ours]


def take_edit(run_id: str, name: str) -> str:
    """The artifact as the person left it, in whichever of its two places they edited last."""
    from helm_tools.documents.read import read_prose

    places = [Folders.of(run_id).artifacts / name, path_for_agents(run_id, name)]
    newest = max((path for path in places if path.exists()), key=lambda path: path.stat().st_mtime_ns)
    text = read_prose(str(newest))
    save_as_typed(run_id, name, text)
    return text
