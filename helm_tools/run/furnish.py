"""Gives a fresh worktree what git does not: the ignored files named in `.worktreeinclude`."""

import shutil

from helm_tools.git.repo import Repo

INCLUDE = ".worktreeinclude"


def included_files(project: Repo) -> list[str]:
    """Only what git ignores is copied, so none of it can end up in a commit."""
    if not (project.path / INCLUDE).is_file():
        return []
    named = project.git("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE}")
    ignored = project.attempt("check-ignore", "-z", "--stdin", stdin=named).out
    return [name for name in ignored.split("\0") if name]


def furnish(project: Repo, worktree: Repo) -> None:
    for name in included_files(project):
        copy = worktree.path / name
        if not copy.exists() and (project.path / name).is_file():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(project.path / name, copy)
