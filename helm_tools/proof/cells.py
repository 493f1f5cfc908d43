"""Answers for one cell: from a receipt of the same tree if there is one, or else in the suite queue."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.proof import queue, receipts
from helm_tools.proof.bench import Bench, Job, Surroundings
from helm_tools.proof.model import Cell, Receipt, Stopped, Suite
from helm_tools.proof.passing import cannot_start
from helm_tools.proof.receipts import Tried
from helm_tools.proof.versions import programs
from helm_tools.proof.wording import CELL_NAMES

# A failure may come from the machine, such as a database that was down, so it is not trusted for long.
RED_SECONDS = 3600
_BASELINES = (Cell.BASELINE, Cell.FULL_BASELINE)
_MUST_BE_GREEN = (Cell.MUST_PASS, Cell.QUICK, Cell.RETRY)
_STEERS_A_RUNNER = re.compile(r"PYTHON|PYTEST_|NODE_(?:PATH|OPTIONS|ENV)|GOFLAGS|RUSTFLAGS|VIRTUAL_ENV$")
_INCIDENTAL = re.compile(r"(?:_|PWD|OLDPWD|SHLVL|COLUMNS|LINES)$|HELMCTL_|CLAUDE|ANTHROPIC_|SSH_|TERM|TMUX")


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _variables(environ: Mapping[str, str], wanted: Callable[[str], object]) -> list[tuple[str, str]]:
    return sorted((name, value) for name, value in environ.items() if wanted(name))


class Cells:
    def __init__(
        self,
        repo: Repo,
        suite: Suite,
        bench: Bench,
        around: Surroundings,
        run: str,
        waiting: Callable[[bool], None],
        not_before: float,
    ) -> None:
        self._repo = repo
        self._suite = suite
        self._bench = bench
        self._around = around
        self._run = run
        self._waiting = waiting
        self._not_before = not_before
        self._environment = _hash(_variables(around.environ, lambda name: not _INCIDENTAL.match(name)))
        self._own: set[str] = set()  # the receipts that this object has handed out

    def get(self, job: Job) -> Tried:
        if self._around.stop():
            raise Stopped
        if known := self._reuse(job):
            return known
        with queue.turn(self._repo, self._around.environ, self._around.stop, self._waiting) as variables:
            if known := self._reuse(job):  # whoever was ahead may have run the same tree
                return known
            self._around.progress(f"running the suite: {CELL_NAMES[job.cell]}")
            return self._save(self._bench.run(job, variables), job)

    def earlier_failures(self, job: Job) -> list[Tried]:
        """Each time that this very tree had to pass, under the same variables, and did not."""
        red = [
            receipt
            for receipt, environment in receipts.with_key(self._key(job))
            if receipt.cell in _MUST_BE_GREEN and not receipt.green
            if environment == self._environment and receipt.at >= self._not_before
        ]
        return [tried for receipt in red if (tried := self._load(receipt))]

    def _key(self, job: Job) -> str:
        environ, suite = self._around.environ, self._suite
        return _hash(
            self._repo.common_dir,
            self._repo.tree(job.shown),
            (job.command, suite.setup_command, suite.junit_xml, job.cell is Cell.RETRY),
            programs(job.command, environ),
            _variables(environ, _STEERS_A_RUNNER.match),
        )

    def _save(self, tried: Tried, job: Job) -> Tried:
        self._own.add(tried.receipt.id)
        # A baseline that was borrowed from other variables must not pass for a cell run under these.
        borrowed = tried.receipt.reused and job.cell in _BASELINES
        return receipts.save(tried, self._run, self._key(job), "" if borrowed else self._environment)

    def _reuse(self, job: Job) -> Tried | None:
        usable = [
            r for r, environment in receipts.with_key(self._key(job)) if self._serves(r, environment, job)
        ]
        for receipt in sorted(usable, key=lambda receipt: not self._is_for(receipt, job)):
            tried = self._load(receipt)
            if tried and (receipt.id in self._own or not cannot_start(tried)):
                return tried if self._is_for(receipt, job) else self._copy(tried, job)
        return None

    def _serves(self, receipt: Receipt, environment: str, job: Job) -> bool:
        if receipt.timed_out and receipt.seconds < job.timeout:
            return False
        if receipt.id in self._own:
            return True
        # Runs differ in ports and database names, and still share a baseline.
        if receipt.at < self._not_before or (environment != self._environment and job.cell not in _BASELINES):
            return False
        return receipt.green or (job.cell not in _MUST_BE_GREEN and time.time() - receipt.at < RED_SECONDS)

    def _is_for(self, receipt: Receipt, job: Job) -> bool:
        here = Path(receipt.log).parent == self._around.logs
        return here and (receipt.cell, receipt.commit) == (job.cell, job.commit)

    def _load(self, receipt: Receipt) -> Tried | None:
        results = None if receipts.log_problem(receipt) else receipts.results_of(receipt)
        return Tried(receipt, results) if results else None

    def _copy(self, tried: Tried, job: Job) -> Tried:
        """A run keeps its own copy, which resolves after the other run's files are cleaned away."""
        name = os.urandom(6).hex()
        log = self._around.logs / f"{job.cell}-{name}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tried.receipt.log, log)
        receipt = replace(tried.receipt, id=name, cell=job.cell, commit=job.commit, log=str(log), reused=True)
        return self._save(Tried(receipt, tried.results), job)
