"""Gets the worktree ready: at the start, and after the person may have changed it."""

import json
import time

from helm_tools.git import remote
from helm_tools.git.merging import Refused, commit_all
from helm_tools.packet.load import normal_form
from helm_tools.packet.model import free_ports
from helm_tools.run import artifacts, change, revert, stacks
from helm_tools.run import events as e
from helm_tools.run.change import target_commit
from helm_tools.run.machine import AFTER_CODE
from helm_tools.run.work import Work
from helm_tools.run.worktree import check_out, ensure_worktree, refused, require_own_branch, set_up
from helm_tools.shared.errors import Blocker, HelmError
from helm_tools.shared.stops import Stop

STACK_PAUSE_SECONDS = 10


def prepare(work: Work) -> None:
    if not work.run.base:
        try:
            _branch(work)
        except stacks.Clash:
            blocker = Blocker(
                Stop.AFTER, "the runs below it are being updated", "it starts by itself after that"
            )
            work.apply(e.Waiting((blocker,), time.time(), time.time() + STACK_PAUSE_SECONDS))
            return
    if set_up(work):
        work.apply(revert.commit(work, work.run.reverts) if work.run.reverts else e.Prepared())


def _branch(work: Work) -> None:
    run, repo = work.run, work.repo
    base = head = target_commit(repo, run.packet.pr_target, on_forge=work.forge is not None)
    if run.stack.below:
        base = head = stacks.first_base(work, base)
    pushed = None
    if run.local_branch:
        pushed = remote.fetch(repo, run.packet.branch_name) if work.forge else None
        head = _adopted_head(work, pushed)
        base = repo.merge_base(base, head)
    elif (taken := repo.commit(f"refs/heads/{run.branch}")) and not repo.is_ancestor(taken, base):
        message = f'the branch "{run.branch}" was made by someone else while this run was queued'
        raise HelmError(message, "rename that branch", code=Stop.BRANCH_TAKEN)
    artifacts.save(run.id, "packet.json", json.dumps(normal_form(run.packet), indent=2) + "\n")
    artifacts.save_as_typed(run.id, "task.md", run.packet.task + "\n")
    check_out(work, head)
    work.apply(e.Branched(base, head, free_ports(run.packet), pushed or ""))


def _adopted_head(work: Work, there: str | None) -> str:
    """The person's branch, here or on origin, whichever is further on."""
    repo, name = work.repo, work.run.packet.branch_name
    here = repo.commit(f"refs/heads/{name}")
    head = there if there and not (here and repo.is_ancestor(there, here)) else here
    if not head:
        raise HelmError(f'the branch "{name}" no longer exists', "restore it", code=Stop.NO_BRANCH)
    return head


def take_stock(work: Work) -> None:
    """What the person changed in the worktree while the run stood still."""
    run, worktree = work.run, work.worktree
    ensure_worktree(work)
    if run.stage not in AFTER_CODE:
        work.apply(e.StockTaken())
        return
    require_own_branch(work)
    if change.uncommitted(run, worktree):
        if not set_up(work):  # the hooks may need it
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
