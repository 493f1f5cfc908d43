"""Looks again at a run that has no process, as its pull request may have changed."""

from helm_tools.run import queue
from helm_tools.run.core import events as e
from helm_tools.run.core.gate import Remedy, merge_blockers, remedy
from helm_tools.run.core.state import ACTIVE, ENDED, NEEDS_PERSON, State
from helm_tools.run.steps import merge_facts
from helm_tools.run.steps.publish import ended_on_forge
from helm_tools.run.steps.tidy import tidy
from helm_tools.run.stored import lock
from helm_tools.run.work import Work
from helm_tools.run.workplace.target import target_commit


def look(run_id: str) -> None:
    with lock.taken(run_id, patience=0.1) as held, Work(run_id) as work:
        if held is None or work.reload().state not in NEEDS_PERSON:
            return
        _look(work)
        if work.run.state in ENDED:
            tidy(work)
    if work.run.state not in NEEDS_PERSON:
        queue.dispatch()


def tidy_late(run_id: str) -> None:
    """For a run that stopped with no supervisor, or whose supervisor died before it had tidied up."""
    with lock.taken(run_id, patience=0.1) as held, Work(run_id) as work:
        if held is None or work.reload().state in ACTIVE:
            return
        tidy(work)
    queue.dispatch()


def _look(work: Work) -> None:
    run, forge = work.run, work.forge
    if not (forge and run.pull):
        _look_in_git(work)
        return
    pull = forge.pull(run.pull.number)
    if ended_on_forge(work, pull) or run.state is not State.READY:
        return
    if merge_facts.live_head(work, pull) != run.head:
        work.apply(e.Unsettled())
        return
    blockers = merge_blockers(merge_facts.gather(work, pull))
    # Any push to the target makes the forge unsure for a moment.
    lasting = [each for each in blockers if each.code != "mergeable_unknown"]
    work.apply(e.Ready(tuple(lasting)) if remedy(lasting) is Remedy.READY else e.Unsettled())


def _look_in_git(work: Work) -> None:
    """With no forge, the person merges by hand."""
    run, repo = work.run, work.repo
    if run.state is not State.READY:
        return
    target = target_commit(repo, run.packet.pr_target, on_forge=False)
    if repo.is_ancestor(run.head, target):
        work.apply(e.Merged(target, by_helm=False))
