"""Asks of each changed function: does any test run it, and would a stub or a mutant pass in its place?"""

import contextlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import chain, zip_longest
from pathlib import PurePosixPath

from helm_tools.languages import language_of
from helm_tools.languages.common.functions import Function, Functions, is_logging, span
from helm_tools.languages.common.results import Outcome
from helm_tools.languages.common.syntax import Node
from helm_tools.proof import files
from helm_tools.proof.cells import Cells, Job
from helm_tools.proof.change import Change
from helm_tools.proof.functions import Changed
from helm_tools.proof.model import Cell, Probed, ProbeResult, Survivor
from helm_tools.proof.passing import CANNOT_LOAD, LOW_COVERAGE, cannot_start
from helm_tools.proof.receipts import SuiteResult
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable

UNREACHED = "no test runs it"
MOST_MUTANTS = 7
_PAIRS = [(">", "<="), ("<", ">="), ("==", "!="), ("===", "!=="), ("&&", "||"), ("and", "or")]
_PAIRS += [("-gt", "-le"), ("-lt", "-ge"), ("-eq", "-ne")]
_FLIPPED = {**dict(_PAIRS), **{b: a for a, b in _PAIRS}, "-": "+", "+": "-", "*": "/"}
_OPERATION = re.compile(r"binary|comparison|boolean_operator|(?:equality|additive|\w+junction)_expression")
_BRANCH = re.compile(r"(?:if|elif|elsif)(?:_statement|_expression|_clause|_modifier)?")
# With a condition flipped, such code might act on what it was written to spare.
_DESTROYS = re.compile(r"(?i:\brm|remove_?(?:all|dir)|unlink|delete|kill|truncate|\bdrop\b|os\.remove)")
_ASIDE = re.compile(r"(?:raise|throw|assert)(?:_\w+)?")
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
    """Runs the tests on the new code with a fault put in, as few of them as will do, within a budget of time.

    `side` and `whole` are the new code's results by the square's command, and by the one that decides.
    With `can_select`, the square has already run some tests alone, so to choose among them costs little.
    """

    def __init__(
        self, cells: Cells, change: Change, side: SuiteResult, whole: SuiteResult, *, can_select: bool
    ) -> None:
        self._cells, self._change, self._side, self._whole = cells, change, side, whole
        self._selects = can_select or whole.receipt.seconds >= QUICK_SUITE_SECONDS
        self.budget = max(BUDGET_SECONDS, whole.receipt.seconds)
        self._left = self.budget
        self._left_to_confirm = max(BUDGET_SECONDS, CONFIRMING_RUNS * whole.receipt.seconds)
        self._selected = cache(self._select)
        self._mentioning = cache(lambda word: change.repo.files_with_word(change.head, word))
        self._learned: dict[str, set[str]] = {}  # by source file: far tests that turned out to check it

    def whole(self, path: str) -> Tests:
        return Tests(
            self._fail_fast(path, self._change.suite.deciding_command, self._whole), self._whole, True
        )

    def nearest(self, changed: Changed) -> Tests:
        if not self._selects:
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
        tests = [path for path in self._change.suite_files if language_of(path) is language]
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
        change, side = self._change, self._side
        command = change.suite.side_command
        if fewer := change.command_for(near):
            if self._left <= 0:
                raise OutOfTime
            normal = self._get(self._fail_fast(path, fewer, side), change.head, side.receipt.seconds)
            ran = normal.results.passed or not side.results.runner
            known = normal.failing and set(normal.failing) <= set(side.failing)
            if ran and (normal.green or known or _lacks_only_coverage(normal)):
                return Tests(self._fail_fast(path, fewer, side), normal, False)
        return Tests(self._fail_fast(path, command, side), side, command == change.suite.deciding_command)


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


def probe(trials: Trials, functions: list[Changed], blind: bool) -> tuple[list[Probed], list[Survivor]]:
    """`blind`: the suite is known to pass with their files broken."""
    probed = [
        _record(each, *((ProbeResult.UNREACHED, UNREACHED) if blind else _probe(trials, each)))
        for each in functions
    ]
    checked = [
        each for each, done in zip(functions, probed, strict=True) if done.result is ProbeResult.CHECKED
    ]
    return probed, _survivors(trials, checked)


def _record(changed: Changed, result: ProbeResult, why: str) -> Probed:
    name, why = (redact(readable(text)) for text in (changed.function.name, why))
    return Probed(readable(changed.path), name, result, why, changed.function.line, changed.is_new)


def _probe(trials: Trials, changed: Changed) -> tuple[ProbeResult, str]:
    if changed.function.is_empty:
        return ProbeResult.NOT_PROBED, "its body is empty"
    try:
        return _Probe(trials, changed).result()
    except OutOfTime:
        return ProbeResult.NOT_PROBED, f"it did not fit in the {trials.budget:.0f} s that probes may take"


class _Probe:
    """Stubs come first: one that a test notices shows that the function is run, with no abort needed."""

    def __init__(self, trials: Trials, changed: Changed) -> None:
        self._trials, self._changed, self._function = trials, changed, changed.function
        self._reached = False

    def result(self) -> tuple[ProbeResult, str]:
        function, passing, noticed = self._function, list[str](), False
        if not self._trials.fits(self._trials.nearest(self._changed), len(function.stubs)):
            raise OutOfTime
        for stub in function.stubs:
            tests = self._trials.nearest(self._changed)
            verdict = self._run(tests, stub.text)
            if verdict is Verdict.PASSED and self._is_unreached(tests):
                return ProbeResult.UNREACHED, UNREACHED
            if verdict is Verdict.PASSED:
                verdict = self._confirm(tests, stub.text)
            if verdict is Verdict.NOTICED:
                self._reached = noticed = True
            elif verdict is Verdict.PASSED:
                passing.append(stub.shown)
                if len(passing) > 1 or not function.has_no_input or function.is_literal:
                    why = f"it can be replaced by `{passing[0]}`, and the tests still pass"
                    return ProbeResult.STUB_PASSES, why
        if not noticed:
            if self._is_unreached(self._trials.nearest(self._changed)):
                return ProbeResult.UNREACHED, UNREACHED
            return (
                ProbeResult.NOT_PROBED,
                "Helm has no stub for it that compiles and gets as far as the tests",
            )
        if function.is_literal and function.parameters:
            why = f"it ignores its arguments and always gives `{function.sole_result:.60}`, as a stub would"
            return ProbeResult.NOT_PROBED, why
        return ProbeResult.CHECKED, ""

    def _is_unreached(self, tests: Tests) -> bool:
        if self._reached:
            return False
        self._reached, aborted = True, self._function.aborted  # either way, it is asked once
        if (
            self._run(tests, aborted) is not Verdict.PASSED
            or self._confirm(tests, aborted) is not Verdict.PASSED
        ):
            return False
        # A test may expect a child process to fail, and take the abort for that. It would notice a stub.
        return all(self._run(tests, stub.text) is not Verdict.NOTICED for stub in self._function.stubs[:2])

    def _run(self, tests: Tests, text: str) -> Verdict:
        return self._trials.run(tests, self._changed.path, text)

    def _confirm(self, tests: Tests, text: str) -> Verdict:
        """What these tests let pass, another may notice."""
        if tests.is_whole:
            return Verdict.PASSED
        path = self._changed.path
        return self._trials.run(self._trials.whole(path), path, text, confirming=True)


def _survivors(trials: Trials, functions: list[Changed]) -> list[Survivor]:
    found = []
    with contextlib.suppress(OutOfTime):
        for mutant in mutants_of(functions):
            path = mutant.changed.path
            if trials.run(trials.nearest(mutant.changed), path, mutant.text) is Verdict.PASSED:
                found.append(Survivor(readable(path), mutant.line, mutant.change))
    return sorted(found, key=lambda each: (each.file, each.line))


@dataclass(frozen=True)
class Mutant:
    """A small fault in a changed line: a flipped operator, or a branch never taken."""

    changed: Changed
    line: int
    change: str
    text: str  # of the whole file


def mutants_of(functions: list[Changed]) -> list[Mutant]:
    """At most one a line, from each function in turn."""
    found: dict[tuple[str, int], Mutant] = {}
    for mutant in filter(None, chain(*zip_longest(*map(_candidates, functions)))):
        found.setdefault((mutant.changed.path, mutant.line), mutant)
        if len(found) == MOST_MUTANTS:
            break
    return list(found.values())


def _candidates(changed: Changed) -> list[Mutant]:
    function, source = changed.function, changed.function.source
    if _DESTROYS.search(function.body.text()):
        return []
    old = {"".join(line.split()) for line in changed.old.node.text().split("\n")} if changed.old else set()
    lines, found = source.split("\n"), dict[int, Mutant]()
    for node, code, change in _edits(function):
        line, (start, end) = node.range().start.line, span(node)
        if line not in found and "".join(lines[line].split()) not in old and len(found) < MOST_MUTANTS:
            found[line] = Mutant(changed, line + 1, change, source[:start] + code + source[end:])
    return list(found.values())


def _edits(function: Function) -> Iterator[tuple[Node, str, str]]:
    """Each node to replace, its replacement, and the words for that."""
    skipped = 0
    for node in function.own_nodes():
        if span(node)[0] < skipped:
            continue
        if _ASIDE.fullmatch(node.kind()) or is_logging(node) or _only_logs(node):
            skipped = span(node)[1]
        elif _BRANCH.fullmatch(node.kind()) and (condition := node.field("condition")):
            never = function.table.never.format(condition.text())
            wrapped = re.match("parenthesized|condition_clause", condition.kind())
            if function.table.never:
                yield condition, f"({never})" if wrapped else never, "the branch is never taken"
        elif _OPERATION.match(node.kind()) and len(parts := node.children()) == 3:
            joins_text = parts[1].text() in "+*" and re.search("[\"'`]", node.text())
            if (flipped := _FLIPPED.get(parts[1].text())) and not joins_text:
                yield parts[1], flipped, f"{parts[1].text()} became {flipped}"


def _only_logs(node: Node) -> bool:
    branch = node.field("consequence") or node.field("body")
    if not (_BRANCH.fullmatch(node.kind()) and branch) or node.field("alternative"):
        return False
    return all(map(is_logging, branch.named_children() or [branch]))
