"""The project's linters, type checkers and format checks, as a part of the proof."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from helm_tools.languages.common.syntax import shell_commands, shell_words
from helm_tools.proof import log
from helm_tools.proof.cells import Cells, Job
from helm_tools.proof.model import Cell, Lint, Receipt, Suite
from helm_tools.proof.passing import cannot_start, why_not_passed
from helm_tools.proof.receipts import SuiteResult
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop

INSTALL_IT = "install it, or have the set-up command do so; if the lint command is wrong, give another"
_FINDS_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
_CONDITIONAL = re.compile(r"\|\||\bPATH=|\b(?:if|case|function)\b|\(\)")


@dataclass(frozen=True)
class Linted:
    results: tuple[Lint, ...] = ()
    receipts: tuple[Receipt, ...] = ()
    reason: str = ""  # why the proof fails


def run_linters(cells: Cells, suite: Suite, base: str, head: str) -> Linted:
    """Every command runs, so that an agent hears all at once. Only one that fails is run on the target."""

    def run(cell: Cell, command: str, commit: str) -> SuiteResult:
        return cells.get(Job(cell, command, commit, commit, suite.timeout_seconds))

    now: dict[str, SuiteResult] = {}
    for command in dict.fromkeys(each for each in suite.lint_commands if each != "none"):
        now[command] = result = run(Cell.LINT, command, head)
        if result.receipt.setup_failed:
            return Linted((), (result.receipt,), why_not_passed(result, None, ()))
    before = {command: run(Cell.LINT_BASELINE, command, base) for command in now if not now[command].green}
    results = tuple(_judge(now[command], before.get(command)) for command in now)
    reasons = [f"`{' '.join(each.command.split())}` {each.outcome}" for each in results if each.blocks]
    receipts = tuple(result.receipt for result in (*before.values(), *now.values()))
    return Linted(results, receipts, f"lint: {'; '.join(reasons)}" if reasons else "")


def _judge(now: SuiteResult, before: SuiteResult | None) -> Lint:
    """A linter that cannot start has checked nothing, so it neither passes nor excuses a failure."""
    receipt = now.receipt
    if before and cannot_start(now) and cannot_start(before) and not before.receipt.setup_failed:
        said = " ".join(log.tail(Path(receipt.log), 400).splitlines()[-3:])
        message = f"the lint command `{receipt.command}` cannot start, with or without the change: {said}"
        raise HelmError(message, INSTALL_IT, code=Stop.SUITE_CANNOT_START)
    failed_before = before is not None and not (before.green or cannot_start(before) or cannot_start(now))
    return Lint(receipt.command, now.green, failed_before, receipt.outcome, receipt.id)


def installation_check(command: str) -> tuple[str, str] | None:
    """The tool that a lint command starts with, and a shell line that succeeds if it is installed."""
    steps = []
    for words in map(shell_words, () if _CONDITIONAL.search(command) else shell_commands(command)):
        program = words[0]
        is_own_script = "/" in program and not re.search(r"^/|/\.?bin/", program)  # the task may add it
        if is_own_script or re.search(r"[$~*]", " ".join(words[: 3 if words[1:2] == ["-m"] else 2])):
            return None
        if program == "cd":
            steps.append(f"{shlex.join(words)} || exit 0")
        elif re.search(r"python[\d.]*$", program) and words[1:2] == ["-m"] and words[2:]:
            return words[2], "; ".join([*steps, shlex.join([program, "-c", _FINDS_MODULE, words[2]])])
        else:
            return program, "; ".join([*steps, shlex.join(["command", "-v", program])])
    return None
