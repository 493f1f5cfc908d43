"""Proves a commit: the baseline, the cell that must pass, and then the rest of the square."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from helm_tools.git.repo import Repo
from helm_tools.proof import flags, log, notes, passing
from helm_tools.proof.bench import Bench, Job, Surroundings
from helm_tools.proof.cells import Cells
from helm_tools.proof.change import Change
from helm_tools.proof.command import never, nothing, unconfined
from helm_tools.proof.elsewhere import imported_from_elsewhere
from helm_tools.proof.model import Baseline, Cell, Flag, Proof, Suite
from helm_tools.proof.receipts import Tried
from helm_tools.proof.square import Square
from helm_tools.sandbox import Confine
from helm_tools.shared.environment import for_project_command, without
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable

MOST_NAMES = 100
# These would let one cell's bytecode, or the caller's own pytest, reach into another cell.
_LEAKS = ("PYTHONPYCACHEPREFIX", "PYTEST_CURRENT_TEST", "NODE_TEST_CONTEXT", "OLDPWD")


@dataclass(frozen=True)
class _Attempt:
    """A cell that must pass, with its second try if it needed one."""

    tries: tuple[Tried, ...]
    reason: str
    tolerated: tuple[str, ...]
    flags: tuple[Flag, ...]

    @property
    def last(self) -> Tried:
        return self.tries[-1]


class Prover:
    """Safe to share between threads, and to make again after a kill.

    `furnish` is called before each cell, once the checkout is wiped. Its dependency folders may still be
    there. `fresh` ignores the receipts of earlier provers.
    """

    def __init__(
        self,
        repo: Repo,
        suite: Suite,
        checkout: Path,
        logs: Path,
        environ: Mapping[str, str],
        run: str = "",
        furnish: Callable[[Path], None] = nothing,
        confine: Confine = unconfined,
        progress: Callable[[str], None] = nothing,
        stop: Callable[[], bool] = never,
        waiting: Callable[[bool], None] = nothing,
        fresh: bool = False,
    ) -> None:
        environ = without(for_project_command(environ), _LEAKS)
        around = Surroundings(environ, logs.resolve(), furnish, confine, progress, stop)
        self._repo, self._suite = repo, suite
        self._bench = Bench(repo, suite, checkout.resolve(), around)
        self._cells = Cells(repo, suite, self._bench, around, run, waiting, time.time() if fresh else 0)
        self._busy = threading.RLock()

    def baseline(self, base: str) -> Baseline:
        with self._busy:
            tried = self._baseline(self._commit(base))
        output = log.tail(Path(tried.receipt.log))
        return Baseline(tuple(tried.failing), passing.cannot_start(tried), output, tried.receipt)

    def prove(self, base: str, head: str) -> Proof:
        with self._busy:
            base, head = self._commit(base), self._commit(head)
            baseline = self._baseline(base)
            attempts = self._must_pass(head, baseline)
            proof = self._summary(base, head, attempts, [baseline])
            cases = [*baseline.results.cases, *attempts[0].last.results.cases]
            change = Change(self._repo, self._suite, base, head, cases)
            proof = replace(proof, test_files=tuple(map(readable, [*change.test_files, *change.manifests])))
            if proof.passed:
                return self._complete(proof, change, baseline, attempts[0].last)
            return self._explain(proof, change, attempts[-1].last)

    def prove_merged(self, commit: str) -> Proof:
        """Only the cell that must pass, for a proved change merged with a target that has moved."""
        with self._busy:
            commit = self._commit(commit)
            attempt = self._attempt(self._job(Cell.MUST_PASS, self._suite.deciding_command, commit), None)
            return self._summary(self._repo.commit(f"{commit}^") or commit, commit, [attempt], [])

    def close(self) -> None:
        with self._busy:
            self._bench.checkout.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _commit(self, ref: str) -> str:
        if commit := self._repo.commit(ref):
            return commit
        raise BadInput(f"{self._repo.path} has no commit {ref!r}", "fetch it, or name another")

    def _job(self, cell: Cell, command: str, commit: str) -> Job:
        return Job(cell, command, commit, commit, self._suite.timeout_seconds)

    def _baseline(self, base: str) -> Tried:
        return self._cells.get(self._job(Cell.BASELINE, self._suite.side_command, base))

    def _must_pass(self, head: str, baseline: Tried) -> list[_Attempt]:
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

    def _attempt(self, job: Job, baseline: Tried | None) -> _Attempt:
        names = self._suite.tolerated_failures
        tries = [self._cells.get(job)]
        if passing.why_not_passed(tries[0], baseline, names) and passing.could_be_flaky(tries[0]):
            tries.append(self._cells.get(replace(job, cell=Cell.RETRY)))
        last = tries[-1]
        reason = passing.why_not_passed(last, baseline, names)
        failures = [
            tried
            for tried in self._cells.earlier_failures(job)
            if passing.could_be_flaky(tried) and passing.why_not_passed(tried, baseline, names)
        ]
        flaky = [] if reason else flags.flaky(self._repo, last, failures)
        return _Attempt(tuple(tries), reason, tuple(passing.tolerated(last, baseline, names)), tuple(flaky))

    def _summary(self, base: str, head: str, attempts: list[_Attempt], before: list[Tried]) -> Proof:
        final = attempts[-1]
        tries = [*before, *(tried for attempt in attempts for tried in attempt.tries)]
        return Proof(
            commit=head,
            base=base,
            passed=not final.reason,
            flags=tuple({flag.id: flag for attempt in attempts for flag in attempt.flags}.values()),
            receipts=tuple(tried.receipt for tried in tries),
            reason=final.reason,
            failing=tuple(test for test in final.last.failing if test not in final.tolerated)[:MOST_NAMES],
            tolerated=final.tolerated[:MOST_NAMES],
            notes=_publishable(notes.about_the_run(self._suite, final.last)),
        )

    def _explain(self, proof: Proof, change: Change, failed: Tried) -> Proof:
        """Tests of new code fail if they are given another checkout's old code."""
        if failed.receipt.setup_failed or not change.sources:
            return proof
        causes = self._causes(change)
        root_comes_first = " -m " in self._suite.side_command
        shadowed = [text for path, text in causes.items() if not root_comes_first or path.startswith("src/")]
        return replace(proof, notes=(*proof.notes, *_publishable(shadowed[:1])))

    def _causes(self, change: Change) -> dict[str, str]:
        path = self._bench.checkout.path
        if not path.is_dir():  # every cell came from a receipt
            self._bench.checkout.show(change.head, keep_dependencies=False)
        return imported_from_elsewhere(change.sources, self._bench.toolbox, self._suite.side_command, path)

    def _complete(self, proof: Proof, change: Change, baseline: Tried, green: Tried) -> Proof:
        found = Square(self._cells, change, baseline, green).fill()
        unexercised = flags.change_not_exercised(change, self._causes(change)) if found.blind else []
        return replace(
            proof,
            evidence=found.shown.evidence,
            red_to_green=found.shown.tests[:MOST_NAMES],
            flags=(*found.flags, *unexercised, *proof.flags),
            receipts=(*proof.receipts, *found.receipts),
            notes=(*proof.notes, *_publishable(found.notes)),
        )


def _publishable(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(redact(readable(text)) for text in texts)
