"""The merge gate: small pure rules, each of which gives one reason not to merge."""

from collections.abc import Callable, Sequence
from shlex import quote

from helm_tools.forge.model import Feedback, FeedbackKind, Mergeable
from helm_tools.review import rules as review
from helm_tools.run import checks
from helm_tools.run.feedback import open_feedback, unread
from helm_tools.run.gate_facts import MergeFacts, Objection
from helm_tools.run.record import Asks
from helm_tools.run.state import State
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stops import Remedy, Stop, row_of
from helm_tools.shared.text import one_line

MOST_CHASES = 3


Rule = Callable[[MergeFacts], Blocker | None]
MERGE_RULES: list[Rule] = []


def merge_blockers(facts: MergeFacts) -> list[Blocker]:
    found = [blocker for rule in MERGE_RULES if (blocker := rule(facts))]
    return sorted(found, key=remedy_for)


def remedy_for(blocker: Blocker) -> Remedy:
    return row_of(blocker.code).remedy or Remedy.ESCALATE


def remedy(blockers: Sequence[Blocker]) -> Remedy:
    return min(map(remedy_for, blockers), default=Remedy.MERGE)


def wants_its_turn(blockers: Sequence[Blocker]) -> bool:
    """Whether only the target stands between the run and its merge. Checks run anew once it has caught up."""
    if not any(each.code in (Stop.CONFLICT, Stop.BEHIND) for each in blockers):
        return remedy(blockers) >= Remedy.PROVE_MERGE
    others = (each for each in blockers if each.code not in (Stop.CONFLICT, Stop.BEHIND))
    return all(remedy_for(each) in (Remedy.WAIT, Remedy.PROVE_MERGE) for each in others)


def _rule(code: Stop) -> Callable[[Callable[[MergeFacts], Objection]], Rule]:
    def register(test: Callable[[MergeFacts], Objection]) -> Rule:
        def rule(facts: MergeFacts) -> Blocker | None:
            found = test(facts)
            return Blocker(code, *found) if found else None

        MERGE_RULES.append(rule)
        return rule

    return register


REPAIR_STARTS = "a repair starts by itself"


@_rule(Stop.UNPROVED)
def head_was_proved(facts: MergeFacts) -> Objection:
    if facts.run.is_proved:
        return None
    return f"{facts.head:.7} has no passing proof", "Helm proves it by itself"


@_rule(Stop.HEAD_MOVED)
def head_was_reviewed(facts: MergeFacts) -> Objection:
    if facts.run.candidate.verdict or facts.run.reverts:
        return None
    return f"the pull request is at {facts.head:.7}, which no reviewer has seen", "a review starts by itself"


@_rule(Stop.SAME_FAMILY)
def reviewer_is_independent(facts: MergeFacts) -> Objection:
    run = facts.run
    found = run.last_verdict and review.family_blocker(run.authors, run.last_verdict.models, facts.policy)
    return (found.message, found.next_step) if found else None


def _objections(facts: MergeFacts, *, about_flags: bool) -> str:
    run = facts.run
    found = (
        review.objections(run.candidate.verdict, run.packet, run.candidate.proof)
        if run.candidate.verdict
        else []
    )
    return "; ".join(each.message for each in found if (each.code == review.FLAG_OPEN) is about_flags)


@_rule(Stop.FIX_REQUESTED)
def reviewer_wants_no_fix(facts: MergeFacts) -> Objection:
    verdict = facts.run.candidate.verdict
    if verdict and review.wants_repair(verdict):
        return f"the reviewer asked for a fix: {' '.join(verdict.summary.split()):.300}", REPAIR_STARTS
    return None


@_rule(Stop.PINNED)
def pinned_tests_pass(facts: MergeFacts) -> Objection:
    paths = ", ".join(pin.path for pin in facts.run.open_pins)
    return (f"pinned tests have not passed: {paths}", REPAIR_STARTS) if paths else None


@_rule(Stop.NOT_APPROVED)
def approval_is_clean(facts: MergeFacts) -> Objection:
    if facts.run.candidate.verdict and review.wants_repair(facts.run.candidate.verdict):
        return None
    found = _objections(facts, about_flags=False)
    return (found, f'helmctl revise {facts.run.id} "what to change"') if found else None


@_rule(Stop.FLAGS)
def flags_are_answered(facts: MergeFacts) -> Objection:
    flags = [_objections(facts, about_flags=True), *facts.run.candidate.merge_flags]
    found = "" if facts.person_approved else "; ".join(filter(None, flags))
    return (found, f"if that is intended, {facts.approve_command}") if found else None


@_rule(Stop.NO_EVIDENCE)
def evidence_is_enough(facts: MergeFacts) -> Objection:
    proof = facts.run.candidate.proof
    shown = proof is not None and proof.has_evidence
    if shown or facts.person_approved or facts.run.reverts or not facts.policy.review.require_evidence:
        return None
    message = "no test went from red to green, nor do tests check every new function; the policy requires one"
    return message, f"ask for a test with `helmctl revise`, or {facts.approve_command}"


@_rule(Stop.PROTECTED_PATH)
def no_protected_path_changed(facts: MergeFacts) -> Objection:
    if not facts.protected_changes:
        return None
    message = f"protected paths changed: {', '.join(facts.protected_changes[:10])}"
    return message, "undo that on the branch and resume, or merge by hand"


@_rule(Stop.TARGET_REWRITTEN)
def target_still_holds_the_base(facts: MergeFacts) -> Objection:
    if facts.base_on_target or checks.accepted(facts, Stop.TARGET_REWRITTEN) or facts.pull is None:
        return None
    run = facts.run
    message = f"{run.packet.pr_target} no longer holds {run.base:.7}, and the merge would bring it back"
    rebase = f"`git rebase --onto {facts.target:.12} {run.base:.12}` on {run.packet.branch_name}"
    return message, f"{rebase}, force-push that and `helmctl resume {run.id}`; or {facts.approve_command}"


@_rule(Stop.UNREAD_MESSAGE)
def messages_arrived(facts: MergeFacts) -> Objection:
    message = "a message from the person has reached no agent yet"
    waits = facts.unread_message or facts.run.round.unheard_answer
    return (message, "a follow-up starts by itself") if waits and not facts.run.reverts else None


for _code, _test in checks.RULES.items():
    _rule(_code)(_test)


@_rule(Stop.UNREAD_COMMENT)
def comments_were_read(facts: MergeFacts) -> Objection:
    found = unread(facts.feedback, facts.run.published)
    return (f"{_authors(found)} commented on the pull request", "a model reads it") if found else None


@_rule(Stop.COLLEAGUE_HOLD)
def nobody_asked_to_wait(facts: MergeFacts) -> Objection:
    found = open_feedback(facts.feedback, facts.run.published, Asks.HOLD)
    next_step = f"wait until they say more or approve; to merge without them, {facts.approve_command}"
    return (f"a colleague asked to wait: {_said(found)}", next_step) if found else None


@_rule(Stop.COMMENT_UNCLEAR)
def comments_were_understood(facts: MergeFacts) -> Objection:
    found = open_feedback(facts.feedback, facts.run.published, Asks.UNSURE)
    next_step = f'`helmctl revise {facts.run.id} "what to change"`; if it needs none, {facts.approve_command}'
    return (f"Helm cannot tell what a comment asks for: {_said(found)}", next_step) if found else None


def _said(feedback: Sequence[Feedback]) -> str:
    return "; ".join(f'{each.author} wrote "{one_line(each.text, 200)}"' for each in feedback)


@_rule(Stop.FEEDBACK)
def comments_were_acted_on(facts: MergeFacts) -> Objection:
    found = open_feedback(facts.feedback, facts.run.published, Asks.CHANGE)
    return (f"{_authors(found)} asked for a change", REPAIR_STARTS) if found else None


@_rule(Stop.COLLEAGUE_QUESTION)
def questions_were_answered(facts: MergeFacts) -> Objection:
    found = open_feedback(facts.feedback, facts.run.published, Asks.QUESTION)
    if not found:
        return None
    message = f"{_authors(found)} asked on the pull request: {' '.join(found[0].text.split()):.300}"
    return message, f"`helmctl resume {facts.run.id} --answer TEXT` posts your answer there"


@_rule(Stop.STACK_MOVED)
def sits_on_what_is_below(facts: MergeFacts) -> Objection:
    return (
        ("a run below it has changed or merged", "Helm updates it by itself") if facts.stack_moved else None
    )


@_rule(Stop.PREREQUISITE_CANCELLED)
def none_below_was_cancelled(facts: MergeFacts) -> Objection:
    gone, name = [each.id for each in facts.below if each.state is State.CANCELLED], facts.run.id
    next_step = (
        f"`helmctl resume {name}` takes that work out and goes on; `helmctl cancel {name}` drops it too"
    )
    return (f"it is stacked on {gone[0]}, which was cancelled", next_step) if gone else None


@_rule(Stop.BELOW)
def all_below_have_merged(facts: MergeFacts) -> Objection:
    if all(each.state is State.CANCELLED for each in facts.below):
        return None
    named = ", ".join(f"{each.id} ({each.state})" for each in facts.below)
    return f"it is stacked on {named}, which must merge first", f"helmctl status {facts.below[0].id}"


@_rule(Stop.CHANGES_REQUESTED)
def no_request_for_changes_stands(facts: MergeFacts) -> Objection:
    found = [
        f for f in facts.feedback if f.kind is FeedbackKind.CHANGES_REQUESTED and f.standing and f.trusted
    ]
    return (f"a request for changes by {_authors(found)} stands", "ask them to look again") if found else None


def _authors(feedback: Sequence[Feedback]) -> str:
    return ", ".join(sorted({each.author for each in feedback}))


@_rule(Stop.CONFLICT)
def has_no_conflict(facts: MergeFacts) -> Objection:
    conflict = facts.mergeable(Mergeable.CONFLICT) and not facts.holds_target
    return (f"the branch conflicts with {facts.run.packet.pr_target}", REPAIR_STARTS) if conflict else None


def _behind(facts: MergeFacts) -> bool:
    demanded = facts.mergeable(Mergeable.BEHIND) or (facts.rules.up_to_date and not facts.rules.merge_queue)
    return demanded and not facts.holds_target


def _merge_is_unproved(facts: MergeFacts) -> bool:
    run = facts.run
    if facts.holds_target or facts.rules.merge_queue or not run.packet.needs_proof or facts.pull is None:
        return False
    # An approval accepts that the target moves during one proof and its merge, and nothing before that.
    return run.candidate.proved_with != facts.target and not (
        run.candidate.outrun_accepted and facts.just_proved
    )


@_rule(Stop.BEHIND)
def is_up_to_date(facts: MergeFacts) -> Objection:
    if not _behind(facts) or facts.run.chases >= MOST_CHASES:
        return None
    return f"{facts.run.packet.pr_target} takes only an up-to-date branch", "Helm updates it by itself"


@_rule(Stop.TARGET_MOVED)
def merged_result_was_proved(facts: MergeFacts) -> Objection:
    if not _merge_is_unproved(facts):
        return None
    return f"{facts.run.packet.pr_target} has moved since the proof", "Helm proves the merged result first"


@_rule(Stop.TARGET_OUTRUNS)
def target_can_be_caught(facts: MergeFacts) -> Objection:
    if facts.run.chases < MOST_CHASES or not (_behind(facts) or _merge_is_unproved(facts)):
        return None
    message = f"{facts.run.packet.pr_target} moved {facts.run.chases} times while Helm proved the merge"
    return message, f"{facts.approve_command}, or give the branch a merge queue"


@_rule(Stop.MERGEABLE_UNKNOWN)
def forge_has_decided(facts: MergeFacts) -> Objection:
    stale = facts.holds_target and (facts.mergeable(Mergeable.CONFLICT) or facts.mergeable(Mergeable.BEHIND))
    if stale or facts.mergeable(Mergeable.UNKNOWN) or (facts.pull and facts.pull.head != facts.head):
        return "the forge has not yet worked out whether this can merge", "Helm asks again"
    return None


@_rule(Stop.DRAFT)
def is_no_draft(facts: MergeFacts) -> Objection:
    draft = facts.pull is not None and facts.pull.draft
    return ("the pull request is a draft", f"mark it ready, or {facts.approve_command}") if draft else None


@_rule(Stop.NO_FORGE)
def has_a_forge(facts: MergeFacts) -> Objection:
    if facts.pull:
        return None
    run = facts.run
    by_hand = f"`git switch {quote(run.packet.pr_target)} && git merge {quote(run.branch)}` in {run.project}"
    return "this project has no forge that Helm knows", f"finish by hand: {by_hand}, or push {run.branch}"


@_rule(Stop.NEEDS_APPROVAL)
def has_authority(facts: MergeFacts) -> Objection:
    packet, policy = facts.run.packet, facts.policy
    reasons = {
        "the change is unproved, as the packet has no test command": packet.untested,
        "the full suite was left to required checks, and the target has none": (
            packet.full_suite == "checks" and not facts.rules.required_checks
        ),
        "a revert merges only when you approve it": bool(facts.run.reverts),
        f"it was steered by {facts.run.steered_by}, who cannot approve a merge": bool(facts.run.steered_by),
        "the packet says merge: ask": packet.merge == "ask",
        "the policy says merge: ask": policy.merge == "ask",
        "the policy requires a person's review": policy.review.require == "person",
    }
    reason = next((text for text, holds in reasons.items() if holds), None)
    if reason is None or facts.person_approved or facts.pull is None:
        return None
    if facts.below:
        reason += "; an approval also holds after Helm updates the stack, if this run's own diff is unchanged"
    return reason, facts.approve_command
