"""Runs that are built on other runs' unmerged work, and follow it as it changes and merges.

A stacked run sits on one commit that holds the target and the runs below it. Its pull request goes to a
branch of its own at that commit, so it shows only its own change. When what is below changes, Helm makes
a commit with the new content whose parent is the old one, and merges that in. Git then applies only the
run's own change to the new content, as a rebase would, after a squash too, and no push is forced.
"""

import hashlib
import re
from dataclasses import replace

from helm_tools.forge.model import Forge, PullRequest
from helm_tools.git import remote
from helm_tools.git.merging import merge_commit, merged_tree
from helm_tools.git.repo import Repo
from helm_tools.run import events as e
from helm_tools.run import registry, storage
from helm_tools.run.change import target_commit
from helm_tools.run.gate_facts import Below
from helm_tools.run.record import Repair, Run
from helm_tools.run.state import Prerequisite, State
from helm_tools.run.work import Work
from helm_tools.run.worktree import take_in
from helm_tools.shared.stage import Stage


class Clash(Exception):
    """The runs below cannot be put together yet. One of them is resolving that, or will."""


def below(run: Run, repo: Repo) -> tuple[Below, ...]:
    """The runs below that have not merged, less any that were cancelled if the person has let those go."""
    found = []
    for lower in map(storage.load, run.stack.below):
        standing = Prerequisite.of(lower.state)
        if standing is not Prerequisite.MET and not (standing is Prerequisite.CANCELLED and run.goes_alone):
            is_steady = lower.state is State.READY or (
                lower.stage is Stage.MERGE and lower.candidate.approved
            )
            found.append(
                Below(lower.id, lower.state, lower.head, repo.tree(lower.head) if is_steady else None)
            )
    return tuple(found)


def has_moved(run: Run, lower: tuple[Below, ...], repo: Repo) -> bool:
    """Whether the branch must be updated. A run below that is at work again is waited for first."""
    if run.stack.onto and not repo.is_ancestor(run.stack.onto, run.head):
        return True
    return all(each.tree for each in lower) and _trees(lower) != run.stack.trees


def _trees(lower: tuple[Below, ...]) -> dict[str, str]:
    return {each.id: each.tree or "" for each in lower}


def first_base(work: Work, target: str) -> str:
    """The commit that a new run starts on. Raises `Clash`."""
    lower = below(work.run, work.repo)
    if not all(each.tree for each in lower):
        raise Clash
    base = _together(work, target, lower)
    if lower:
        work.keep(base)
        work.apply(e.Stacked(replace(work.run.stack, trees=_trees(lower), onto=base), ""))
    return base


def _together(work: Work, target: str, lower: tuple[Below, ...]) -> str:
    repo, base = work.repo, target
    for index, each in enumerate(lower):
        if repo.is_ancestor(base, each.head):
            base = each.head
        elif not repo.is_ancestor(each.head, base):
            if not (tree := merged_tree(repo, base, each.head)):
                _put_in_order(repo, lower[:index], each)
                raise Clash
            base = merge_commit(repo, tree, [base, each.head], f"Merge the work of {each.id}")
    return base


def _put_in_order(repo: Repo, earlier: tuple[Below, ...], later: Below) -> None:
    """Of two that conflict, one must resolve that before it lands. It does so now, on top of the other."""
    for other in earlier:
        if not merged_tree(repo, other.head, later.head):
            upper, lower = (other, later) if _is_above(other.id, later.id) else (later, other)
            storage.apply(upper.id, e.StackedOn(lower.id))
            return


def _is_above(upper: str, lower: str) -> bool:
    return any(each == lower or _is_above(each, lower) for each in storage.load(upper).stack.below)


def update(work: Work) -> None:
    """Bring the branch onto what is below it now. If its own diff stays the same, so does its verdict."""
    run, repo = work.run, work.repo
    own_diff = None
    if not run.stack.onto or repo.is_ancestor(run.stack.onto, run.head):  # else an update was cut short
        own_diff = _digest(repo, run.base, run.head)
        run = work.apply(_next_base(work))
    onto = run.stack.onto
    if repo.is_ancestor(onto, run.head):
        return
    what = "the runs below it" if run.stack.trees else run.packet.pr_target
    conflict = Repair(f"the branch conflicts with {what}", merge=onto, catches_up=True, is_free=True)
    if head := take_in(work, onto, f"Merge the updated base into {run.packet.branch_name}", conflict):
        work.apply(e.Restacked(head, what, same_diff=own_diff == _digest(repo, run.base, head)))


def _next_base(work: Work) -> e.Stacked:
    run, repo = work.run, work.repo
    lower, old = below(run, repo), run.base
    stays = e.Stacked(replace(run.stack, trees=_trees(lower), onto=old), old)
    try:
        new = _together(
            work, target_commit(repo, run.packet.pr_target, on_forge=work.forge is not None), lower
        )
    except Clash:  # the trees below change again when that is resolved
        return stays
    if lower and repo.tree(new) == repo.tree(old):
        return stays
    onto = new
    if not repo.is_ancestor(old, new):
        onto = merge_commit(
            repo, repo.tree(new), [old, new], f"Merge {run.packet.pr_target} and the work below"
        )
    work.keep(onto)
    return e.Stacked(replace(stays.stack, onto=onto), onto if lower else new)


def _digest(repo: Repo, base: str, head: str) -> str:
    """Of the changed lines and those around them, wherever in the file they have moved."""
    patch = repo.diff(base, head, options=("--binary",), whole=True)
    bare = re.sub(r"(?m)^(?:index |@@ ).*\n", "", patch)
    return hashlib.sha256(bare.encode(errors="surrogateescape")).hexdigest()


def aim_pull(work: Work, forge: Forge, pull: PullRequest) -> bool:
    """Point the pull request at the run's base branch or at the target. Whether that changed it."""
    run, repo = work.run, work.repo
    ours = (run.base_branch, run.packet.pr_target) if run.stack.below else ()
    if pull.target == run.pull_target or pull.target not in ours:
        return False
    push_base(work, forge)
    forge.retarget(pull.number, run.pull_target)
    if not run.stack.trees and (tip := remote.fetch(repo, run.base_branch)):
        forge.delete_branch(run.base_branch, tip)
    return True


def push_base(work: Work, forge: Forge) -> None:
    if work.run.stack.trees:
        forge.push(work.repo, work.run.stack.onto, work.run.base_branch)


def wake(work: Work) -> None:
    """After a run has stopped or ended: send those above it back to the gate, if they have something to do.

    The run itself counts too, as one below may have moved while it was on its way to `ready`.
    """
    for status in registry.statuses([State.READY]):
        if status.get("below") and work.run.id in (status["id"], *status["below"]):
            run = storage.load(status["id"])
            lower = below(run, work.repo)
            if any(each.state is State.CANCELLED for each in lower) or has_moved(run, lower, work.repo):
                storage.apply(run.id, e.Unsettled())
