"""Pushes the proved commit, and opens or updates the one pull request."""

from helm_tools.forge.errors import PushRejected
from helm_tools.forge.model import Forge, PullRequest, PullState
from helm_tools.git import remote
from helm_tools.run.core import events as e
from helm_tools.run.core.record import Pull
from helm_tools.run.steps import pull_text
from helm_tools.run.steps.take_stock import take_push
from helm_tools.run.work import Work
from helm_tools.run.workplace import change
from helm_tools.shared.errors import HelmError


def publish(work: Work) -> None:
    run, forge = work.run, work.forge
    if forge is None:
        work.apply(e.Published(run.head, None))
        return
    known = forge.pull(run.pull.number) if run.pull else None
    if known and ended_on_forge(work, known):
        return
    if secrets := change.added_secrets(work.repo, run.head, run.base, run.pushed):
        next_step = f"take it out of the commits in {work.worktree.path}"
        raise HelmError(f"not pushed: {'; '.join(secrets[:5])}", next_step, code="secret")
    work.say(f"pushing {run.head:.7} to {forge.name}")
    try:
        forge.push(work.repo, run.head, run.packet.branch_name)
    except PushRejected:
        if not (theirs := remote.fetch(work.repo, run.packet.branch_name)):
            raise
        take_push(work, theirs)
        return
    pull = _open_or_update(work, forge, known)
    work.apply(e.Published(run.head, Pull(pull.number, pull.url)))
    ended_on_forge(work, pull)  # it may have been opened, and then closed, around a crash


def _open_or_update(work: Work, forge: Forge, known: PullRequest | None) -> PullRequest:
    run, packet = work.run, work.run.packet
    title, prose = pull_text.written(run)
    pull = known or (forge.find_pull(packet.branch_name, packet.pr_target) if run.local_branch else None)
    if pull is None:
        body = pull_text.with_facts(prose, run, work.policy, forge)
        return forge.open_pull(packet.branch_name, packet.pr_target, title, body, draft=True)
    if not (run.repair and run.repair.asked) or run.local_branch:  # the text may be a person's by now
        title, prose = pull.title, pull.body
    forge.update_pull(pull.number, title, pull_text.with_facts(prose, run, work.policy, forge))
    return pull


def ended_on_forge(work: Work, pull: PullRequest) -> bool:
    """Record the true state of a pull request that was merged or closed, by whomever."""
    if pull.state is PullState.MERGED:
        work.apply(e.Merged(pull.merged_commit or pull.head, by_helm=False))
    elif pull.state is PullState.CLOSED:
        work.apply(e.Cancelled("its pull request was closed"))
    return pull.state is not PullState.OPEN
