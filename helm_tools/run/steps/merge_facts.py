"""Looks at the forge and at git, for the gate."""

from dataclasses import replace

from helm_tools.chat.delivery import has_undelivered_from_person
from helm_tools.forge.model import Forge, PullRequest
from helm_tools.git import remote
from helm_tools.run.core.gate import MergeFacts
from helm_tools.run.work import Work
from helm_tools.run.workplace import change
from helm_tools.run.workplace.target import target_commit


def live_head(work: Work, pull: PullRequest) -> str:
    """The forge's word lags behind a push, so where it differs from the record, git decides."""
    if pull.head == work.run.head:
        return pull.head
    return remote.fetch(work.repo, work.run.packet.branch_name) or work.run.head


def gather(work: Work, pull: PullRequest | None) -> MergeFacts:
    run, repo, forge = work.run, work.repo, work.forge
    target = target_commit(repo, run.packet.pr_target, on_forge=forge is not None)
    facts = MergeFacts(
        run=run,
        head=run.head,
        target=target,
        holds_target=repo.is_ancestor(target, run.head),
        base_on_target=target == run.base or repo.is_ancestor(run.base, target),
        pull=pull,
        policy=work.policy,
        protected_changes=tuple(change.protected_changes(run, repo, run.base, run.head)),
        unread_message=has_undelivered_from_person(run.id),
    )
    return _with_forge(work, forge, pull, facts) if forge and pull else facts


def _with_forge(work: Work, forge: Forge, pull: PullRequest, facts: MergeFacts) -> MergeFacts:
    checks = forge.checks(facts.head)
    expected = not checks and bool(
        forge.configures_ci(work.repo.files(facts.head)) or forge.checks(facts.target)
    )
    rules = forge.rules(facts.run.packet.pr_target)
    return replace(
        facts, rules=rules, checks=checks, expects_checks=expected, feedback=forge.feedback(pull.number)
    )
