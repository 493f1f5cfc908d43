"""Files in Git LFS. Where it is not set up, git quietly checks out pointers in their place."""

import os
import shutil

from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop


def is_used(repo: Repo, commit: str) -> bool:
    attributes = ":(top,glob)**/.gitattributes"
    return repo.attempt("grep", "-qE", "^[^#]*filter=lfs", commit, "--", attributes).code == 0


def check(repo: Repo, commit: str) -> None:
    if not is_used(repo, commit):
        return
    if not shutil.which("git-lfs") and repo.attempt("lfs", "version").code:
        lack, next_step = "git-lfs is not installed", "install it, then run `git lfs install`"
    elif not repo.config("filter.lfs.clean"):
        lack, next_step = "git is not set up for it", "run `git lfs install`"
    else:
        return
    raise HelmError(f"{repo.project} keeps files in Git LFS, and {lack}", next_step, code=Stop.LFS)


def fill(worktree: Repo) -> None:
    """Replace the pointers that `--skip-smudge` leaves. What `lfs.fetchexclude` names stays one."""
    if not is_used(worktree, "HEAD"):
        return
    check(worktree, "HEAD")
    if any(line.split()[1:2] == ["-"] for line in worktree.git("lfs", "ls-files").splitlines()):
        done = remote.contact(worktree, "lfs", "pull")
        if done.code:
            raise remote.failure("download the files in Git LFS", done)


def copy_objects(clone: Repo, source: Repo) -> None:
    """The large files that were committed in a clone, which no fetch of git's carries."""
    ours = clone.common_dir / "lfs" / "objects"
    if not ours.is_dir():
        return
    theirs = source.common_dir / (source.config("lfs.storage") or "lfs") / "objects"
    for file in ours.glob("*/*/*"):
        copy = theirs / file.relative_to(ours)
        if not (copy.exists() or file.is_symlink()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            os.replace(shutil.copyfile(file, copy.with_suffix(".part")), copy)
