"""Proves a commit: lint, the baseline, the cell that must pass, and then the rest of the square."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from helm_tools.git.repo import Repo
from helm_tools.languages import LANGUAGES, language_of
from helm_tools.languages.common.results import combined
from helm_tools.proof import flags, log, passing
from helm_tools.proof.cells import CellRunner, Cells, Context, Handover, Job
from helm_tools.proof.change import Change
from helm_tools.proof.command import never, nothing, unconfined
from helm_tools.proof.functions import changed_functions, unread_sources
from helm_tools.proof.lint import run_linters
from helm_tools.proof.model import Baseline, Cell, Evidence, Flag, FlagCode, ProbeResult, Proof, Suite
from helm_tools.proof.probes import Trials, probe
from helm_tools.proof.receipts import SuiteResult
from helm_tools.proof.square import Square
from helm_tools.proof.unrun import UnrunTests
from helm_tools.sandbox import Confine
from helm_tools.shared.environment import for_project_command, without
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import count, readable, some

MOST_NAMES = 100
_UNSET = ("OLDPWD", *(name for language in LANGUAGES for name in language.unset_variables))


@dataclass(frozen=True)
class _Attempt:
    """A cell that must pass, with its second try if it needed one."""

    tries: tuple[SuiteResult, ...]
    reason: str
    tolerated: tuple[str, ...]
    flags: tuple[Flag, ...]

    @property
    def last(self) -> SuiteResult:
        return self.tries[-1]


class Prover:
    """Safe to share between threads, and to make again after a kill.

    `populate_checkout` is called before each cell, once the checkout is wiped. Its dependency folders may
    still be there. `fresh` ignores the receipts of earlier provers. With a `handover`, a prover may go on in
    the checkout that `baseline` or `run_suite` has set up.
    """

    def __init__(
        self,
        repo: Repo,
        suite: Suite,
        checkout: Path,
        logs: Path,
        environ: Mapping[str, str],
        run: str = "",
        populate_checkout: Callable[[Path], None] = nothing,
        confine: Confine = unconfined,
        progress: Callable[[str], None] = nothing,
        stop: Callable[[], bool] = never,
        waiting: Callable[[bool], None] = nothing,
        fresh: bool = False,
        handover: Handover | None = None,
    ) -> None:
        self._repo, self._suite, self._logs = repo, suite, logs.resolve()
        environ, not_before = without(for_project_command(environ), _UNSET), time.time() if fresh else 0
        context = Context(
            repo,
            suite,
            run,
            not_before,
            environ,
            self._logs,
            populate_checkout,
            confine,
            progress,
            stop,
            waiting,
        )
        self._runner = CellRunner(context, checkout.resolve())
        self._handover = handover or Handover()
        self._cells = Cells(context, self._runner, self._handover.passed)
        self._progress = progress
        self._busy = threading.RLock()

    def baseline(self, base: str) -> Baseline:
        with self._busy:
            result = self._baseline(self._commit(base))
            self._runner.hand_over(self._handover)
        output = log.tail(Path(result.receipt.log))
        return Baseline(tuple(result.failing), passing.cannot_start(result), output, result.receipt)

    def run_suite(self, base: str, head: str) -> SuiteResult:
        """Only the cell that must pass, for an agent that asks. If it passes, the proof will reuse it."""
        with self._busy:
            base, head = self._commit(base), self._commit(head)
            self._runner.take_over(self._handover, base, head)
            result = self._cells.get(self._job(Cell.MUST_PASS, self._suite.deciding_command, head))
            if not passing.why_not_passed(result, None, self._suite.tolerated_failures):
                self._handover.passed.add(result.receipt.id)
            self._runner.hand_over(self._handover)
        return result

    def prove(self, base: str, head: str) -> Proof:
        with self._busy:
            base, head = self._commit(base), self._commit(head)
            self._runner.take_over(self._handover, base, head)
            return self._after_lint(base, head, self._square)

    def prove_merged(self, commit: str) -> Proof:
        """Only lint and the cell that must pass, for a proved change merged with a target that has moved."""
        with self._busy:
            commit = self._commit(commit)
            return self._after_lint(self._repo.commit(f"{commit}^") or commit, commit, self._one_cell)

    def close(self) -> None:
        with self._busy:
            self._runner.checkout.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _commit(self, ref: str) -> str:
        if commit := self._repo.commit(ref):
            return commit
        raise BadInput(f"{self._repo.path} has no commit {ref!r}", "fetch it, or name another")

    def _after_lint(self, base: str, head: str, test: Callable[[str, str], Proof]) -> Proof:
        linted = run_linters(self._cells, self._suite, base, head)
        if linted.reason or self._suite.untested:
            proof = Proof(head, base, not linted.reason, reason=linted.reason, untested=self._suite.untested)
        else:
            proof = test(base, head)
        return replace(proof, lint=linted.results, receipts=(*linted.receipts, *proof.receipts))

    def _square(self, base: str, head: str) -> Proof:
        baseline = self._baseline(base)
        attempts = self._must_pass(head, baseline)
        proof = self._summary(base, head, attempts, [baseline])
        reported = combined([baseline.results, attempts[0].last.results])
        change = Change(self._repo, self._suite, base, head, reported)
        proof = replace(proof, test_files=tuple(map(readable, [*change.test_files, *change.manifests])))
        if not proof.passed:
            # Tests of new code fail if they are given another checkout's old code.
            causes = {} if attempts[-1].last.receipt.setup_failed else self._loaded_elsewhere(change)
            return replace(proof, notes=(*proof.notes, *_publishable(list(causes.values())[:1])))
        # Each step adds its own flags, receipts and notes to a proof that has passed.
        proof = self._with_side_cells(proof, change, baseline, attempts[0].last)
        proof = self._with_unrun_tests(proof, change, attempts[-1].last)
        proof = self._with_probes(proof, change, attempts[0].last, attempts[-1].last)
        return replace(proof, flags=flags.summarised(proof.flags, self._logs / f"flags-{head:.7}.txt"))

    def _one_cell(self, base: str, head: str) -> Proof:
        attempt = self._attempt(self._job(Cell.MUST_PASS, self._suite.deciding_command, head), None)
        return self._summary(base, head, [attempt], [])

    def _job(self, cell: Cell, command: str, commit: str) -> Job:
        return Job(cell, command, commit, commit, self._suite.timeout_seconds)

    def _baseline(self, base: str) -> SuiteResult:
        return self._cells.get(self._job(Cell.BASELINE, self._suite.side_command, base))

    def _must_pass(self, head: str, baseline: SuiteResult) -> list[_Attempt]:
        """The first attempt is by the command that the other cells run."""
        deciding = self._job(Cell.MUST_PASS, self._suite.deciding_command, head)
        if deciding.command == self._suite.side_command:
            return [self._attempt(deciding, baseline)]
        quick = self._attempt(self._job(Cell.QUICK, self._suite.side_command, head), baseline)
        if quick.reason:
            return [quick]
        if not passing.tolerated(self._cells.get(deciding), None, self._suite.tolerated_failures):
            return [quick, self._attempt(deciding, None)]
        baseline = self._cells.get(self._job(Cell.FULL_BASELINE, deciding.command, baseline.receipt.commit))
        full = self._attempt(deciding, baseline)
        return [quick, replace(full, tries=(baseline, *full.tries))]

    def _attempt(self, job: Job, baseline: SuiteResult | None) -> _Attempt:
        names = self._suite.tolerated_failures
        tries = [self._cells.get(job)]
        if passing.why_not_passed(tries[0], baseline, names) and passing.could_be_flaky(tries[0]):
            tries.append(self._cells.get(replace(job, cell=Cell.RETRY)))
        last = tries[-1]
        reason = passing.why_not_passed(last, baseline, names)
        failures = [
            result
            for result in self._cells.earlier_failures(job)
            if passing.could_be_flaky(result) and passing.why_not_passed(result, baseline, names)
        ]
        flaky = [] if reason else flags.flaky(self._repo, last, failures)
        return _Attempt(tuple(tries), reason, tuple(passing.tolerated(last, baseline, names)), tuple(flaky))

    def _summary(self, base: str, head: str, attempts: list[_Attempt], before: list[SuiteResult]) -> Proof:
        final = attempts[-1]
        tries = [*before, *(result for attempt in attempts for result in attempt.tries)]
        return Proof(
            commit=head,
            base=base,
            passed=not final.reason,
            flags=tuple({flag.id: flag for attempt in attempts for flag in attempt.flags}.values()),
            receipts=tuple(result.receipt for result in tries),
            reason=final.reason,
            failing=tuple(test for test in final.last.failing if test not in final.tolerated)[:MOST_NAMES],
            tolerated=final.tolerated[:MOST_NAMES],
            notes=_publishable(_notes_on_suite(self._suite, final.last)),
        )

    def _loaded_elsewhere(self, change: Change) -> dict[str, str]:
        causes: dict[str, str] = {}
        if change.sources and not self._runner.checkout.path.is_dir():  # every cell came from a receipt
            self._runner.checkout.show(change.head, keep_dependencies=False)
        for language in LANGUAGES:
            paths = [path for path in change.sources if language_of(path) is language]
            causes |= language.loaded_elsewhere(paths, self._suite.side_command, self._runner.toolbox)
        return causes

    def _with_side_cells(
        self, proof: Proof, change: Change, baseline: SuiteResult, green: SuiteResult
    ) -> Proof:
        found = Square(self._cells, change, baseline, green).fill()
        unexercised = (
            flags.change_not_exercised(change, self._loaded_elsewhere(change)) if found.blind else []
        )
        return replace(
            proof,
            evidence=found.evidence.kind,
            red_to_green=found.evidence.tests[:MOST_NAMES],
            flags=(*found.flags, *unexercised, *proof.flags),
            receipts=(*proof.receipts, *found.receipts),
            notes=(*proof.notes, *_publishable(found.notes)),
        )

    def _with_unrun_tests(self, proof: Proof, change: Change, green: SuiteResult) -> Proof:
        codes = {flag.code for flag in proof.flags}
        told = (FlagCode.TESTS_LOST, FlagCode.NEW_SKIPS)
        search = UnrunTests(self._cells, change, green)
        unrun = search.find(
            reacted=proof.evidence is not Evidence.NONE or FlagCode.OLD_TESTS_FAIL in codes,
            flagged={flag.id.partition(":")[2] for flag in proof.flags if flag.code in told},
        )
        receipts = (*proof.receipts, *search.receipts)
        return replace(proof, flags=(*proof.flags, *flags.tests_not_run(unrun)), receipts=receipts)

    def _with_probes(self, proof: Proof, change: Change, side: SuiteResult, whole: SuiteResult) -> Proof:
        if not self._suite.probes:
            return proof
        if unread := unread_sources(change):
            note = f"The change is too large for probes to read it all. They left out {some(unread)}."
            proof = replace(proof, notes=(*proof.notes, *_publishable([note])))
        if not (functions := changed_functions(change)):
            return proof
        # The square may have found that the suite runs none of the changed files, and flagged each.
        told = {flag.id for flag in proof.flags if flag.code is FlagCode.CHANGE_NOT_EXERCISED}
        self._progress(f"probing {count(len(functions), 'changed function')}")
        trials = Trials(self._cells, change, side, whole, can_select=bool(proof.receipt(Cell.ALONE)))
        try:
            probed, survivors = probe(trials, functions, blind=bool(told) and side is whole)
        finally:
            self._runner.restore(change.head)
        unreached = any(each.result is ProbeResult.UNREACHED for each in probed)
        causes = self._loaded_elsewhere(change) if unreached and not told else {}
        command = flags.SUITE if self._suite.deciding_command == self._suite.command else "the quick command"
        found = [flag for flag in flags.unchecked_functions(probed, command, causes) if flag.id not in told]
        return replace(
            proof, functions=tuple(probed), survivors=tuple(survivors), flags=(*proof.flags, *found)
        )


def _publishable(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(redact(readable(text)) for text in texts)


def _notes_on_suite(suite: Suite, result: SuiteResult) -> list[str]:
    receipt, results = result.receipt, result.results
    notes = []
    if suite.full_suite == "checks" and suite.quick_command:
        notes.append(
            f"Only `{suite.quick_command}` ran here. `{suite.command}` is left to the forge's checks."
        )
    elif suite.quick_command:
        notes.append(
            f"The four cells ran `{suite.quick_command}`. The full suite, `{suite.command}`, is run on the "
            "new code only, so tests outside the quick command were not compared with their old form."
        )
    if receipt.timed_out or passing.cannot_start(result):
        return notes
    if suite.junit_xml and not results.runner:
        notes.append(f"The command wrote no JUnit report at {suite.junit_xml}.")
    if not results.runner:
        notes.append(
            "Helm could not read per-test results, so it went by exit codes: it cannot see a test that was "
            "skipped or deselected, or name one that failed. A JUnit report (junit_xml) would show them."
        )
    elif not results.named:
        notes.append(
            f"{results.runner} did not name every test, so tests were compared by number and source."
        )
    elif not results.ran:
        notes.append("Not one test ran.")
    if receipt.leftovers:
        notes.append(f"The suite left {count(receipt.leftovers, 'process')} running, which Helm ended.")
    if rewritten := [path for path in receipt.changes_after if path not in receipt.changes_before]:
        notes.append(f"The suite changed tracked files as it ran: {some(rewritten)}.")
    if result.failing and "&&" in re.sub(r"^cd [^&;|]+&&", "", receipt.command):
        notes.append("A failure, even a tolerated one, keeps the command's parts after && from running.")
    return notes
