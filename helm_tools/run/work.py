"""What the steps of one run share while a process works on it."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from helm_tools import sandbox
from helm_tools.chat.seats import set_activity
from helm_tools.forge.find import forge_for
from helm_tools.forge.model import Forge
from helm_tools.git import clones, hooks, incidental, submodules
from helm_tools.git.ignored_files import populate_checkout
from helm_tools.git.merging import merge_in
from helm_tools.git.remote import origin_url
from helm_tools.git.repo import Repo
from helm_tools.policy.load import load_policy
from helm_tools.policy.model import Policy
from helm_tools.proof.cells import Handover
from helm_tools.proof.checkout import DEPENDENCIES
from helm_tools.proof.command import CommandResult, run_project_command
from helm_tools.proof.model import Suite
from helm_tools.proof.prover import Prover
from helm_tools.run import budget, change, environment, landing, registry, storage
from helm_tools.run import events as e
from helm_tools.run.folders import Folders
from helm_tools.run.record import Escalation, Run
from helm_tools.run.state import SUPERVISED
from helm_tools.shared.environment import for_project_command
from helm_tools.shared.errors import HelmError
from helm_tools.shared.locks import locked
from helm_tools.shared.secrets import redact
from helm_tools.store import events

LOOK_EVERY_SECONDS = 1.0
# Its checkout waits for a stage's first tool call, or this long, as it would slow the session's start.
HEAD_START_SECONDS = 10


class BaselineJob:
    """The thread that runs the old tests on the old code, beside the first stages."""

    def __init__(self) -> None:
        self.ended = threading.Event()
        self._may_start = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, take: Callable[[], None]) -> None:
        """Only the first call counts."""

        def in_its_time() -> None:
            self._may_start.wait(HEAD_START_SECONDS)
            if not self.ended.is_set():
                take()

        if not self._thread:
            self._thread = threading.Thread(target=in_its_time, daemon=True)
            self._thread.start()

    def wait(self, seconds: float | None = None) -> bool:
        """Let it start now, and wait this long at most. Whether it is over."""
        if self._thread:
            self._may_start.set()
            self._thread.join(seconds)
        return not (self._thread and self._thread.is_alive())

    def end(self) -> None:
        self.ended.set()
        self.wait()


class Work:
    """The caller holds the run's lock."""

    def __init__(self, run_id: str) -> None:
        self.run = storage.load(run_id)
        self.folders = Folders.of(run_id)
        self.worktree = Repo(self.folders.worktree)
        self.clock = budget.Clock()
        self.stopping = threading.Event()
        self.held = ExitStack()
        self.baseline = BaselineJob()
        self.handover = Handover()
        self.is_pristine = False  # this process made the worktree, and no session has been there

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.baseline.end()
        self.held.close()

    @cached_property
    def _repos(self) -> list[Repo]:
        main = Repo(Path(self.run.project))
        with contextlib.suppress(HelmError):
            if (named := Repo.containing(Path(self.run.packet.project_dir))).project == main.path:
                return [named, main]
        return [main]

    @property
    def repo(self) -> Repo:
        """The person's checkout that the packet names, or their main one once that is gone."""
        return self._repos[0] if self._repos[0].path.is_dir() else self._repos[-1]

    @property
    def has_own_repository(self) -> bool:
        """A run that 0.1.0 began has a linked worktree, whose git settings are the person's."""
        return (self.worktree.path / ".git").is_dir()

    @cached_property
    def policy(self) -> Policy:
        return load_policy()

    def read_policy_again(self) -> None:
        self.__dict__.pop("policy", None)

    @cached_property
    def forge(self) -> Forge | None:
        return forge_for(self.repo, self.policy)

    def apply(self, event: e.Event) -> Run:
        self.run = storage.apply(self.run.id, event)
        return self.run

    def reload(self) -> Run:
        self.run = storage.load(self.run.id)
        return self.run

    def escalate(self, code: str, message: str, *, evidence: str = "", next_step: str = "") -> None:
        self.apply(e.Escalated(Escalation(code, message, evidence, next_step)))

    def say(self, text: str) -> None:
        """What is being done now, for whoever watches."""
        line = redact(" ".join(text.split()))[:200]
        events.append(self.run.id, "activity", line)
        set_activity(self.run.id, line)

    def save_time(self) -> None:
        self.run = self.clock.save(self.run)

    def stop_reason(self, *, dollars: bool = True) -> str | None:
        """Why the work in hand must end now. It is asked often, so it also keeps the time."""
        if self.clock.unsaved >= budget.SAVE_EVERY_SECONDS:
            self.save_time()
        if self.stopping.is_set() or self.run.state not in SUPERVISED:
            return "the run was stopped"
        if not self.repo.path.is_dir():  # git fails in every clone, and no agent should pay to find out why
            return "the project's folder is gone"
        found = budget.overspent(self.run, self.clock.unsaved, dollars=dollars)
        found_today = budget.day_blocker(self.policy.limits) if dollars else None
        return found.message if found else found_today.message if found_today else None

    def must_stop(self) -> bool:
        return self.stop_reason(dollars=False) is not None

    def rest(self, until: float) -> None:
        """Wait by the wall clock, which runs on while a laptop sleeps. A person's command ends the wait."""
        state = self.run.state
        with self.clock.stopped():
            while (left := until - time.time()) > 0 and not self.stopping.wait(min(left, LOOK_EVERY_SECONDS)):
                if registry.state_of(self.run.id) is not state:
                    break

    @cached_property
    def _target(self) -> str:
        return f"{self.run.packet.pr_target} of {origin_url(self.repo)}"

    def ahead_in_line(self) -> str | None:
        """Join the line of runs that are to land on the target. The one whose turn it is, if another's."""
        return landing.ahead_of(self.run.id, self._target)

    def leave_line(self) -> None:
        landing.leave(self.run.id, self._target)

    def keep(self, commit: str) -> None:
        """From `git gc`, though no branch holds it."""
        self.repo.git("update-ref", f"refs/helm/kept/{self.run.id}/{commit:.12}", commit)

    def merge_turn(self) -> AbstractContextManager[None]:
        """Entering it raises `HelmError` while another run has the turn."""
        return locked(self._target, timeout=2)

    @cached_property
    def inherited(self) -> dict[str, str]:
        """`cancel` or `status` may tear the run down, from a shell that points at another database."""
        environ, kept = dict(os.environ), self.run.environment
        if not kept.plain.items() <= environ.items():
            environ = environment.restore(kept, environ, self.policy, own=False)
        return for_project_command(environ, self.policy.key_variables)

    @cached_property
    def confine(self) -> Callable[[list[str], Path], list[str]]:
        return self.held.enter_context(
            sandbox.confine(
                self.policy,
                self.repo.common_dir,
                self.folders.temp,
                environ=self.inherited,
                share_caches=True,
            )
        )

    def confined_in(self, checkout: Path) -> Callable[[list[str], Path], list[str]]:
        environ = self.inherited | environment.own_variables(self.run)
        return environment.overlay(self.run, checkout, environ).around(self.confine)

    def run_command(
        self, command: str, name: str, timeout: float, stop: Callable[[], bool], checkout: Repo | None = None
    ) -> CommandResult:
        """Run one of the project's commands or hooks, by default in the agents' worktree."""
        environ = self.inherited | environment.own_variables(self.run)
        log, folder = self.folders.logs / f"{name}.log", (checkout or self.worktree).path
        return run_project_command(
            command, folder, environ, timeout, log, confine=self.confined_in(folder), stop=stop
        )

    def populate_checkout(self, checkout: Repo) -> None:
        """The baseline's thread calls it too, so it leaves `run` alone."""
        run, is_proof = self.run, checkout != self.worktree
        populate_checkout(
            self.repo,
            checkout,
            environment.packet_variables(run),
            sandboxed=self.policy.sandbox,
            wipe=is_proof,
            kept=DEPENDENCIES,
        )
        if run.packet.teardown_command:
            storage.apply(run.id, e.SettingUp())
        if hook := hooks.post_checkout(checkout):
            name, seconds = f"post-checkout-{checkout.path.name}", run.packet.test_timeout_seconds
            ran = self.run_command(hook, name, seconds, self.stopping.is_set, checkout)
            if not (ran.ok or is_proof):  # git, too, keeps the checkout
                events.append(run.id, "caution", f"warning: the post-checkout hook failed: {ran.tail[-500:]}")

    def leave_out(self, changes: Mapping[str, bool]) -> None:
        """Keep out of the commits what no agent changed: each path, and whether git tracks it."""
        if self.has_own_repository:
            incidental.hide(self.worktree, [name for name, tracked in changes.items() if tracked])
        self.set_litter(
            {*self.run.checkout.litter, *(name for name, tracked in changes.items() if not tracked)}
        )

    def set_litter(self, names: set[str]) -> None:
        if names != set(self.run.checkout.litter):
            change.excludes_file(self.apply(e.Littered(tuple(sorted(names)))), self.worktree)

    def save_branch(self) -> str:
        """Bring the worktree's branch into the person's repository, which outlives it. Returns its commit.

        Their branch of that name follows, unless they have checked it out or added to it.
        """
        run, repo = self.run, self.repo
        saved, branch = repo.commit(run.branch_ref), f"refs/heads/{run.branch}"
        tip = self.worktree.commit(branch) if (self.worktree.path / ".git").exists() else None
        if tip and tip != saved:
            clones.bring_back(repo, self.worktree, tip, run.branch_ref)
            theirs = repo.commit(branch)
            if theirs != tip and (theirs in (None, saved) or repo.is_ancestor(branch, tip)):
                (repo.common_dir / f"{branch}.lock").unlink(missing_ok=True)
                repo.attempt("branch", "--force", "--no-track", run.branch, tip)
        return tip or saved or repo.commit(branch) or run.head

    def take_in(self, commit: str, message: str) -> str:
        """Merge a commit into the branch, and return the new head. Raises `Conflict` or `Refused`."""
        merge_in(self.worktree, commit, message)
        # A submodule left behind would be committed back as it was.
        submodules.update(self.worktree, only_known=self.policy.sandbox)
        return self.save_branch()

    def prover(self, stop: Callable[[], bool] | None = None) -> Prover:
        """With a `stop` of its own, it works beside a session: it neither reports nor holds the clock."""
        return Prover(
            self.repo,
            Suite.of(self.run.packet),
            self.folders.proof_checkout,
            self.folders.logs,
            self.inherited | environment.own_variables(self.run),
            run=self.run.id,
            populate_checkout=lambda checkout: self.populate_checkout(Repo(checkout)),
            confine=self.confined_in(self.folders.proof_checkout),
            progress=(lambda _: None) if stop else self.say,
            stop=stop or self.must_stop,
            waiting=(lambda _: None) if stop else self.clock.set_waiting,
            handover=self.handover,
        )
