"""A review that a person asks for: from what they typed to a packet, a proof and a judgment.

It is outside any run, so it does its own retries and keeps its own budget.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from helm_tools import sandbox
from helm_tools.git import lfs, submodules
from helm_tools.git.repo import Repo
from helm_tools.harness.claude.preflight import claude_version
from helm_tools.harness.model import Ending, FaultKind, Listener, Outcome, ResolvedRoute, Unavailable, Usage
from helm_tools.harness.routes import choose_route, note_outcome, review_routes, who_pays
from helm_tools.harness.session import check_codex
from helm_tools.packet.model import Packet
from helm_tools.policy.model import Limits, Policy
from helm_tools.proof.command import CommandResult, run_project_command
from helm_tools.proof.model import Proof, Suite
from helm_tools.proof.standalone import borrow_dependencies, prove_branch
from helm_tools.review import rules
from helm_tools.review.checking import Prove, check
from helm_tools.review.model import Verdict
from helm_tools.review.report import verdict_markdown
from helm_tools.review.request import ReviewRequest
from helm_tools.review.scratch import SET_UP_SECONDS, Workshop
from helm_tools.review.session import review
from helm_tools.review.subject import Subject
from helm_tools.shared.environment import without
from helm_tools.shared.errors import BadInput, Blocker, HelmError
from helm_tools.shared.overlay import Overlay
from helm_tools.shared.paths import state_subdir
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Stop
from helm_tools.store.db import query

LONGEST_WAIT_SECONDS = 120  # a person is at the terminal
NO_TASK = "No task was given. Work out from the change what it sets out to do, and judge it by that."
USUAL_CRITERION = "The change does all of its task correctly, and breaks nothing else."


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
    # The hours are for unattended runs.
    policy = replace(request.policy, limits=replace(tally.limits, hours=None))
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


@dataclass(frozen=True)
class Asked:
    task: str | None
    criteria: tuple[str, ...]
    constraints: tuple[str, ...]
    test_command: str | None
    setup_command: str | None
    authors: tuple[str, ...]

    def check(self) -> None:
        texts = {"--task": [self.task], "--criterion": self.criteria, "--test-command": [self.test_command]}
        for option, values in texts.items():
            if any(value is not None and not value.strip() for value in values):
                raise BadInput(f"{option} is empty", "give it a text, or leave it out")
        if self.setup_command and not self.test_command:
            raise BadInput("--setup-command serves only the proof", "add --test-command, or leave it out")


@dataclass(frozen=True)
class Judgment:
    blockers: tuple[Blocker, ...]
    verdict: Verdict | None = None
    text: str = ""
    cost_usd: float = 0
    cost_estimated: bool = False
    posted: str | None = None


@dataclass(frozen=True)
class Hearing:
    repo: Repo
    policy: Policy
    subject: Subject
    asked: Asked

    @property
    def packet(self) -> Packet:
        return Packet(
            task=self.asked.task or NO_TASK,
            project_dir=str(self.repo.path),
            success_criteria=self.asked.criteria or (USUAL_CRITERION,),
            constraints=self.asked.constraints,
            branch_name=self.subject.name,
            test_command=self.asked.test_command or "none",
            pr_target=self.subject.target,
            setup_command=self.asked.setup_command,
        )

    def prove(self, say: Callable[[str], None]) -> Proof | None:
        if self.packet.untested:
            return None
        return self._prove(self.subject.base, self.subject.commit, say)

    def _prove(self, base: str, head: str, say: Callable[[str], None]) -> Proof:
        return prove_branch(self.repo, Suite.of(self.packet), base, head, os.environ, say)

    def judge(self, proof: Proof | None, tally: Tally) -> Judgment:
        if proof and not proof.passed:  # no verdict could outweigh it, so none is paid for
            message = f"the proof failed: {proof.reason}"
            return Judgment((Blocker("proof_failed", message, "fix that, then review again"),))
        request = self._request(proof)
        with self._workshop(request.folder) if proof else nullcontext() as workshop:
            prove = partial(self._prove, say=tally.say)
            verdict = review_with_retries(replace(request, workshop=workshop), tally, prove)
        models = self.asked.authors, verdict.models, self.policy
        blockers = [*rules.objections(verdict, self.packet, proof), rules.family_blocker(*models)]
        text = verdict_markdown(verdict, self.packet, proof, rules.who_wrote_and_reviewed(*models))
        return Judgment(tuple(filter(None, blockers)), verdict, text, round(tally.usd, 6), tally.estimated)

    def post(self, judgment: Judgment) -> Judgment:
        forge, pull = self.subject.forge, self.subject.pull
        if not (forge and pull and judgment.verdict):
            return judgment
        try:
            forge.comment(pull.number, f"asked-review-{judgment.verdict.commit}", judgment.text)
        except HelmError as error:  # the verdict is paid for, so it is still shown
            refused = Blocker("not_posted", error.message, error.next_step)
            return replace(judgment, blockers=(*judgment.blockers, refused))
        return replace(judgment, posted=pull.url)

    @contextmanager
    def _workshop(self, folder: Path) -> Iterator[Workshop]:
        """Only for a person who gave a test command, and so chose to run this change's code."""
        repo, suite = self.repo, Suite.of(self.packet)
        environ = without(os.environ, self.policy.key_variables)

        def overlay(checkout: Path) -> Overlay:
            return Overlay(checkout, [repo.path, repo.project], environ, bool(suite.setup_command))

        def run(
            copy: Repo, command: str, seconds: float, stop: Callable[[], bool]
        ) -> tuple[CommandResult, Path]:
            with sandbox.confine(self.policy, repo.common_dir, temp, environ=environ) as confine:
                log, confined = folder / "command.log", overlay(copy.path).around(confine)
                variables = environ | {"TMPDIR": str(temp)}
                return run_project_command(command, copy.path, variables, seconds, log, confined, stop), log

        def set_up(copy: Repo) -> str:
            layer = overlay(copy.path)
            submodules.update(copy, only_known=self.policy.sandbox)
            lfs.fill(copy)
            if not (command := suite.setup_command):
                borrow_dependencies(repo, suite, copy.path, layer)
                return ""
            with sandbox.confine(self.policy, repo.common_dir, temp, environ=environ) as confine:
                log = folder / "setup.log"
                ran = run_project_command(
                    command, copy.path, environ, SET_UP_SECONDS, log, layer.around(confine)
                )
            return "" if ran.ok else f"`{command}` failed:\n{ran.tail[-2000:]}"

        with tempfile.TemporaryDirectory(prefix="helm-", ignore_cleanup_errors=True) as outer:
            (temp := Path(outer, "temp").resolve()).mkdir()
            yield Workshop(temp, {"TMPDIR": str(temp)}, overlay, set_up, run)

    def _request(self, proof: Proof | None) -> ReviewRequest:
        return ReviewRequest(
            repo=self.repo,
            base=self.subject.base,
            commit=self.subject.commit,
            packet=self.packet,
            folder=state_subdir("reviews", f"{self.subject.commit:.12}-{os.urandom(2).hex()}"),
            environ=os.environ,
            max_usd=self.policy.limits.usd,
            proof=proof,
            account=self.subject.account,
            policy=self.policy,
        )
