"""The gate's rules on CI and on the target's protection. Every rule here is pure."""

from collections.abc import Callable, Iterable

from helm_tools.forge.model import Check, CheckState, FeedbackKind, Mergeable
from helm_tools.run.gate_facts import MergeFacts, Objection
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import count, some

WAITS = "Helm waits for them"


def _in(facts: MergeFacts, state: CheckState) -> list[Check]:
    return [check for check in facts.ci.checks if check.state is state]


def _names(checks: Iterable[Check]) -> str:
    return some(sorted({check.name for check in checks}), 10)


def accepted(facts: MergeFacts, code: Stop) -> bool:
    """An approval that was given for something else must not pass over what the person never saw."""
    return facts.run.candidate.approved and code in facts.run.candidate.accepted


def _unaccepted(facts: MergeFacts, code: Stop, checks: Iterable[Check]) -> list[Check]:
    return [check for check in checks if facts.rules.requires(check) or not accepted(facts, code)]


def _or_approve(facts: MergeFacts, checks: Iterable[Check], advice: str) -> str:
    required = any(map(facts.rules.requires, checks))
    return advice if required else f"{advice}; or, to merge without it, {facts.approve_command}"


def failed(facts: MergeFacts) -> list[Check]:
    """What the run itself must repair."""
    inherited = facts.red_on_target | facts.fixed_on_target
    return [check for check in _in(facts, CheckState.RED) if check.key not in inherited]


def _cancelled(facts: MergeFacts) -> list[Check]:
    """Without those that a failure in their own matrix cancelled."""
    failing = {check.run.id for check in _in(facts, CheckState.RED) if check.run}
    found = (it for it in _in(facts, CheckState.CANCELLED) if not (it.run and it.run.id in failing))
    return _unaccepted(facts, Stop.CHECKS_STUCK, found)


def to_rerun(facts: MergeFacts) -> list[Check]:
    return [check for check in _cancelled(facts) if check.run and check.run.attempt == 1]


def cannot_rerun(facts: MergeFacts) -> Blocker:
    checks = to_rerun(facts)
    message = f"checks were cancelled, and Helm's token may not run them again: {_names(checks)}"
    return Blocker(Stop.CHECKS_STUCK, message, _run_them_again(facts, checks))


def _run_them_again(facts: MergeFacts, checks: list[Check]) -> str:
    return _or_approve(facts, checks, f"run them again on the forge, then `helmctl resume {facts.run.id}`")


def _is_busy(facts: MergeFacts) -> bool:
    return bool(facts.ci.awaited or _in(facts, CheckState.RUNNING))


def none_is_red(facts: MergeFacts) -> Objection:
    names = _names(failed(facts))
    return (f"checks failed: {names}", "a repair starts by itself") if names else None


def none_is_red_on_the_target(facts: MergeFacts) -> Objection:
    red = (check for check in _in(facts, CheckState.RED) if check.key in facts.red_on_target)
    if not (found := _unaccepted(facts, Stop.CHECKS_RED_ON_TARGET, red)):
        return None
    target = facts.run.packet.pr_target
    advice = f"fix {target}, and Helm takes that in"
    return f"checks fail here and on {target} too: {_names(found)}", _or_approve(facts, found, advice)


def holds_the_targets_fix(facts: MergeFacts) -> Objection:
    names = _names(check for check in _in(facts, CheckState.RED) if check.key in facts.fixed_on_target)
    message = f"checks failed that {facts.run.packet.pr_target} has fixed since: {names}"
    return (message, "Helm updates the branch by itself") if names else None


def none_was_cancelled(facts: MergeFacts) -> Objection:
    names = _names(to_rerun(facts))
    return (f"checks were cancelled: {names}", "Helm runs them again, once") if names else None


def none_is_stuck(facts: MergeFacts) -> Objection:
    """The person is asked once the rest has finished."""
    if _is_busy(facts):
        return None
    if found := [check for check in _cancelled(facts) if check not in to_rerun(facts)]:
        return f"checks were cancelled: {_names(found)}", _run_them_again(facts, found)
    resume = f"`helmctl resume {facts.run.id}`"
    for name in facts.rules.missing(facts.ci.checks):
        if workflow := facts.ci.never_reports(name):
            message = f"the required check {name} is a job of {workflow}, which this change does not start"
            return message, f"change that workflow's filters or the branch's rules, then {resume}"
    if facts.ci.missed and not accepted(facts, Stop.CHECKS_STUCK):
        advice = f"push a commit to the branch, then {resume}"
        return f"CI will not run on this commit: {facts.ci.missed[0]}", _or_approve(facts, (), advice)
    return None


def none_is_held(facts: MergeFacts) -> Objection:
    if not (found := _unaccepted(facts, Stop.CHECKS_HELD, _in(facts, CheckState.HELD))):
        return None
    advice = f"approve them at {found[0].url}" if found[0].url else "approve them there"
    return f"checks await approval on the forge: {_names(found)}", _or_approve(facts, found, advice)


def none_is_running(facts: MergeFacts) -> Objection:
    names = _names(_in(facts, CheckState.RUNNING))
    return (f"checks are running: {names}", WAITS) if names else None


def all_have_reported(facts: MergeFacts) -> Objection:
    missing = facts.rules.missing(facts.ci.checks)
    if missing and not _in(facts, CheckState.HELD):  # a run that is held has made no job yet
        return f"required checks have not reported: {', '.join(missing)}", WAITS
    if_none = f"Helm waits for one; if none will come, {facts.approve_command}"
    if facts.ci.awaited and not accepted(facts, Stop.CHECKS_MISSING):
        return f"no run of {some(facts.ci.awaited)} has started yet", if_none
    if facts.ci.expected and not accepted(facts, Stop.CHECKS_MISSING):
        return "this repository has CI, but no check has reported", if_none
    return None


def target_is_green(facts: MergeFacts) -> Objection:
    if facts.target_red is None or accepted(facts, Stop.TARGET_RED) or facts.run.reverts:
        return None
    return (
        facts.target_red.message,
        f"{facts.target_red.next_step}; to merge all the same, {facts.approve_command}",
    )


def unmet_rules(facts: MergeFacts) -> list[tuple[str, str]]:
    """The rules of the target that Helm can see to be unmet, each with what meets it."""
    rules, said, found = facts.rules, facts.feedback, []
    approvers = {it.author for it in said if it.kind is FeedbackKind.APPROVAL and it.standing and it.trusted}
    if len(approvers) < rules.approvals:
        found.append((count(rules.approvals, "approval"), "have it approved on the forge"))
    if rules.resolved_conversations and any(it.thread and not it.resolved for it in said):
        found.append(("every conversation resolved", "resolve them on the forge"))
    return found


def protection_allows_it(facts: MergeFacts) -> Objection:
    rules, checks = facts.rules, facts.ci.checks
    if not facts.mergeable(Mergeable.BLOCKED) or rules.missing(checks) or _is_busy(facts):
        return None
    if any(rules.requires(check) and check.state is not CheckState.GREEN for check in checks):
        return None
    if found := unmet_rules(facts):
        wants, next_steps = zip(*found, strict=True)
        return f"the target's protection wants {' and '.join(wants)}", ", and ".join(next_steps)
    if rules.signatures:
        next_step = "sign the branch's commits and push them; set `commit.gpgSign` for later runs"
        return "the target's protection wants signed commits", next_step
    message = "the target's protection blocks it, by a rule that Helm cannot see"
    return message, "see the pull request: it may want an approval, resolved conversations or signed commits"


RULES: dict[Stop, Callable[[MergeFacts], Objection]] = {
    Stop.CHECKS_RED: none_is_red,
    Stop.CHECKS_STUCK: none_is_stuck,
    Stop.CHECKS_OUTDATED: holds_the_targets_fix,
    Stop.CHECKS_CANCELLED: none_was_cancelled,
    Stop.CHECKS_RUNNING: none_is_running,
    Stop.CHECKS_MISSING: all_have_reported,
    Stop.TARGET_RED: target_is_green,
    Stop.CHECKS_RED_ON_TARGET: none_is_red_on_the_target,
    Stop.CHECKS_HELD: none_is_held,
    Stop.FORGE_APPROVAL: protection_allows_it,
}
