"""Asks the gate, and does the one thing that its blockers call for."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from helm_tools.chat import closing
from helm_tools.chat.delivery import has_undelivered_from_person
from helm_tools.forge.model import MergeOutcome, PullRequest
from helm_tools.git.merging import trial_merge
from helm_tools.proof.report import failure_text
from helm_tools.run.core import events as e
from helm_tools.run.core.feedback import Asks, open_feedback, quoted
from helm_tools.run.core.gate import MergeFacts, Remedy, merge_blockers, remedy
from helm_tools.run.core.record import Escalation, Repair
from helm_tools.run.core.state import SUPERVISED
from helm_tools.run.steps import merge_facts
from helm_tools.run.steps.announce import announce
from helm_tools.run.steps.publish import ended_on_forge
from helm_tools.run.steps.repairs import repair_for
from helm_tools.run.steps.take_stock import take_in, take_push
from helm_tools.run.work import Work
from helm_tools.shared.blocker import Blocker
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage

LONGEST_PAUSE_SECONDS = 30
_FINAL = (Remedy.PROVE_MERGE, Remedy.MERGE)


def merge(work: Work) -> None:
    facts = _look(work)
    if facts is None:
        return
    blockers = merge_blockers(facts)
    if remedy(blockers) in _FINAL:
        _merge_in_turn(work)
    else:
        _remedy(work, facts, blockers)


def _look(work: Work) -> MergeFacts | None:
    """None if the run has moved on, and the gate need not be asked."""
    run, forge = work.reload(), work.forge
    if run.state not in SUPERVISED:
        return None
    if not (forge and run.pull):
        return merge_facts.gather(work, None)
    pull = forge.pull(run.pull.number)
    if ended_on_forge(work, pull):
        return None
    if pull.target != run.packet.pr_target:
        message = f"the pull request now goes to {pull.target}, but it was proved for {run.packet.pr_target}"
        raise HelmError(message, "change its base back, or merge it by hand", code="retargeted")
    head = merge_facts.live_head(work, pull)
    if announce(work, forge, pull):
        pull = forge.pull(pull.number)
    if head != run.head:
        take_push(work, head)
        return None
    return None if _in_queue(work, pull) else merge_facts.gather(work, pull)


def _in_queue(work: Work, pull: PullRequest) -> bool:
    if pull.in_queue:
        work.apply(e.Enqueued(work.run.head))  # if a person put it there, or a crash lost the record
        _wait(work, [Blocker("merge_queue", "it is in the merge queue", "Helm waits for the result")])
    elif work.run.enqueued == work.run.head:
        work.escalate("merge_queue", "the merge queue dropped it", next_step="see why on the pull request")
    return pull.in_queue or work.run.enqueued == work.run.head


def _remedy(work: Work, facts: MergeFacts, blockers: list[Blocker]) -> None:
    match remedy(blockers):
        case Remedy.PROVE:
            work.apply(e.SentTo(Stage.PROVE))
        case Remedy.REVIEW:
            work.apply(e.SentTo(Stage.REVIEW))
        case Remedy.REPAIR:
            work.apply(e.RepairStarted(repair_for(facts, blockers, work.forge), tuple(blockers)))
        case Remedy.UPDATE:
            _update(work, facts.target)
        case Remedy.WAIT:
            _wait(work, blockers)
        case Remedy.READY:
            work.apply(e.Ready(tuple(blockers)))
        case _:
            work.apply(e.Escalated(_escalation(facts, blockers[0]), tuple(blockers)))


def _escalation(facts: MergeFacts, blocker: Blocker) -> Escalation:
    asked = blocker.code == "colleague_question"
    questions = open_feedback(facts.feedback, facts.run.handled, Asks.AN_ANSWER) if asked else []
    evidence = "\n\n".join(map(quoted, questions))
    ids = tuple(question.id for question in questions)
    return Escalation(blocker.code, blocker.message, evidence, blocker.next_step, feedback=ids)


def _update(work: Work, target: str) -> None:
    run = work.run
    message = f"Merge {run.packet.pr_target} into {run.packet.branch_name}"
    if head := take_in(work, target, message, _conflict(work, target)):
        work.apply(e.HeadMoved(head, f"took in {run.packet.pr_target}", chased=True))


def _conflict(work: Work, target: str) -> Repair:
    return Repair(f"the branch conflicts with {work.run.packet.pr_target}", merge=target)


def _wait(work: Work, blockers: Sequence[Blocker]) -> None:
    now, limit = time.time(), work.run.limits.checks_seconds
    waited = max(0, now - (work.run.waiting_since or now))
    if waited >= limit:
        message = f"after {limit:g} s (limits.checks_seconds), {blockers[0].message}"
        stop = Escalation("checks_timeout", message, next_step="see why on the forge")
        work.apply(e.Escalated(stop, tuple(blockers)))
        return
    work.apply(e.Waiting(tuple(blockers), now))
    work.rest(now + min(LONGEST_PAUSE_SECONDS, 1 + waited / 10, limit - waited))


def _merge_in_turn(work: Work) -> None:
    """Helm's own merges into one target take turns, so that each is proved against the one before."""
    with ExitStack() as turn:
        if _take_turn(work, turn):
            proved_with = None
            while proved_with := _final_step(work, proved_with):
                pass


def _take_turn(work: Work, turn: ExitStack) -> bool:
    """It tries for a while, as each return to the gate costs several calls to the forge."""
    deadline = time.monotonic() + LONGEST_PAUSE_SECONDS
    message = f"another run is merging into {work.run.packet.pr_target}"
    while time.monotonic() < deadline and work.run.state in SUPERVISED and not work.stopping.is_set():
        try:
            with work.clock.stopped():
                turn.enter_context(work.merge_turn())
        except HelmError:
            work.apply(e.Waiting((Blocker("merge_turn", message, "it goes next by itself"),), time.time()))
        else:
            return True
    return False


def _final_step(work: Work, proved_with: str | None) -> str | None:
    """The target that the merge was just proved with, if it was: then the turn goes on.

    Only a move within the turn counts as a chase. Any other may be one of Helm's own merges.
    """
    facts = None if work.stopping.is_set() else _look(work)
    if facts is None or facts.pull is None:
        return None
    pull = facts.pull
    if proved_with not in (None, facts.target):
        facts = replace(facts, run=work.apply(e.Outrun()))
    due = remedy(merge_blockers(facts))
    if due is Remedy.MERGE:
        with closing.closed(work.run.id):
            _merge(work, facts, pull)
    return facts.target if due is Remedy.PROVE_MERGE and _prove_merge(work, facts) else None


def _prove_merge(work: Work, facts: MergeFacts) -> bool:
    target, name = facts.target, work.run.packet.pr_target
    work.say(f"{name} has moved; proving the merged result")
    merged = trial_merge(work.repo, target, facts.head)
    if merged is None:
        work.apply(e.RepairStarted(_conflict(work, target)))
        return False
    proof = work.prover().prove_merged(merged)
    if proof.passed:
        work.apply(e.MergeProved(target, facts.head))
    else:
        work.apply(
            e.RepairStarted(Repair(f"it fails once merged with {name}", failure_text(proof), merge=target))
        )
    return proof.passed


def _merge(work: Work, facts: MergeFacts, pull: PullRequest) -> None:
    forge, run = work.forge, work.reload()
    if forge is None or run.state not in SUPERVISED or has_undelivered_from_person(run.id):
        return
    result = forge.merge(pull.number, facts.head, pull.title, None if run.outrun_accepted else facts.target)
    if result.outcome is MergeOutcome.MERGED and result.merged_commit:
        work.apply(e.Merged(result.merged_commit, by_helm=True))
    elif result.outcome is MergeOutcome.QUEUED:
        work.apply(e.Enqueued(facts.head))
    elif result.outcome is MergeOutcome.BEHIND and not facts.holds_target:
        _update(work, facts.target)
    elif result.outcome is MergeOutcome.REFUSED:
        next_step = "lift what stands in its way (a rule, or uncommitted files in a local origin)"
        work.escalate(
            "merge_refused", f"{forge.name} refused the merge: {result.reason}", next_step=next_step
        )
    else:  # something moved in the last instant, and the next look finds out what
        _wait(work, [Blocker("merge_raced", "the pull request changed during the merge", "Helm looks again")])
