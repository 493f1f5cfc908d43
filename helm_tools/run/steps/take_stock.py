"""Takes in commits and edits that did not come from the run's agents, so that they are proved too."""

from dataclasses import replace

from helm_tools.git import submodules
from helm_tools.git.merging import Conflict, Refused, commit_all
from helm_tools.git.snapshot import snapshot
from helm_tools.run.core import events as e
from helm_tools.run.core.machine import AFTER_CODE
from helm_tools.run.core.record import Repair
from helm_tools.run.steps import prepare
from helm_tools.run.work import Work
from helm_tools.run.workplace import change
from helm_tools.shared.errors import HelmError


def take_stock(work: Work) -> None:
    """What the person changed in the worktree while the run stood still."""
    run, worktree = work.run, work.worktree
    prepare.ensure_worktree(work)
    if run.stage not in AFTER_CODE:
        work.apply(e.StockTaken())
        return
    _require_own_branch(work)
    if change.uncommitted(run, worktree):
        if not prepare.set_up(work):  # the hooks may need it
            return
        try:
            commit_all(worktree, "Keep the changes made by hand", change.excludes_file(work.run, worktree))
        except Refused as refusal:
            work.apply(e.StockTaken())
            task = "The person changed files here by hand. Keep their changes, and commit them."
            work.apply(e.RepairStarted(refused("the commit of the changes made by hand", task, refusal)))
            return
    head = work.save_branch()
    work.apply(e.StockTaken() if head == run.head else e.HeadMoved(head, "the person changed the branch"))


def _require_own_branch(work: Work) -> None:
    if work.worktree.branch() != work.run.branch:
        message = f"{work.worktree.path} is not on the branch {work.run.branch}"
        raise HelmError(
            message, f"finish any rebase there, and `git switch {work.run.branch}`", code="off_branch"
        )


def take_push(work: Work, theirs: str) -> None:
    """Someone else pushed to the branch. Their commit is kept, whatever it takes."""
    run, worktree = work.run, work.worktree
    prepare.ensure_worktree(work)
    _require_own_branch(work)
    why = "someone else pushed to the branch"
    if worktree.head() == run.pushed and not worktree.is_ancestor(run.pushed, theirs):
        snapshot(work.repo, worktree, run.snapshot_ref)  # they rewrote it, and Helm has nothing unpublished
        worktree.git("reset", "--keep", "--no-recurse-submodules", theirs)
        submodules.update(worktree, only_known=work.policy.sandbox)
        work.apply(e.HeadMoved(work.save_branch(), why, pushed=theirs))
        return
    text = f"Someone pushed {theirs} to this branch, and it conflicts with the work here. Keep their change."
    message = f"Merge the commits pushed to {run.packet.branch_name}"
    if head := take_in(work, theirs, message, Repair(why, text, merge=theirs)):
        work.apply(e.HeadMoved(head, why, pushed=theirs))


def take_in(work: Work, commit: str, message: str, on_conflict: Repair) -> str | None:
    """The branch's head once it holds `commit`. None if an agent must merge it, and a repair has begun."""
    if not prepare.set_up(work):  # the hooks may need it
        return None
    try:
        return work.take_in(commit, message)
    except Conflict:
        work.apply(e.RepairStarted(on_conflict))
    except Refused as refusal:
        task = f"Helm tried `git merge {commit}`. It has no conflict."
        work.apply(
            e.RepairStarted(replace(refused(f"the merge of {commit:.7}", task, refusal), merge=commit))
        )
    return None


def refused(what: str, task: str, refusal: Refused) -> Repair:
    return Repair(f"git refused {what}", f"{task} Git or one of its hooks refused:\n{refusal.message}")
