"""Gets one cell's result: from a receipt of the same tree, or by running it in the suite queue."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from helm_tools.git.repo import Repo
from helm_tools.languages import LANGUAGES, any_of
from helm_tools.languages.common.project import Toolbox
from helm_tools.languages.common.results import Results, Sources
from helm_tools.languages.common.syntax import shell_commands, shell_words
from helm_tools.proof import queue, receipts
from helm_tools.proof.checkout import Built, Checkout, Reads, keep_built, read_by_set_up
from helm_tools.proof.command import CommandResult, nothing, run_project_command
from helm_tools.proof.files import is_dependency_file
from helm_tools.proof.log import digest
from helm_tools.proof.model import CELL_NAMES, Cell, Receipt, Stopped, Suite
from helm_tools.proof.passing import cannot_start
from helm_tools.proof.receipts import SuiteResult
from helm_tools.proof.runners import Reports, read_results, verbose_command
from helm_tools.sandbox import Confine
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable

SHORTEST_SETUP_SECONDS = 1800
MOST_CHANGES = 20
# A failure may come from the machine, such as a database that was down, so it is not trusted for long.
RED_SECONDS = 3600
_BASELINES = (Cell.BASELINE, Cell.FULL_BASELINE)
_MUST_BE_GREEN = (Cell.MUST_PASS, Cell.QUICK, Cell.RETRY, Cell.LINT)
# `uv run` and its like may rewrite one before they start the linter.
_LOCK_FILE = re.compile(r"\.lock$|-lock\.(?:json|yaml)$")
_INCIDENTAL = re.compile(r"(?:_|PWD|OLDPWD|SHLVL|COLUMNS|LINES)$|HELMCTL_|CLAUDE|ANTHROPIC_|SSH_|TERM|TMUX")
_RUNNER_VARIABLES = any_of(language.runner_variables for language in LANGUAGES)
_INSTALLS_A_COPY = any_of(language.installs_a_copy for language in LANGUAGES)
_REPORT_REFUSED = any_of(language.report_refused for language in LANGUAGES)


@dataclass(frozen=True)
class Job:
    """For a mixed tree, `checked_out` is a commit that Helm made, and `commit` is the code's."""

    cell: Cell
    command: str
    commit: str
    checked_out: str
    timeout: float


@dataclass(frozen=True)
class Context:
    """What every cell of one prover has in common."""

    repo: Repo
    suite: Suite
    run: str
    not_before: float  # older receipts are not reused
    environ: Mapping[str, str]
    logs: Path
    populate_checkout: Callable[[Path], None]
    confine: Confine
    progress: Callable[[str], None]
    stop: Callable[[], bool]
    waiting: Callable[[bool], None]


@dataclass
class Handover:
    """What one of a run's provers leaves to the next. It is in the supervisor's memory, and nowhere else."""

    runner: "CellRunner | None" = None  # whose checkout is set up
    seal: str = ""  # of that checkout, as it was left
    passed: set[str] = field(default_factory=set)  # receipts, which may be red for tolerated failures


class CellRunner:
    """Runs one command on one tree in the proof's checkout, set up as that tree needs."""

    def __init__(self, context: Context, checkout: Path) -> None:
        self._context, self._repo, self._suite = context, context.repo, context.suite
        self.checkout = Checkout(context.repo, checkout)
        self.toolbox = Toolbox(checkout, context.environ, context.confine)
        self._installed: list[str] | None = None  # the dependency files that set-up last saw
        self._setup_builds = self._probed = False
        self._built: Built | None = None
        self._read: Built | None = None  # by the last set-up
        self._commits: set[str] = set()  # whose code has run in the checkout

    def hand_over(self, handover: Handover) -> None:
        if self._installed is not None and self._read:
            handover.runner, handover.seal = self, self.checkout.seal()

    def take_over(self, handover: Handover, base: str, head: str) -> None:
        """Go on in the checkout that was left, if a new one and its set-up could give nothing else.

        An earlier commit's tests may have changed the dependencies, and so may an agent since.
        """
        left, handover.runner = handover.runner, None
        if not (left and left._read and left._commits <= {base, head}):
            return
        if left._read.serves(self._repo, head) and left.checkout.seal() == handover.seal:
            self.checkout, self._installed, self._commits = left.checkout, left._installed, left._commits
            self._setup_builds, self._built, self._read = left._setup_builds, left._built, left._read

    def run(self, job: Job, variables: Mapping[str, str]) -> SuiteResult:
        name = os.urandom(6).hex()
        log = self._context.logs / f"{job.cell}-{name}.log"
        environ = {**self._context.environ, **variables}
        started, self._probed = time.time(), job.cell is Cell.PROBE
        self._commits.add(job.commit)
        failure = self._prepare(job.checked_out, environ, log)
        before = self.checkout.blobs()
        if failure or job.cell.is_lint:
            ran, results = failure or self._execute(job.command, environ, job.timeout, log), Results()
        else:
            ran, results = self._test(job, environ, log)
        after = self.checkout.blobs()
        receipt = Receipt(
            id=name,
            cell=job.cell,
            command=redact(readable(job.command)),
            commit=job.commit,
            tree=self._repo.tree(job.checked_out),
            exit_code=ran.exit_code,
            seconds=ran.seconds,
            at=started,
            log=str(log),
            log_sha256=digest(log),
            runner=results.runner,
            passed=results.passed,
            failed=results.failed,
            skipped=results.skipped,
            timed_out=ran.timed_out,
            setup_failed=failure is not None,
            leftovers=ran.leftovers,
            changes_before=tuple(before)[:MOST_CHANGES],
            changes_after=tuple(after)[:MOST_CHANGES],
            blobs_after=dict([*after.items()][:MOST_CHANGES]),
            rewritten=_rewritten(before, after)[:MOST_CHANGES] if job.cell.is_lint else (),
            untracked_after=self.checkout.untracked()[:MOST_CHANGES],
            versions={
                name: version
                for language in LANGUAGES
                for name, version in language.versions(job.command, results.runner, self.toolbox).items()
            },
        )
        return SuiteResult(receipt, results)

    def restore(self, commit: str) -> None:
        """Leave no probe in the checkout, where the teardown command will run."""
        if self._probed and self.checkout.whole:
            self.checkout.show(commit, keep_dependencies=True)
        self._probed = False

    def _prepare(self, commit: str, environ: Mapping[str, str], log: Path) -> CommandResult | None:
        """Check the commit out and set it up. Returns the set-up command's failure, if it failed."""
        needed = self._dependency_files(commit)
        previous, self._installed = self._installed, None  # until set-up is known to have finished
        installed = self.checkout.show(commit, keep_dependencies=needed == previous)
        self._context.populate_checkout(self.checkout.path)
        if (command := self._suite.setup_command) and not (installed and self._restore_build(commit)):
            ran = self._set_up(command, commit, environ, log)
            if not ran.ok:  # perhaps only because it cannot be done twice in one place
                return self._prepare(commit, environ, log) if installed else ran
            log.replace(log.with_suffix(".setup.log"))
        self._installed = needed
        return None

    def _restore_build(self, commit: str) -> bool:
        """Whether the checkout now has what set-up would build from this commit."""
        kept = self._built
        return not self._setup_builds or bool(kept and kept.serves(self._repo, commit) and kept.restore())

    def _set_up(self, command: str, commit: str, environ: Mapping[str, str], log: Path) -> CommandResult:
        self._context.progress(f"setting up: {redact(command)}")
        checkout, self._built = self.checkout, None
        populated, present = checkout.products(), checkout.additions()
        reads = Reads(checkout.path, self._repo.files(commit))
        timeout = max(self._suite.timeout_seconds, SHORTEST_SETUP_SECONDS)
        ran = self._execute(command, environ, timeout, log)
        if not (ran.ok or ran.timed_out) and (teardown := self._suite.teardown_command):
            # What set-up made for another checkout, such as a database, may be in its way.
            self._execute(teardown, environ, timeout, log)
            ran = self._execute(command, environ, timeout, log)
        installs_a_copy = bool(_INSTALLS_A_COPY.search(command))
        used = None if installs_a_copy else reads.used()
        self._read = read_by_set_up(checkout.path, commit, used)
        self._setup_builds = installs_a_copy or not all(
            map(is_dependency_file, checkout.products() - populated)
        )
        if ran.ok and self._setup_builds and checkout.whole:
            made = [*(checkout.additions() - present), *checkout.changes()]
            # What it built into a folder that was already there cannot be told from the rest.
            if all(name.startswith(tuple(made)) for name in checkout.products() - populated):
                self._built = keep_built(self._repo, checkout.path, commit, made, used)
        self.toolbox.answers.clear()  # it may have installed other versions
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

    def _test(self, job: Job, environ: Mapping[str, str], log: Path) -> tuple[CommandResult, Results]:
        path = self.checkout.path
        reports = Reports(path, job.command, self._suite.junit_xml)
        command = verbose_command(job.command, path)
        asking = dict(environ)
        for language in LANGUAGES:
            asking |= language.variables(path, asking)
        most_memory = psutil.virtual_memory().available // 2 if job.cell is Cell.PROBE else None
        ran = self._execute(command, asking, job.timeout, log, reports.collect, most_memory)
        reports.collect()
        if _REPORT_REFUSED.search(ran.tail):
            ran = self._execute(command, environ, job.timeout, log)
        sources = Sources(map(readable, self._repo.files(job.checked_out)))
        named = reports.named()
        covered = bool(named and self._suite.junit_xml)
        found = named if covered else [*named, *reports.collected]
        results = read_results(log, found, sources, path, reports_only=covered)
        shutil.rmtree(reports.folder, ignore_errors=True)
        return ran, replace(results, partial=results.partial or ran.timed_out or (ran.cut and not found))

    def _execute(
        self,
        command: str,
        environ: Mapping[str, str],
        timeout: float,
        log: Path,
        tick: Callable[[], None] = nothing,
        most_memory: int | None = None,
    ) -> CommandResult:
        context = self._context
        return run_project_command(
            command,
            self.checkout.path,
            environ,
            timeout,
            log,
            context.confine,
            context.stop,
            tick,
            most_memory,
        )


def _rewritten(before: Mapping[str, str], after: Mapping[str, str]) -> tuple[str, ...]:
    differ = (name for name in sorted({*before, *after}) if before.get(name) != after.get(name))
    return tuple(name for name in differ if not _LOCK_FILE.search(name))


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _variables(environ: Mapping[str, str], wanted: Callable[[str], object]) -> list[tuple[str, str]]:
    return sorted((name, value) for name, value in environ.items() if wanted(name))


def _tools(job: Job, environ: Mapping[str, str]) -> list[str]:
    """Changes when a tool is replaced or a package installed. It starts no process."""
    names = [name for language in LANGUAGES for name in language.programs]
    names += [shell_words(each)[0] for each in shell_commands(job.command)] if job.cell.is_lint else []
    marks = []
    for name in [*names, *re.findall(r"(?<!\S)/\S+", job.command)[:1]]:
        if found := shutil.which(name, path=environ.get("PATH")):
            marks.append(f"{found} {os.stat(found).st_mtime_ns}")
            marks += [package for language in LANGUAGES for package in language.installed(Path(found))]
    return marks


class Cells:
    """No tree runs twice."""

    def __init__(self, context: Context, runner: CellRunner, passed: Collection[str]) -> None:
        self._context, self._repo, self._runner = context, context.repo, runner
        self._environment = _hash(_variables(context.environ, lambda name: not _INCIDENTAL.match(name)))
        self._own = set(passed)  # and the receipts that this object has handed out

    def get(self, job: Job) -> SuiteResult:
        if self._context.stop():
            raise Stopped
        if known := self._reuse(job):
            return known
        with queue.turn(
            self._repo, self._context.environ, self._context.stop, self._context.waiting
        ) as variables:
            if known := self._reuse(job):  # whoever was ahead may have run the same tree
                return known
            what = redact(job.command) if job.cell.is_lint else "the suite"
            if job.cell is not Cell.PROBE:
                self._context.progress(f"running {what}: {CELL_NAMES[job.cell]}")
            return self._save(self._runner.run(job, variables), job)

    def earlier_failures(self, job: Job) -> list[SuiteResult]:
        """Each time that this very tree had to pass, under the same variables, and did not."""
        red = [
            receipt
            for receipt, environment in receipts.with_key(self._key(job))
            if receipt.cell in _MUST_BE_GREEN and not receipt.green
            if environment == self._environment and receipt.at >= self._context.not_before
        ]
        return [result for receipt in red if (result := self._load(receipt))]

    def _key(self, job: Job) -> str:
        environ, suite = self._context.environ, self._context.suite
        return _hash(
            self._repo.common_dir,
            self._repo.tree(job.checked_out),
            (
                job.command,
                suite.setup_command,
                suite.junit_xml,
                "lint" if job.cell.is_lint else job.cell is Cell.RETRY,
            ),
            _tools(job, environ),
            _variables(environ, _RUNNER_VARIABLES.match),
        )

    def _save(self, result: SuiteResult, job: Job) -> SuiteResult:
        self._own.add(result.receipt.id)
        # A baseline that was borrowed from other variables must not pass for a cell run under these.
        borrowed = result.receipt.reused and job.cell in _BASELINES
        return receipts.save(result, self._context.run, self._key(job), "" if borrowed else self._environment)

    def _reuse(self, job: Job) -> SuiteResult | None:
        usable = [
            r for r, environment in receipts.with_key(self._key(job)) if self._serves(r, environment, job)
        ]
        for receipt in sorted(usable, key=lambda receipt: not self._is_for(receipt, job)):
            result = self._load(receipt)
            if result and (receipt.id in self._own or not cannot_start(result)):
                return result if self._is_for(receipt, job) else self._copy(result, job)
        return None

    def _serves(self, receipt: Receipt, environment: str, job: Job) -> bool:
        if receipt.timed_out and receipt.seconds < job.timeout:
            return False
        if receipt.id in self._own:
            return True
        # Runs differ in ports and database names, and still share a baseline.
        if receipt.at < self._context.not_before or (
            environment != self._environment and job.cell not in _BASELINES
        ):
            return False
        return receipt.green or (job.cell not in _MUST_BE_GREEN and time.time() - receipt.at < RED_SECONDS)

    def _is_for(self, receipt: Receipt, job: Job) -> bool:
        here = Path(receipt.log).parent == self._context.logs
        return here and (receipt.cell, receipt.commit) == (job.cell, job.commit)

    def _load(self, receipt: Receipt) -> SuiteResult | None:
        results = None if receipts.log_problem(receipt) else receipts.results_of(receipt)
        return SuiteResult(receipt, results) if results else None

    def _copy(self, result: SuiteResult, job: Job) -> SuiteResult:
        """A run keeps its own copy, which resolves after the other run's files are cleaned away."""
        name = os.urandom(6).hex()
        log = self._context.logs / f"{job.cell}-{name}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(result.receipt.log, log)
        receipt = replace(
            result.receipt, id=name, cell=job.cell, commit=job.commit, log=str(log), reused=True
        )
        return self._save(SuiteResult(receipt, result.results), job)
