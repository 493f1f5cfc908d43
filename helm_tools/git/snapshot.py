"""Saves unfinished work to a ref, without touching the worktree or its index."""

import shutil
import tempfile
from pathlib import Path

from helm_tools.git import clones
from helm_tools.git.repo import Repo

# For commits that stay on this machine. They need no name from the user, and no signing key.
HELM_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Helm"), ("EMAIL", "helm@localhost"))
}


def commit_tree(repo: Repo, tree: str, parents: list[str], message: str) -> str:
    lineage = [word for parent in parents for word in ("-p", parent)]
    return repo.git("commit-tree", "--no-gpg-sign", *lineage, "-m", message, tree, env=HELM_IDENTITY)


def unfinished(worktree: Repo) -> str:
    """A commit with everything in the worktree that is not ignored. HEAD itself, if that is all."""
    head = worktree.head()
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        if (worktree.git_dir / "index").exists():
            shutil.copy2(worktree.git_dir / "index", index["GIT_INDEX_FILE"])
        added = ("add", "-A", "--ignore-errors")
        if worktree.attempt(*added, env=index).code > 1:  # 1 is a file that git skipped; more is a fault
            worktree.git(*added, env=index)
        tree = worktree.git("write-tree", env=index)
    return head if tree == worktree.tree(head) else commit_tree(worktree, tree, [head], "Unfinished work")


def snapshot(repo: Repo, worktree: Repo, ref: str) -> str:
    """Point `ref` of the person's repository at the unfinished work. Earlier snapshots stay in its log."""
    commit = unfinished(worktree)
    clones.bring_back(repo, worktree, commit, ref)
    return commit
