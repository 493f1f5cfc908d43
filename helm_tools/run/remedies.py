"""The event that follows from what the gate or the forge has said. Every rule here is pure."""

from collections.abc import Callable, Sequence

from helm_tools.forge.model import Check, MergeOutcome, MergeResult, PullRequest, PullState
from helm_tools.proof.model import Proof
from helm_tools.proof.report import failure_text
from helm_tools.review.rules import pins_text, repair_text
from helm_tools.run import checks
from helm_tools.run import events as e
from helm_tools.run.feedback import open_feedback, quoted
from helm_tools.run.gate import remedy, remedy_for
from helm_tools.run.gate_facts import MergeFacts
from helm_tools.run.record import Asks, Escalation, Repair, Run
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Remedy, Stop

MOST_LOGS = 3


def of_pull(run: Run, pull: PullRequest) -> e.Event | None:
    """For a pull request that has ended, by whomever, or no longer goes where it was proved for."""
    if pull.state is PullState.MERGED and run.stack.below and pull.target == run.base_branch:
        message = f"its pull request was merged into {pull.target}, which is only the base of its stack"
        next_step = f"`helmctl cancel {run.id}`, and run the task again; its work stays on its branch"
        return e.Escalated(Escalation(Stop.RETARGETED, message, next_step=next_step))
    if pull.state is PullState.MERGED:
        return e.Merged(pull.merged_commit or pull.head, by_helm=False)
    if pull.state is PullState.CLOSED:
        return e.Cancelled("its pull request was closed")
    if pull.target != run.packet.pr_target and not (run.stack.below and pull.target == run.base_branch):
        message = f"the pull request now goes to {pull.target}, but it was proved for {run.packet.pr_target}"
        next_step = "change its base back, or merge it by hand"
        return e.Escalated(Escalation(Stop.RETARGETED, message, next_step=next_step))
    return None


def of_merge_queue(run: Run, pull: PullRequest, now: float) -> e.Event | None:
    """While the queue has the pull request, or has dropped it, the gate is not asked."""
    if pull.in_queue:
        blocker = Blocker(Stop.MERGE_QUEUE, "it is in the merge queue", "Helm waits for the result")
        return waiting(run, [blocker], now)
    if run.candidate.enqueued:
        next_step = "see why on the pull request"
        return e.Escalated(Escalation(Stop.MERGE_QUEUE, "the merge queue dropped it", next_step=next_step))
    return None


def of_blockers(
    facts: MergeFacts, blockers: Sequence[Blocker], log_of: Callable[[Check], str], now: float
) -> e.Event:
    """For each remedy that needs no work with git."""
    match remedy(blockers):
        case Remedy.PROVE:
            return e.SentTo(Stage.PROVE)
        case Remedy.REVIEW:
            return e.SentTo(Stage.REVIEW)
        case Remedy.REPAIR:
            return e.RepairStarted(_repair(facts, blockers, log_of), tuple(blockers))
        case Remedy.WAIT:
            return waiting(facts.run, blockers, now, _if_no_check_comes(facts, blockers))
        case Remedy.READY:
            return e.Ready(tuple(blockers))
        case _:
            return e.Escalated(_escalation(facts, blockers[0]), tuple(blockers))


def of_a_later_look(blockers: Sequence[Blocker]) -> e.Event:
    """For a run that is ready. Any push to the target makes the forge unsure for a moment."""
    lasting = [each for each in blockers if each.code != Stop.MERGEABLE_UNKNOWN]
    return e.Ready(tuple(lasting)) if remedy(lasting) is Remedy.READY else e.Unsettled()


def of_merge(facts: MergeFacts, result: MergeResult, forge_name: str, now: float) -> e.Event | None:
    """None if the branch must take in the target first."""
    if result.outcome is MergeOutcome.MERGED and result.merged_commit:
        return e.Merged(result.merged_commit, by_helm=True)
    if result.outcome is MergeOutcome.QUEUED:
        return e.Enqueued(facts.head)
    if result.outcome is MergeOutcome.BEHIND and not facts.holds_target:
        return None
    if result.outcome is MergeOutcome.REFUSED:
        message = f"{forge_name} refused the merge: {result.reason}"
        next_step = "lift what stands in its way (a rule, or uncommitted files in a local origin)"
        return e.Escalated(Escalation(Stop.MERGE_REFUSED, message, next_step=next_step))
    raced = Blocker(Stop.MERGE_RACED, "the pull request changed during the merge", "Helm looks again")
    return waiting(facts.run, [raced], now)


def of_trial_merge(facts: MergeFacts, proof: Proof | None) -> e.Event:
    """With no proof, the two conflict."""
    if proof is None:
        return e.RepairStarted(conflict(facts))
    if proof.passed:
        return e.MergeProved(facts.target, facts.head, _unanswered(facts.run, proof))
    cause = f"it fails once merged with {facts.run.packet.pr_target}"
    return e.RepairStarted(Repair(cause, failure_text(proof), merge=facts.target, of_target=True))


def _unanswered(run: Run, merged: Proof) -> tuple[str, ...]:
    """The merged result's flags, less those that the branch's own proof raised for the same tests."""
    new = (flag for flag in merged.flags if " ".join([flag.id, *flag.tests]) not in run.known_flags)
    return tuple(f"once merged with {run.packet.pr_target}, {flag.id}: {flag.message}" for flag in new)


def conflict(facts: MergeFacts) -> Repair:
    cause = f"the branch conflicts with {facts.run.packet.pr_target}"
    return Repair(cause, merge=facts.target, of_target=True, catches_up=True, is_free=facts.meets_own_merge)


def waiting(run: Run, blockers: Sequence[Blocker], now: float, way_on: str = "") -> e.Event:
    limit = run.limits.checks_seconds
    if waited(run, now) < limit:
        return e.Waiting(tuple(blockers), now)
    message = f"after {limit:g} s (limits.checks_seconds), {blockers[0].message}"
    stop = Escalation(Stop.CHECKS_TIMEOUT, message, next_step=way_on or "see why on the forge")
    return e.Escalated(stop, tuple(blockers))


def _if_no_check_comes(facts: MergeFacts, blockers: Sequence[Blocker]) -> str:
    """`resume` alone would only begin the same wait again."""
    if blockers[0].code != Stop.CHECKS_MISSING or facts.rules.missing(facts.ci.checks):
        return ""
    return f"`helmctl resume {facts.run.id}` waits again; if no check will come, {facts.approve_command}"


def waited(run: Run, now: float) -> float:
    return max(0, now - (run.hold.waiting_since or now))


def _escalation(facts: MergeFacts, blocker: Blocker) -> Escalation:
    asked = blocker.code == Stop.COLLEAGUE_QUESTION
    questions = open_feedback(facts.feedback, facts.run.published, Asks.QUESTION) if asked else []
    evidence = "\n\n".join(map(quoted, questions))
    ids = tuple(question.id for question in questions)
    return Escalation(blocker.code, blocker.message, evidence, blocker.next_step, feedback=ids)


def _repair(facts: MergeFacts, blockers: Sequence[Blocker], log_of: Callable[[Check], str]) -> Repair:
    """All that is wrong now is fixed in one round."""
    causes = {each.code: each.message for each in blockers if remedy_for(each) is Remedy.REPAIR}
    if list(causes) == [Stop.UNREAD_MESSAGE]:
        return Repair("the person sent a message", asked=True, needs_commit=False)
    if list(causes) == [Stop.CONFLICT]:
        return conflict(facts)
    run, verdict = facts.run, facts.run.candidate.verdict
    comments = open_feedback(facts.feedback, run.published, Asks.CHANGE)
    red = checks.failed(facts)[:MOST_LOGS]
    parts = [repair_text(verdict, run.packet)] if verdict and Stop.FIX_REQUESTED in causes else []
    parts += [pins_text(run.open_pins)] if Stop.PINNED in causes else []
    parts += [f'The check "{check.name}" failed:\n{log_of(check)}' for check in red]
    parts += [quoted(comment) for comment in comments]
    return Repair(
        cause="; ".join(causes.values()),
        text="\n\n".join(parts),
        feedback=tuple(comment.id for comment in comments),
        merge=facts.target if Stop.CONFLICT in causes else None,
        of_target=Stop.CONFLICT in causes,
        needs_commit=bool(causes.keys() - {Stop.FEEDBACK, Stop.UNREAD_MESSAGE}),
    )
