"""A review that a person asks for: from what they typed to a packet, a proof and a judgment."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from helm_tools import sandbox
from helm_tools.git import lfs, submodules
from helm_tools.git.repo import Repo
from helm_tools.packet.model import Packet
from helm_tools.policy.model import Policy
from helm_tools.proof.command import CommandResult, run_project_command
from helm_tools.proof.model import Proof, Suite
from helm_tools.proof.standalone import borrow_dependencies, prove_branch
from helm_tools.review import rules
from helm_tools.review.model import Verdict
from helm_tools.review.report import verdict_markdown
from helm_tools.review.request import ReviewRequest
from helm_tools.review.scratch import SET_UP_SECONDS, Workshop
from helm_tools.review.standalone import Tally, review_with_retries
from helm_tools.review.subject import Subject
from helm_tools.shared.environment import without
from helm_tools.shared.errors import BadInput, Blocker, HelmError
from helm_tools.shared.overlay import Overlay
from helm_tools.shared.paths import state_subdir

NO_TASK = "No task was given. Work out from the change what it sets out to do, and judge it by that."
USUAL_CRITERION = "The change does all of its task correctly, and breaks nothing else."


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
        repo, suite, environ = (
            self.repo,
            Suite.of(self.packet),
            without(os.environ, self.policy.key_variables),
        )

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
