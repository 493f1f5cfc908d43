"""Moves the target branch of a repository on this machine."""

from helm_tools.forge.model import MergeResult, PullRequest, refused, target_moved
from helm_tools.forge.pushing import Pusher
from helm_tools.git import remote
from helm_tools.git.merging import merge_commit, merged_tree
from helm_tools.git.repo import Repo

# By default git refuses to move a branch that is checked out, and told to, leaves its files stale. This way
# the files move with the branch, and git refuses if any of them has uncommitted changes.
_WITH_ITS_FILES = "--receive-pack=git -c receive.denyCurrentBranch=updateInstead receive-pack"


def land(repo: Repo, origin: Repo, pull: PullRequest, title: str, at: str | None) -> MergeResult | None:
    """Merge the pull request's head, if the target is `at` that commit. The refusal, if there is one."""
    target = remote.fetch(repo, pull.target)
    if target is None or at not in (None, target):
        return target_moved(pull.target)
    remote.fetch(repo, pull.branch)
    result = _merge_commit(repo, target, pull.head, title)
    if result is None:
        return refused(f'it conflicts with "{pull.target}"')
    ref = f"refs/heads/{pull.target}"
    options = [f"--force-with-lease={ref}:{target}"]  # as `result` descends from it, no force
    if _may_update_files(repo, origin):
        options.append(_WITH_ITS_FILES)
    done = Pusher().attempt(repo, f"{result}:{ref}", *options)
    if done.code == 0:
        return None
    if origin.commit(ref) != target:
        return target_moved(pull.target)
    return refused(remote.failure(f'move "{pull.target}"', done).message)


def _merge_commit(repo: Repo, target: str, head: str, title: str) -> str | None:
    if repo.is_ancestor(target, head):
        return head
    tree = merged_tree(repo, target, head)
    return tree and merge_commit(repo, tree, [target, head], title)


def _may_update_files(repo: Repo, origin: Repo) -> bool:
    """Not in the user's own checkout, and not where the owner has said no."""
    return origin.common_dir != repo.common_dir and origin.config("receive.denyCurrentBranch") != "refuse"


def landed_as(origin: Repo, head: str, target: str) -> str | None:
    """The commit with which `head` came into `target`, whoever merged it."""
    if not origin.is_ancestor(head, target):
        return None
    for line in origin.git("rev-list", "--first-parent", "--parents", f"{head}..{target}").splitlines():
        commit, *parents = line.split()
        if not parents or not origin.is_ancestor(head, parents[0]):
            return commit
    return head
