"""Runs the tests on the new code with a fault put in, as few of them as will do, within a budget of time."""

import re
import time
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import PurePosixPath

from helm_tools.languages import language_of
from helm_tools.languages.common.functions import Functions
from helm_tools.languages.common.results import Outcome
from helm_tools.languages.common.selection import Selection
from helm_tools.proof import files
from helm_tools.proof.cells import Cells, Job
from helm_tools.proof.change import Change
from helm_tools.proof.functions import Changed
from helm_tools.proof.model import Cell
from helm_tools.proof.passing import CANNOT_LOAD, LOW_COVERAGE, cannot_start
from helm_tools.proof.receipts import SuiteResult

BUDGET_SECONDS = 60  # or one run of the suite, if that is longer
CONFIRMING_RUNS = 3  # of the whole suite, besides
QUICK_SUITE_SECONDS = 3  # to choose among its tests would cost more than it saves
HANG_FACTOR, HANG_SECONDS = 3, 10
MOST_NEAR_FILES = 5


class Verdict(Enum):
    PASSED = auto()
    NOTICED = auto()  # a test failed, hung or crashed
    BROKEN = auto()  # it did not compile, or failed outside the tests: no evidence either way


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Tests:
    """A command, and what it gives with no fault put in."""

    command: str
    normal: SuiteResult
    is_whole: bool

    @property
    def seconds(self) -> float:
        return self.normal.receipt.seconds


class Trials:
    """`side` and `whole` are the new code's results by the square's command, and by the one that decides."""

    def __init__(self, cells: Cells, change: Change, side: SuiteResult, whole: SuiteResult) -> None:
        self._cells, self._change, self._side, self._whole = cells, change, side, whole
        self.budget = max(BUDGET_SECONDS, whole.receipt.seconds)
        self._left = self.budget
        self._left_to_confirm = max(BUDGET_SECONDS, CONFIRMING_RUNS * whole.receipt.seconds)
        self._selected = cache(self._select)
        self._mentioning = cache(lambda word: change.repo.files_with_word(change.head, word))
        self._test_files = cache(lambda: list(filter(_may_hold_tests, change.repo.files(change.head))))
        self._learned: dict[str, set[str]] = {}  # by source file: far tests that turned out to check it

    def whole(self, path: str) -> Tests:
        return Tests(
            self._fail_fast(path, self._change.suite.deciding_command, self._whole), self._whole, True
        )

    def nearest(self, changed: Changed) -> Tests:
        if self._whole.receipt.seconds < QUICK_SUITE_SECONDS:
            return self.whole(changed.path)
        return self._selected(changed.path, self._near_files(changed))

    def fits(self, tests: Tests, runs: int) -> bool:
        return runs * tests.seconds <= self._left

    def run(self, tests: Tests, path: str, text: str, *, confirming: bool = False) -> Verdict:
        """With this text in place of the file's. Raises `OutOfTime`."""
        if tests.seconds > (self._left_to_confirm if confirming else self._left):
            raise OutOfTime
        result = self._get(tests.command, self._change.with_text(path, text), tests.seconds, confirming)
        if confirming:
            self._learned.setdefault(path, set()).update(case.file for case in result.results.failures)
        return _judge(result, tests.normal, language_of(path, text).functions)

    def _get(self, command: str, commit: str, usual: float, confirming: bool = False) -> SuiteResult:
        timeout = min(self._change.suite.timeout_seconds, HANG_FACTOR * usual + HANG_SECONDS)
        asked = time.time()
        result = self._cells.get(Job(Cell.PROBE, command, self._change.head, commit, timeout))
        # One from a receipt counts too, or each proof of a tree would go further than the last.
        receipt = result.receipt
        spent = receipt.seconds if receipt.at < asked else time.time() - receipt.at
        if confirming:
            self._left_to_confirm -= spent
        else:
            self._left -= spent
        return result

    def _fail_fast(self, path: str, command: str, normal: SuiteResult) -> str:
        """Not past a failure that is tolerated, where it would stop every time."""
        return language_of(path).fail_fast(command) if normal.green else command

    def _near_files(self, changed: Changed) -> tuple[str, ...]:
        """The change's own test files and those that name the function, or else its module."""
        language = language_of(changed.path)
        tests = [path for path in self._test_files() if language_of(path) is language]
        own = [path for path in tests if path in self._change.test_files]
        name, module = changed.function.short_name.rpartition(".")[2], PurePosixPath(changed.path).stem
        naming = [path for path in tests if path in self._mentioning(name)]
        found = [path for path in own if path in naming] or [*own, *naming]
        found = found or [path for path in tests if module.lower() in files.name_of(path).lower()]
        found = found or [path for path in tests if path in self._mentioning(module)]
        learned = [path for path in tests if path in self._learned.get(changed.path, ())]
        return tuple(sorted({*found[:MOST_NEAR_FILES], *learned[:MOST_NEAR_FILES]}))

    def _select(self, path: str, near: tuple[str, ...]) -> Tests:
        """A command for only these files, if it passes as it is. Any doubt leaves the suite as it was."""
        change, language, side = self._change, language_of(path), self._side
        command = change.suite.side_command
        far = tuple(each for each in self._test_files() if each not in near)
        selection = Selection(near, far, lambda name: change.new(name) or "")
        if near and far and (fewer := language.only_tests(command, selection)) != command:
            if self._left <= 0:
                raise OutOfTime
            normal = self._get(self._fail_fast(path, fewer, side), change.head, side.receipt.seconds)
            ran = normal.results.passed or not side.results.runner
            known = normal.failing and set(normal.failing) <= set(side.failing)
            if ran and (normal.green or known or _lacks_only_coverage(normal)):
                return Tests(self._fail_fast(path, fewer, side), normal, False)
        return Tests(self._fail_fast(path, command, side), side, command == change.suite.deciding_command)


def _may_hold_tests(path: str) -> bool:
    in_folder = re.search(r"(?:^|/)(?:tests?|__tests__)/[^/_][^/]*$", path)
    return files.holds_cases(path) or bool(
        in_folder and files.is_code(path) and not files.is_runner_config(path)
    )


def _lacks_only_coverage(result: SuiteResult) -> bool:
    return not result.results.failed and bool(LOW_COVERAGE.search(result.output))


def _judge(result: SuiteResult, normal: SuiteResult, table: Functions) -> Verdict:
    receipt, results = result.receipt, result.results
    if receipt.setup_failed or cannot_start(result):
        return Verdict.BROKEN
    if receipt.timed_out:
        return Verdict.NOTICED
    known = set(normal.failing)
    failures = [case for case in results.failures if case.id not in known]
    if not failures and results.failed <= normal.results.failed and results.passed >= normal.results.passed:
        if receipt.exit_code == normal.receipt.exit_code or _lacks_only_coverage(result):
            return Verdict.PASSED
        if results.runner:  # every test passed, and then something else objected, such as a linter
            return Verdict.BROKEN
    a_test_failed = any(case.outcome is Outcome.FAILED for case in failures)
    if table.typed_values and not a_test_failed and (failures or CANNOT_LOAD.search(result.output)):
        return Verdict.BROKEN
    if table.type_error and re.search(table.type_error, result.output):
        return Verdict.BROKEN
    # With no word from the runner, what failed came before it.
    return Verdict.BROKEN if normal.results.runner and not results.runner else Verdict.NOTICED
