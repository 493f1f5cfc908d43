"""Sets up a run's scratch copies, and checks that nothing done in one has reached its worktree."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import snapshot, unfinished
from helm_tools.proof.cells import Handover
from helm_tools.proof.command import CommandResult
from helm_tools.review.scratch import SET_UP_SECONDS, Workshop
from helm_tools.run import environment
from helm_tools.run.work import Work
from helm_tools.shared.text import some
from helm_tools.store import events

BASELINE_SECONDS = 120


class RunWorkshop:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._before: tuple[str, str] | None = None  # the worktree's head, and a commit of its files
        self.workshop = Workshop(
            work.folders.temp,
            environment.own_session_variables(work.run),
            lambda checkout: environment.overlay(work.run, checkout, os.environ),
            self._set_up,
            self._run,
            self._remember,
        )

    def _set_up(self, copy: Repo) -> str:
        work, packet = self._work, self._work.run.packet
        if packet.teardown_command and not work.baseline.wait(BASELINE_SECONDS):
            return "the baseline is still using what set-up makes, such as a database. Leave that alone."
        if not work.baseline.wait(0):  # a script could reach the baseline's checkout before it is sealed
            work.handover = Handover()
        deadline = time.monotonic() + SET_UP_SECONDS

        def run(command: str) -> str:
            ran = work.run_command(
                command, "setup-scratch", deadline - time.monotonic(), work.must_stop, copy
            )
            how = "took too long" if ran.timed_out else f"exited with {ran.exit_code}"
            return "" if ran.ok else f"`{command}` {how}:\n{ran.tail[-2000:]}"

        work.populate_checkout(copy)
        if not packet.setup_command:
            return ""
        work.say(f"setting up a scratch copy: {packet.setup_command}")
        trouble = run(packet.setup_command)
        if trouble and packet.teardown_command and time.monotonic() < deadline:
            run(packet.teardown_command)  # what set-up made for another checkout may be in its way
            return run(packet.setup_command)
        return trouble

    def _run(
        self, copy: Repo, command: str, seconds: float, stop: Callable[[], bool]
    ) -> tuple[CommandResult, Path]:
        ran = self._work.run_command(command, "scratch", seconds, stop, copy)
        return ran, self._work.folders.logs / "scratch.log"

    def _remember(self) -> None:
        worktree = self._work.worktree
        if (worktree.path / ".git").exists():
            self._before = worktree.head(), unfinished(worktree)

    def undo_leaks(self) -> None:
        """The guards do not see inside a script. What is undone is saved, as it may be the person's."""
        work, worktree, before, self._before = self._work, self._work.worktree, self._before, None
        if not before or not (worktree.path / ".git").exists():
            return
        head, files = before
        changed = worktree.changed_files(files, unfinished(worktree))
        if not changed and worktree.head() == head:
            return
        saved = snapshot(work.repo, worktree, work.run.snapshot_ref)
        worktree.git("reset", "--quiet", saved, "--")  # so that git knows the new files, and removes them
        if changed:
            restore = ("restore", f"--source={files}", "--pathspec-from-file=-", "--pathspec-file-nul")
            worktree.git("--literal-pathspecs", *restore, stdin="\0".join(changed))
        worktree.git("reset", "--quiet", head, "--")
        text = (
            f"warning: the worktree changed ({some(changed) or 'its commit'}) while commands ran in a "
            f"scratch copy. Helm undid that, and saved it as {saved:.12} in {work.run.snapshot_ref}"
        )
        events.append(work.run.id, "caution", text)
