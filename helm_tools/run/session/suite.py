"""An agent's runs of the whole suite. Of a committed tree it is Helm's own, so the proof need not repeat it.

The hook only starts a thread of the supervisor, which runs the proof's cell in the proof's checkout. The
agent's command is replaced by one that waits for the answer. Nothing goes the other way, and the thread
never works while anything else of the agent's does.
"""

import contextlib
import shlex
import threading
from pathlib import Path

from helm_tools.guards.guard import after_test_command, is_whole_suite
from helm_tools.harness.model import Allow, ToolCall
from helm_tools.proof import log
from helm_tools.proof.model import Stopped, Suite
from helm_tools.proof.queue import Answer
from helm_tools.proof.receipts import SuiteResult
from helm_tools.run import change
from helm_tools.run.work import Work
from helm_tools.shared import process, runtime
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import WRITING_STAGES, Stage
from helm_tools.shared.text import some

PASSED_BYTES, FAILED_BYTES = 1000, 8000  # of the output's end
UNFINISHED = (
    "Helm: the suite had not finished in Helm's checkout when this call ran out of time. Look for a test "
    "that hangs. From now on the test command runs in your worktree."
)


class SuiteCalls:
    """It hears every call that one stage is allowed."""

    def __init__(self, work: Work) -> None:
        self._work, self._packet = work, work.run.packet
        self._answer_file = work.folders.suite_output / "answer.json"
        self._call = ""  # the one that waits for the thread
        self._thread: threading.Thread | None = None
        self._ended = threading.Event()
        decides = not self._packet.untested and Suite.of(self._packet).deciding_command
        self._serves = work.run.stage in WRITING_STAGES and decides == self._packet.test_command

    def before_call(self, call: ToolCall, *, is_alone: bool) -> Allow:
        self.end()
        if call.tool != "Bash":
            return Allow()
        packet, worktree = self._packet, self._work.worktree.path
        rest = after_test_command(call.command, packet.test_command, worktree / call.cwd, worktree)
        if self._serves and is_alone and rest is not None and (head := self._commit_to_test()):
            self._start(call, head)
            return Allow(_helmctl_suite(packet.test_command, "--answer", str(self._answer_file)) + rest)
        if packet.teardown_command or packet.env:  # it may undo what set-up made elsewhere, such as a schema
            self._work.handover.runner = None
        is_suite = is_whole_suite(call.command, packet.test_command)
        return Allow(_helmctl_suite(call.command)) if is_suite else Allow()

    def after_call(self, call: ToolCall) -> str:
        """What the agent should know."""
        if not self._thread or call.id != self._call:
            return ""
        self._serves = self._answer_file.exists()
        self.end()
        return "" if self._serves else UNFINISHED

    def end(self) -> None:
        """A run that is cut short leaves no receipt. A command that waits for it runs the suite itself."""
        if self._thread:
            self._ended.set()
            self._thread.join()
            self._thread = None

    def _commit_to_test(self) -> str | None:
        """None unless the stage could end on it. A server that the agent left could answer for the code."""
        work = self._work
        with contextlib.suppress(HelmError):  # the checks after the stage report a broken worktree
            if not change.problems(work.run, work.worktree, Stage.TESTING):
                head = work.save_branch()
                return None if process.has_strays("HELMCTL_RUN_DIR", str(work.folders.root)) else head
        return None

    def _start(self, call: ToolCall, head: str) -> None:
        work = self._work
        self._answer_file.unlink(missing_ok=True)
        self._ended.clear()
        prover = work.prover(stop=lambda: self._ended.is_set() or work.stopping.is_set())

        def run() -> None:
            answer = Answer()
            try:
                with contextlib.suppress(Stopped, HelmError, OSError):  # the proof reports the same trouble
                    work.baseline.wait()
                    answer = self._answer(prover.run_suite(work.run.base, head))
            finally:
                answer.write(self._answer_file)

        work.say(f"running the suite for {work.run.stage}, on a clean checkout of {head:.7}")
        self._call, self._thread = call.id, threading.Thread(target=run, daemon=True)
        self._thread.start()

    def _answer(self, result: SuiteResult) -> Answer:
        """Its paths lead into the worktree, where the agent can act on them. Helm's line outlasts `tail`."""
        work, receipt = self._work, result.receipt
        whole = work.folders.suite_output / "output.log"
        theirs, ours = (f"{path.resolve()}/" for path in (work.folders.proof_checkout, work.worktree.path))
        with whole.open("w", encoding="utf-8") as file:
            file.writelines(block.replace(theirs, ours) for block in log.blocks(Path(receipt.log)))
        lines = [log.tail(whole, PASSED_BYTES if receipt.green else FAILED_BYTES), ""]
        if result.failing:
            lines.append(f"Failing: {some(result.failing, 20)}")
        if rewritten := [path for path in receipt.changes_after if path not in receipt.changes_before]:
            lines.append(f"The suite changed tracked files there, and not here: {some(rewritten)}")
        old = work.run.baseline and work.run.baseline.receipt
        before = f" (before the change: {old.outcome})" if old and old.command == receipt.command else ""
        lines.append(
            f"Helm ran this on a clean checkout of {receipt.commit:.7}: {receipt.outcome}{before}. "
            f"All the output is in {whole}. With an option added, the command runs in your worktree."
        )
        return Answer("\n".join(lines), 0 if receipt.green else receipt.exit_code or 1)


def _helmctl_suite(command: str, *options: str) -> str:
    return shlex.join([str(runtime.helmctl_program()), "suite", *options, "--", command])
