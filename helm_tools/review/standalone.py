"""A review outside any run, which has to do its own retries and keep its own budget."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from helm_tools.harness.claude.preflight import claude_version
from helm_tools.harness.model import Ending, FaultKind, Listener, Outcome, ResolvedRoute, Unavailable, Usage
from helm_tools.harness.routes import choose_route, note_outcome, review_routes, who_pays
from helm_tools.harness.session import check_codex
from helm_tools.policy.model import Limits
from helm_tools.review.checking import Prove, check
from helm_tools.review.model import Verdict
from helm_tools.review.request import ReviewRequest
from helm_tools.review.session import review
from helm_tools.shared.errors import Blocker, HelmError
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Stop
from helm_tools.store.db import query

LONGEST_WAIT_SECONDS = 120  # a person is at the terminal


@dataclass
class Tally(Listener):
    """Hears all the tries of one review. `day_blocker` says whether the day's budget is used up."""

    limits: Limits
    say: Callable[[str], None]
    day_blocker: Callable[[Limits], Blocker | None]
    usd: float = 0
    estimated: bool = False
    started: float = field(default_factory=time.monotonic)

    def activity(self, text: str) -> None:
        self.say(text)

    def spent(self, usage: Usage) -> None:
        self.usd += usage.usd
        self.estimated |= usage.estimated
        query(
            "INSERT INTO spending (at, run, stage, model, usd, estimated) VALUES (?, '', ?, ?, ?, ?)",
            [time.time(), Stage.REVIEW, usage.model, usage.usd, usage.estimated],
        )

    def stop_reason(self) -> str | None:
        if self.usd >= self.limits.usd:
            return f"the budget of ${self.limits.usd:g} (limits.usd) is used up"
        if time.monotonic() - self.started >= self.limits.minutes * 60:
            return f"the budget of {self.limits.minutes:g} minutes (limits.minutes) is used up"
        blocker = self.day_blocker(self.limits)
        return blocker.message if blocker else None


def review_with_retries(request: ReviewRequest, tally: Tally, prove: Prove) -> Verdict:
    """Each try takes the policy's route afresh, and what is left of the budget."""
    if any(route.harness == "claude" for route in review_routes(request.policy)):
        claude_version(request.environ)
    check_codex(request.policy, request.environ)
    problem = ""
    for _ in range(tally.limits.attempts):
        _check_budget(tally)
        route = _route(request, tally)
        payer = who_pays(request.environ, route).description
        tally.say(
            f"trying again: {problem}" if problem else f"reviewing {request.commit:.7}; paid by {payer}"
        )
        done = review(replace(request, route=route, max_usd=request.max_usd - tally.usd), tally)
        note_outcome(route, done.outcome)
        if not done.verdict:
            _check_that_a_retry_can_help(done.outcome)
            problem = done.problem
            continue
        checked = check(done.verdict, request, prove)
        if checked.verdict:
            return checked.verdict
        request = replace(request, refused=checked.problem, pins=(*request.pins, *checked.pins))
        problem = checked.problem.partition("\n")[0]
    _check_budget(tally)
    message = f"no verdict after {tally.limits.attempts} tries: {problem}"
    raise HelmError(message, f"the sessions' logs are in {request.folder}", code="no_verdict")


def _check_budget(tally: Tally) -> None:
    if reason := tally.stop_reason():
        raise _out_of_budget(reason)


def _out_of_budget(reason: str) -> HelmError:
    return HelmError(f"no verdict: {reason}", "raise that limit in the policy, then try again", code="budget")


def _check_that_a_retry_can_help(outcome: Outcome) -> None:
    if outcome.ending in (Ending.BUDGET, Ending.STOPPED):
        raise _out_of_budget(outcome.reason)
    if outcome.ending is Ending.HOOKS_SILENT:
        raise HelmError(outcome.reason, "`helmctl doctor` names the setting at fault", code=Stop.HOOKS_SILENT)
    if (fault := outcome.fault) and not fault.passes and fault.kind is not FaultKind.OTHER:
        raise HelmError(fault.message, fault.next_step, code=fault.kind.value)


def _route(request: ReviewRequest, tally: Tally) -> ResolvedRoute:
    policy = replace(
        request.policy, limits=replace(tally.limits, hours=None)
    )  # those are for unattended runs
    deadline = time.time() + LONGEST_WAIT_SECONDS
    while isinstance(route := choose_route(policy, policy.review.route, request.environ), Unavailable):
        blocker = route.blocker
        if route.wake_at is None:
            raise HelmError(blocker.message, blocker.next_step, code=blocker.code)
        if route.wake_at > deadline:
            next_step = f"try again after {time.strftime('%a %H:%M', time.localtime(route.wake_at))}"
            raise HelmError(blocker.message, next_step, code=blocker.code)
        tally.say(f"waiting: {blocker.message}")
        time.sleep(max(route.wake_at - time.time(), 0.1))
    return route
