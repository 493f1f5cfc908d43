"""Looks again at a run that has no process, as its pull request may have changed."""

from helm_tools.run import events as e
from helm_tools.run import lock, pulls, queue, remedies
from helm_tools.run.change import target_commit
from helm_tools.run.gate import merge_blockers, remedy
from helm_tools.run.pulls import ended_on_forge
from helm_tools.run.state import ACTIVE, ENDED, NEEDS_PERSON, State
from helm_tools.run.tidy import tidy
from helm_tools.run.work import Work
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Remedy


def look(run_id: str) -> str | None:
    """What the person should be told, if the look has started something that costs money."""
    with lock.taken(run_id, patience=0.1) as held, Work(run_id) as work:
        if held is None or work.reload().state not in NEEDS_PERSON:
            return None
        blockers = _look(work)
        if work.run.state in ENDED:
            tidy(work)
    if work.run.state not in NEEDS_PERSON:
        queue.dispatch()
    if remedy(blockers) is Remedy.READ:
        return f"{run_id}: {blockers[0].message}; a model reads that now, within the run's budget"
    return None


def tidy_late(run_id: str) -> None:
    """For a run that stopped with no supervisor, or whose supervisor died before it had tidied up."""
    with lock.taken(run_id, patience=0.1) as held, Work(run_id) as work:
        if held is None or work.reload().state in ACTIVE:
            return
        tidy(work)
    queue.dispatch()


def _look(work: Work) -> list[Blocker]:
    run, forge = work.run, work.forge
    if not (forge and run.published.pull):
        _look_in_git(work)
        return []
    pull = forge.pull(run.published.pull.number)
    if ended_on_forge(work, pull) or run.state is not State.READY:
        return []
    if pulls.live_head(work, pull) != run.head:
        work.apply(e.Unsettled())
        return []
    blockers = merge_blockers(pulls.merge_facts(work, pull))
    work.apply(remedies.of_a_later_look(blockers))
    return blockers


def _look_in_git(work: Work) -> None:
    """With no forge, the person merges by hand."""
    run, repo = work.run, work.repo
    if run.stage is not Stage.MERGE:
        return
    target = target_commit(repo, run.packet.pr_target, on_forge=False)
    if repo.is_ancestor(run.head, target):
        work.apply(e.Merged(target, by_helm=False))
