"""Commits and merges that Helm makes itself."""

import tempfile
from pathlib import Path

from helm_tools.git import worktrees
from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import HELM_IDENTITY, commit_tree


def identity(repo: Repo) -> dict[str, str]:
    """Variables that let a commit go through where git knows no name. Empty if it knows one."""
    known = all(repo.attempt("var", f"GIT_{role}_IDENT").code == 0 for role in ("AUTHOR", "COMMITTER"))
    return {} if known else HELM_IDENTITY


def trial_merge(repo: Repo, target: str, head: str) -> str | None:
    """A commit with what merging `head` into `target` would give. None if they conflict."""
    tree = merged_tree(repo, target, head)
    return commit_tree(repo, tree, [target, head], "Trial merge") if tree else None


def merged_tree(repo: Repo, target: str, head: str) -> str | None:
    """The tree that merging two commits gives, as a server would merge them. None if they conflict."""
    with repo.without_checkout() as (nowhere, env):
        done = nowhere.attempt("merge-tree", "--write-tree", "--no-messages", target, head, env=env)
    if done.code in (0, 1):
        return None if done.code else done.out.strip()
    with tempfile.TemporaryDirectory() as scratch:  # git before 2.38 merges only in a worktree
        checkout = worktrees.add(repo, Path(scratch, "merge"), target)
        try:
            merge = ("merge", "--no-commit", "--no-ff", "--no-verify-signatures", head)
            return None if checkout.attempt(*merge, env=HELM_IDENTITY).code else checkout.git("write-tree")
        finally:
            worktrees.remove(repo, checkout.path)


def merge_in(worktree: Repo, commit: str, message: str) -> bool:
    """Merge `commit` into the worktree's branch. If that fails, leave all as it was."""
    if worktree.attempt("merge", "--ff", "--no-edit", "-m", message, commit, env=identity(worktree)).code:
        worktree.attempt("merge", "--abort")
        return False
    return True


def clear_stale_locks(worktree: Repo, branch: str) -> None:
    """Remove what a killed git left. Only for a worktree in which nothing can be running."""
    for lock in (*worktree.git_dir.glob("*.lock"), worktree.common_dir / f"refs/heads/{branch}.lock"):
        lock.unlink(missing_ok=True)
