"""Gathers what the gate needs to know of CI, and runs cancelled checks again."""

import time
from collections.abc import Sequence
from dataclasses import replace

from helm_tools.forge.model import Arrival, CheckState, Forge, Mergeable, PullRequest
from helm_tools.run import checks, remedies, target_red
from helm_tools.run import events as e
from helm_tools.run.gate import MergeFacts
from helm_tools.run.record import Escalation
from helm_tools.run.work import Work
from helm_tools.shared.errors import Blocker

# The forge works out whether a pull request is blocked some time after a check has ended.
SETTLING_SECONDS = 15


def arrived(work: Work, pull: PullRequest, *, is_new: bool) -> None:
    """Helm has just pushed the head. An adopted branch may have had its pull request before."""
    run = work.run
    action = "synchronize" if not is_new else "" if run.local_branch else "opened"
    work.apply(e.Arrived(run.head, Arrival(action, run.published.pushed, pull.target, pull.draft)))


def with_checks(work: Work, forge: Forge, pull: PullRequest, facts: MergeFacts) -> MergeFacts:
    """`facts` has the rules and the feedback already."""
    run = facts.run
    found = forge.ci(replace(pull, head=run.head), facts.target, run.candidate.arrival or Arrival())
    red = {check.key for check in found.checks if check.state is CheckState.RED}
    still, fixed = target_red.inherited(work.repo, forge, red, run.base, facts.target)
    held = None
    if pull.target == run.packet.pr_target and not (run.reverts or run.candidate.approved):
        held = target_red.blocker(work.repo, forge, pull.target, facts.target)
    facts = replace(
        facts,
        ci=found,
        red_on_target=still,
        fixed_on_target=frozenset() if facts.holds_target else fixed,
        target_red=held,
    )
    return _looked_again(forge, pull, facts) if checks.protection_allows_it(facts) else facts


def _looked_again(forge: Forge, pull: PullRequest, facts: MergeFacts) -> MergeFacts:
    """The pull request was read before its checks, so one that has ended since may be what blocked it."""
    again = forge.pull(pull.number)
    fresh = any(abs(time.time() - check.ended_at) < SETTLING_SECONDS for check in facts.ci.checks)
    lags = again.mergeable is Mergeable.BLOCKED and fresh and not checks.unmet_rules(facts)
    mergeable = Mergeable.UNKNOWN if lags or again.head != pull.head else again.mergeable
    return replace(facts, pull=replace(pull, mergeable=mergeable))


def rerun(forge: Forge, facts: MergeFacts, blockers: Sequence[Blocker]) -> e.Event:
    runs = dict.fromkeys(check.run for check in checks.to_rerun(facts) if check.run)
    if all(map(forge.rerun, runs)):
        return remedies.waiting(facts.run, blockers, time.time())
    stop = checks.cannot_rerun(facts)
    return e.Escalated(Escalation(stop.code, stop.message, next_step=stop.next_step), (stop,))
