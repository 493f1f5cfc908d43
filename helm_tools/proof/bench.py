"""Runs one command on one tree in the proof's checkout, set up as that tree needs."""

import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.proof import log as logs
from helm_tools.proof.checkout import Checkout
from helm_tools.proof.command import Ran, nothing, run_project_command
from helm_tools.proof.files import is_dependency_file
from helm_tools.proof.model import Cell, Receipt, Suite
from helm_tools.proof.receipts import Tried
from helm_tools.proof.results import Results
from helm_tools.proof.runners.asking import Reports, verbose_command
from helm_tools.proof.runners.read import read_results
from helm_tools.proof.runners.sources import Sources
from helm_tools.proof.versions import Toolbox
from helm_tools.sandbox import Confine
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable

SHORTEST_SETUP_SECONDS = 1800
MOST_CHANGES = 20
# `pip install .` copies the project in among its dependencies, where it would go stale.
_INSTALLS_A_COPY = re.compile(
    r"\binstall\b[^;&|]*(?<! -e)(?<!--editable) ['\"]?\.(?:[/\[\s'\"]|$)|--no-editable"
)


@dataclass(frozen=True)
class Job:
    """`shown` is checked out. For a mixed tree it is a commit that Helm made, and `commit` is the code's."""

    cell: Cell
    command: str
    commit: str
    shown: str
    timeout: float


@dataclass(frozen=True)
class Surroundings:
    environ: Mapping[str, str]
    logs: Path
    furnish: Callable[[Path], None]
    confine: Confine
    progress: Callable[[str], None]
    stop: Callable[[], bool]


class Bench:
    def __init__(self, repo: Repo, suite: Suite, checkout: Path, around: Surroundings) -> None:
        self._repo = repo
        self._suite = suite
        self._around = around
        self.checkout = Checkout(repo, checkout)
        self.toolbox = Toolbox(checkout, around.environ, around.confine)
        self._installed: list[str] | None = None  # the dependency files that set-up last saw
        self._setup_builds = False

    def run(self, job: Job, variables: Mapping[str, str]) -> Tried:
        name = os.urandom(6).hex()
        log = self._around.logs / f"{job.cell}-{name}.log"
        environ = {**self._around.environ, **variables}
        started = time.time()
        failure = self._prepare(job.shown, environ, log)
        before = self.checkout.changes()
        ran, results = (failure, Results()) if failure else self._test(job, environ, log)
        receipt = Receipt(
            id=name,
            cell=job.cell,
            command=redact(readable(job.command)),
            commit=job.commit,
            tree=self._repo.tree(job.shown),
            exit_code=ran.exit_code,
            seconds=ran.seconds,
            at=started,
            log=str(log),
            log_sha256=logs.digest(log),
            runner=results.runner,
            passed=results.passed,
            failed=results.failed,
            skipped=results.skipped,
            timed_out=ran.timed_out,
            setup_failed=failure is not None,
            leftovers=ran.leftovers,
            changes_before=before[:MOST_CHANGES],
            changes_after=self.checkout.changes()[:MOST_CHANGES],
            untracked_after=self.checkout.untracked()[:MOST_CHANGES],
            versions=self.toolbox.versions(job.command, results.runner),
        )
        return Tried(receipt, results)

    def _prepare(self, commit: str, environ: Mapping[str, str], log: Path) -> Ran | None:
        """Check the commit out and set it up. Returns the set-up command's failure, if it failed."""
        needed = self._dependency_files(commit)
        previous, self._installed = self._installed, None  # until set-up is known to have finished
        installed = self.checkout.show(commit, keep_dependencies=needed == previous)
        self._around.furnish(self.checkout.path)
        if (command := self._suite.setup_command) and (self._setup_builds or not installed):
            ran = self._set_up(command, environ, log)
            if not ran.ok:  # perhaps only because it cannot be done twice in one place
                return self._prepare(commit, environ, log) if installed else ran
            log.replace(log.with_suffix(".setup.log"))
        self._installed = needed
        return None

    def _set_up(self, command: str, environ: Mapping[str, str], log: Path) -> Ran:
        self._around.progress(f"setting up: {redact(command)}")
        furnished = self.checkout.products()
        timeout = max(self._suite.timeout_seconds, SHORTEST_SETUP_SECONDS)
        ran = self._execute(command, environ, timeout, log)
        if not (ran.ok or ran.timed_out) and (teardown := self._suite.teardown_command):
            # What set-up made for another checkout, such as a database, may be in its way.
            self._execute(teardown, environ, timeout, log)
            ran = self._execute(command, environ, timeout, log)
        built = [name for name in self.checkout.products() - furnished if not is_dependency_file(name)]
        # What set-up builds from the source is wiped with each cell, so it has to run for each.
        self._setup_builds = bool(built or _INSTALLS_A_COPY.search(command))
        self.toolbox.forget()
        return ran

    def _dependency_files(self, commit: str) -> list[str]:
        command = self._suite.setup_command
        if not command:
            return []
        named = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", command)}
        if "make" in named:
            named.add("Makefile")
        entries = self._repo.names("ls-tree", "-r", "-z", "--full-tree", commit)
        return [e for e in entries if (path := e.partition("\t")[2]) in named or is_dependency_file(path)]

    def _test(self, job: Job, environ: Mapping[str, str], log: Path) -> tuple[Ran, Results]:
        path = self.checkout.path
        reports = Reports(path, job.command, self._suite.junit_xml)
        command = verbose_command(job.command, path)
        asking = {**environ, **reports.variables(environ)}
        ran = self._execute(command, asking, job.timeout, log, reports.collect)
        if re.search(r"(?:unrecognized arguments|not found):.*--junitxml=.*\.helm-reports", ran.tail):
            ran = self._execute(command, environ, job.timeout, log)  # the project turns that plugin off
        sources = Sources(map(readable, self._repo.files(job.shown)))
        named = reports.named()
        covered = bool(named and self._suite.junit_xml)
        found = named if covered else [*named, *reports.asked_for()]
        results = read_results(log, found, sources, path, reports_only=covered)
        reports.remove()
        return ran, replace(results, partial=results.partial or ran.timed_out or (ran.cut and not found))

    def _execute(
        self,
        command: str,
        environ: Mapping[str, str],
        timeout: float,
        log: Path,
        tick: Callable[[], None] = nothing,
    ) -> Ran:
        around = self._around
        return run_project_command(
            command, self.checkout.path, environ, timeout, log, around.confine, around.stop, tick
        )
