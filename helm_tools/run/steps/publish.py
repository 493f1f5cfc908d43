"""Pushes the proved commit, and opens or updates the one pull request."""

from helm_tools.forge.model import Forge, PullRequest, PushRejected
from helm_tools.git import hooks, remote, scan
from helm_tools.run import change, ci, pulls, stacks
from helm_tools.run import events as e
from helm_tools.run.pulls import ended_on_forge
from helm_tools.run.record import Pull, Repair
from helm_tools.run.work import Work
from helm_tools.run.worktree import set_up, take_push
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import some


def publish(work: Work) -> None:
    run, forge = work.run, work.forge
    if forge is None:
        work.apply(e.Published(run.head, None))
        return
    known = forge.pull(run.published.pull.number) if run.published.pull else None
    if known and ended_on_forge(work, known):
        return
    if secrets := scan.added_secrets(work.repo, run.head, run.base, run.published.pushed):
        next_step = f"take it out of the commits in {work.worktree.path}"
        raise HelmError(f"not pushed: {'; '.join(secrets[:5])}", next_step, code=Stop.SECRET)
    if not _passes_pre_push(work):
        return
    work.say(f"pushing {run.head:.7} to {forge.name}")
    stacks.push_base(work, forge)
    if known:  # before the push, so that CI starts for the right target
        stacks.aim_pull(work, forge, known)
    try:
        forge.push(work.repo, run.head, run.packet.branch_name)
    except PushRejected:
        if not (theirs := remote.fetch(work.repo, run.packet.branch_name)):
            raise
        take_push(work, theirs)
        return
    pull, wording = _open_or_update(work, forge, known)
    ci.arrived(work, pull, is_new=known is None)
    work.apply(e.Published(run.head, Pull(pull.number, pull.url), wording))
    ended_on_forge(work, pull)  # it may have been opened, and then closed, around a crash


def _passes_pre_push(work: Work) -> bool:
    """The person's hook judges the commit in the run's checkout. If not, the run has moved on."""
    run, repo, worktree = work.run, work.repo, work.worktree
    if not set_up(work):
        return False
    if clear := change.unencrypted(worktree, run.head, run.base, run.published.pushed):
        message = f"not pushed: git-crypt must encrypt {some(clear)}, which a commit holds in clear"
        next_step = f"run `git-crypt unlock` in {worktree.path}, and make those commits again"
        raise HelmError(message, next_step, code=Stop.SECRET)
    where = (repo.remote, redact(remote.origin_url(repo) or ""), run.packet.branch_name)
    if run.head == run.published.pushed or not (
        hook := hooks.pre_push(worktree, *where, run.head, run.published.pushed)
    ):
        return True
    work.say("running the pre-push hook")
    before = change.dirty(run, worktree)
    ran = work.run_command(hook, "pre-push", run.packet.test_timeout_seconds, work.must_stop)
    if ran.ok:
        work.leave_out(
            {name: kind for name, kind in change.dirty(run, worktree).items() if name not in before}
        )
        return True
    how = "timed out" if ran.timed_out else f"refused {run.head:.7}"
    text = f"Fix what it reports. If no change to the code can, escalate. Its output:\n{ran.tail}"
    work.apply(e.RepairStarted(Repair(f"the pre-push hook {how}", f"The pre-push hook {how}. {text}")))
    return False


def _open_or_update(
    work: Work, forge: Forge, known: PullRequest | None
) -> tuple[PullRequest, tuple[str, str]]:
    run, packet = work.run, work.run.packet
    pull = known or (forge.find_pull(packet.branch_name, packet.pr_target) if run.local_branch else None)
    if pull is None:
        title, prose = pulls.written(run)
        body = pulls.with_facts(prose, run, work.policy, forge)
        pull = forge.open_pull(packet.branch_name, run.pull_target, title, body, draft=not run.reverts)
        return pull, (pulls.digest(title), pulls.digest(prose))
    title, body, wording = pulls.reworded(run, pull)
    forge.update_pull(pull.number, title, pulls.with_facts(body, run, work.policy, forge))
    return pull, wording
