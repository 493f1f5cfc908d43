"""Takes in commits and edits that did not come from the run's agents, so that they are proved too."""

from helm_tools.git import submodules
from helm_tools.git.merging import identity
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
        worktree.git("-c", f"core.excludesFile={change.excludes_file(run, worktree)}", "add", "-A")
        worktree.git("commit", "-m", "Keep the changes made by hand", env=identity(worktree))
    head = worktree.head()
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
        snapshot(worktree, run.snapshot_ref)  # they rewrote it, and Helm has nothing unpublished
        worktree.git("reset", "--keep", "--no-recurse-submodules", theirs)
        submodules.update(worktree, only_known=work.policy.sandbox)
    elif not work.take_in(theirs, f"Merge the commits pushed to {run.packet.branch_name}"):
        text = (
            f"Someone pushed {theirs} to this branch, and it conflicts with the work here. Keep their change."
        )
        work.apply(e.RepairStarted(Repair(why, text, merge=theirs)))
        return
    work.apply(e.HeadMoved(worktree.head(), why, pushed=theirs))
