"""The parts of a merge that are the same on every forge."""

import tempfile
from pathlib import Path

from helm_tools.forge.model import MergeOutcome, MergeResult, PullRequest, PullState
from helm_tools.git.merging import trial_merge
from helm_tools.git.repo import Repo


def settled(pull: PullRequest, commit: str) -> MergeResult | None:
    """The answer to "merge this commit", if the pull request's state already gives one."""
    if pull.state is PullState.CLOSED:
        return refused("the pull request is closed")
    if pull.head != commit:
        reason = f"the pull request is at {pull.head:.7}, not {commit:.7}"
        return MergeResult(MergeOutcome.HEAD_MOVED, reason=reason)
    if pull.state is PullState.MERGED:
        return MergeResult(MergeOutcome.MERGED, pull.merged_commit)
    if pull.in_queue:
        return MergeResult(MergeOutcome.QUEUED)
    return refused("the pull request is a draft") if pull.draft else None


def refused(reason: str) -> MergeResult:
    return MergeResult(MergeOutcome.REFUSED, reason=reason)


def target_moved(target: str) -> MergeResult:
    return MergeResult(MergeOutcome.TARGET_MOVED, reason=f'"{target}" has moved')


def merged_tree(repo: Repo, target: str, head: str) -> str | None:
    """The tree that merging two commits gives. None if they conflict."""
    done = repo.attempt("merge-tree", "--write-tree", "--no-messages", target, head)
    if done.code in (0, 1):
        return None if done.code else done.out.strip()
    with tempfile.TemporaryDirectory() as scratch:  # git before 2.38 merges only in a worktree
        commit = trial_merge(repo, target, head, Path(scratch, "merge"))
    return repo.tree(commit) if commit else None
