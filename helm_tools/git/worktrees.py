"""Makes and removes the worktrees that keep Helm out of the user's checkout."""

import os
import shutil
from pathlib import Path

from helm_tools.git.repo import Repo

MOST_WORKERS = 8  # that write a checkout's files; git itself uses one


def add(repo: Repo, path: Path, commit: str, branch: str | None = None) -> Repo:
    """A worktree at `commit`, in place of whatever is at `path`.

    With `branch`, it is on that branch: one that exists keeps its commits, and a new one tracks nothing,
    so that a bare push cannot land on the target.
    """
    with repo.lock():
        remove(repo, path)
        if branch is None:
            where = ["--detach", str(path), commit]
        elif repo.commit(f"refs/heads/{branch}"):
            where = [str(path), branch]
        else:
            where = ["--no-track", "-b", branch, str(path), commit]
        repo.git("worktree", "add", "--quiet", "--no-checkout", *where)
    worktree = Repo(path)
    # The slow part needs no lock. With the user's `submodule.recurse`, it would fail on absent submodules.
    workers = repo.config("checkout.workers") or min(os.cpu_count() or 1, MOST_WORKERS)
    worktree.git("-c", f"checkout.workers={workers}", "reset", "--quiet", "--hard", "--no-recurse-submodules")
    return worktree


def remove(repo: Repo, path: Path) -> None:
    """Remove this worktree only. `git worktree prune` would also forget the user's unmounted ones."""
    doomed = _doomed(path)
    with repo.lock():
        if path.exists():  # renamed first, as half a worktree would pass for one with deleted files
            _delete(doomed)
            path.rename(doomed)
        repo.attempt("worktree", "remove", "--force", "--force", str(path))
        _delete(doomed)


def has_remains(path: Path) -> bool:
    """Whether the worktree is there, or its removal was cut short."""
    return path.exists() or _doomed(path).exists()


def _doomed(path: Path) -> Path:
    return path.with_name(f"{path.name}.removed")


def _delete(folder: Path) -> None:
    if not folder.exists():
        return
    try:
        shutil.rmtree(folder)
    except PermissionError:  # Go's module cache, for one, is read-only
        for inner in (folder, *folder.rglob("*")):
            if inner.is_dir() and not inner.is_symlink():
                inner.chmod(0o700)
        shutil.rmtree(folder)
