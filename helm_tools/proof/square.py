"""The side cells of a proof that passed, and the evidence, flags and notes that follow from them."""

import operator
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from helm_tools.languages import language_of
from helm_tools.languages.common.results import Case, Outcome
from helm_tools.proof import files, flags, log
from helm_tools.proof.cells import Cells, Job
from helm_tools.proof.change import Change
from helm_tools.proof.files import gains_rows, is_code
from helm_tools.proof.flags import Losses, find_losses
from helm_tools.proof.functions import changed_functions
from helm_tools.proof.model import Cell, Evidence, Flag, Receipt
from helm_tools.proof.passing import CANNOT_LOAD, LOW_COVERAGE, cannot_start
from helm_tools.proof.receipts import SuiteResult
from helm_tools.shared.text import some

# A side cell that takes this much longer than the slower of the first two cells has hung.
HANG_FACTOR, HANG_SECONDS = 3, 15
MOST_FILES_ALONE = 20
_OUTPUT_BYTES = 2**20


@dataclass(frozen=True)
class EvidenceFound:
    """What the new tests show on the old code, and which of them show it."""

    kind: Evidence = Evidence.NONE
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Findings:
    evidence: EvidenceFound
    flags: list[Flag]
    blind: bool  # the suite passes even with the changed source broken
    receipts: list[Receipt]
    notes: list[str]


class Square:
    """`green` is the new tests on the new code. No cell is run unless the change calls for it."""

    def __init__(self, cells: Cells, change: Change, baseline: SuiteResult, green: SuiteResult) -> None:
        self._cells, self._change, self._baseline, self._green = cells, change, baseline, green
        self._losses = find_losses(change, baseline.results, green.results)
        self._alone: SuiteResult | None = None
        slowest = max(result.receipt.seconds for result in (baseline, green) if not result.receipt.timed_out)
        self._timeout = min(change.suite.timeout_seconds, HANG_FACTOR * slowest + HANG_SECONDS)

    def fill(self) -> Findings:
        change, baseline = self._change, self._baseline
        old_tests = broken = None
        found = [*flags.tests_lost(change, self._losses), *flags.new_skips(change, self._losses)]
        if change.edited_tests and not cannot_start(baseline):
            old_tests = self._run(Cell.OLD_TESTS, change.head, change.old_tests_on_new_code())
            found = [*flags.old_tests_fail(change, baseline, old_tests), *found]
        new_tests, evidence = self._evidence()
        evidence = _discount(evidence, change, baseline, old_tests)
        broke_old_tests = old_tests and flags.newly_failing(baseline, old_tests)
        if change.sources and evidence.kind is Evidence.NONE and not broke_old_tests:
            broken = self._run(Cell.BROKEN_SOURCE, change.head, change.with_broken(change.sources))
        return Findings(
            evidence,
            found,
            blind=broken is not None and _summary(broken.receipt) == _summary(self._green.receipt),
            receipts=[result.receipt for result in (old_tests, new_tests, self._alone, broken) if result],
            notes=[*_notes_on_cells(baseline, new_tests, old_tests), *_notes_on_code(change, old_tests)],
        )

    def _run(self, cell: Cell, commit: str, checked_out: str, command: str = "") -> SuiteResult:
        command = command or self._change.suite.side_command
        return self._cells.get(Job(cell, command, commit, checked_out, self._timeout))

    def _evidence(self) -> tuple[SuiteResult | None, EvidenceFound]:
        change = self._change
        if not change.code_files:
            return None, EvidenceFound()
        if not (
            change.test_files or change.manifests or change.build_config or change.sources_with_new_tests
        ):
            return None, self._weigh(self._baseline)  # which is then the same tree
        mixed = change.new_tests_on_old_code()
        red = self._only_changed_tests(mixed) or self._run(Cell.NEW_TESTS, change.base, mixed)
        may_lack_a_dependency = change.needs_new_dependencies and not red.green
        if may_lack_a_dependency and self._weigh(red).kind is not Evidence.RED_TO_GREEN:
            red = self._run(Cell.NEW_TESTS, change.base, change.new_tests_on_old_code(new_dependencies=True))
        return red, self._weigh(red)

    def _only_changed_tests(self, mixed: str) -> SuiteResult | None:
        """Their run on the old code, if the whole suite has nothing to add to it."""
        change, green = self._change, set(self._green.results.cases)
        wanted = _self_contained_tests(change, self._baseline, self._green)
        command = change.command_for(tuple(change.test_files)) if wanted and wanted != green else None
        if not command:
            return None
        red = self._run(Cell.NEW_TESTS, change.base, mixed, command)
        if green - wanted <= set(red.results.cases):  # the runner took no notice, and ran them all
            return red
        if not (red.results.failures or red.receipt.timed_out) or self._weigh(red).kind is Evidence.NONE:
            return None
        # A test may fail for being run alone, whatever the code. The probes reuse this receipt.
        command = language_of(change.test_files[0]).fail_fast(command) if self._green.green else command
        alone = self._run(Cell.ALONE, change.head, change.head, command)
        is_alike = wanted <= set(alone.results.cases) <= green and not alone.receipt.timed_out
        self._alone = alone if is_alike else None
        return red if is_alike else None

    def _weigh(self, red: SuiteResult) -> EvidenceFound:
        """`red` is the new tests on the old code."""
        change, green = self._change, self._green
        if red.green or red.receipt.setup_failed:
            return EvidenceFound()
        turned = _turned_green(change, self._baseline, red, green, self._losses)
        names = missing_names(change, red)
        failed = [case for case in turned if case.outcome is Outcome.FAILED]
        if real := [case.id for case in failed if not lacks_only_a_name(change, case, names)]:
            return EvidenceFound(Evidence.RED_TO_GREEN, tuple(dict.fromkeys(real)))
        if red.receipt.timed_out:
            seen = {*self._baseline.results.ids(Outcome.PASSED), *red.results.ids(Outcome.PASSED)}
            unseen = tuple(test for test in green.results.ids(Outcome.PASSED) if test not in seen)
            return EvidenceFound(Evidence.RED_TO_GREEN, unseen)
        if turned:
            return EvidenceFound(Evidence.IMPORT_ONLY)
        if red.results.failures or not green.green or LOW_COVERAGE.search(red.output):
            return EvidenceFound()
        rewritten = not change.test_files and _inline_tests_edited(change, change.code_files)
        return EvidenceFound() if rewritten else _by_exit_code(red, bool(names))


def _self_contained_tests(change: Change, baseline: SuiteResult, green: SuiteResult) -> set[Case]:
    """The tests of the changed files. Empty if any other test could be red on the old code and green now."""
    if (
        change.manifests
        or change.build_config
        or change.sources_with_new_tests
        or change.needs_new_dependencies
        or len(change.test_files) > MOST_FILES_ALONE
        or not all(each.results.named and not each.results.partial for each in (baseline, green))
        or not set(baseline.failing) <= set(green.failing)
    ):
        return set()
    found = set()
    for path in change.test_files:
        if path not in change.suite_files:
            return set()
        declared = files.declared_tests(path, change.new(path) or "")
        own = {c for c in green.results.cases if c.file == path or (not c.file and c.name in declared)}
        if not own or _serves_other_tests(change, path):
            return set()
        found |= own
    return found


def _serves_other_tests(change: Change, path: str) -> bool:
    users = change.repo.files_with_word(change.head, PurePosixPath(path).stem)
    return any(is_code(user) and files.is_test_file(user) for user in set(users) - set(change.test_files))


def _summary(receipt: Receipt) -> tuple[int, int, int, bool]:
    return receipt.exit_code, receipt.failed, receipt.passed, receipt.timed_out


def _discount(
    evidence: EvidenceFound, change: Change, baseline: SuiteResult, old_tests: SuiteResult | None
) -> EvidenceFound:
    """Takes away what the harness, or code that knows of the runner, may have turned green."""
    if evidence.kind is not Evidence.RED_TO_GREEN:
        return evidence
    if change.aware_of_tests:
        return EvidenceFound()
    if not (change.edited_harness and old_tests) or old_tests.green or baseline.green:
        return evidence
    unfixed = set(baseline.failing) & set(old_tests.failing)
    tests = tuple(test for test in evidence.tests if test not in unfixed)
    return EvidenceFound(evidence.kind, tests) if tests else EvidenceFound()


def _by_exit_code(red: SuiteResult, lacks_a_name: bool) -> EvidenceFound:
    if lacks_a_name:
        return EvidenceFound(Evidence.IMPORT_ONLY)
    if red.results.unnamed_failed:
        return EvidenceFound(Evidence.RED_TO_GREEN)
    if cannot_start(red) or CANNOT_LOAD.search(red.output):
        return EvidenceFound(Evidence.IMPORT_ONLY)
    nothing_to_run = red.results.runner and not red.results.ran
    return EvidenceFound() if nothing_to_run else EvidenceFound(Evidence.RED_TO_GREEN)


def _turned_green(
    change: Change, baseline: SuiteResult, red: SuiteResult, green: SuiteResult, losses: Losses
) -> list[Case]:
    not_green = {case.id for case in green.results.cases if case.outcome is not Outcome.PASSED}
    gone = {case.id for case in losses.lost}
    # The same test on the same code, once green and once red, says nothing about the change.
    grown = any(gains_rows(path, change.old(path), change.new(path)) for path in change.test_files)
    unsteady = set() if change.edited_tests or grown else set(baseline.results.ids(Outcome.PASSED))
    ran_green = {case.stem for case in green.results.cases if case.outcome is Outcome.PASSED}
    ran_before = {case.stem for case in baseline.results.cases if case.outcome is Outcome.PASSED}

    def counts(case: Case) -> bool:
        if case.id in not_green or case.id in gone or (case.id in unsteady and _is_unique(case, red)):
            return False
        deselected = green.results.named and case.stem in ran_before and case.stem not in ran_green
        return not deselected and not _rewritten_in_place(change, case)

    return [case for case in red.results.failures if counts(case)]


def _is_unique(case: Case, result: SuiteResult) -> bool:
    """Some runners let two tests share a name. A file that is run as one test changes with its text."""
    return bool(case.name) and sum(other.id == case.id for other in result.results.cases) == 1


def _rewritten_in_place(change: Change, case: Case) -> bool:
    """A test inside a source file travels with the code, so an edit to it may be all that turned it green."""
    if case.file:
        homes = [case.file] if case.file in change.code_files else []
    else:
        homes = [path for path in change.code_files if language_of(path).tests_in_source]
        homes = [path for path in homes if None in (change.old(path), change.new(path))]
    return _inline_tests_edited(change, homes)


def _inline_tests_edited(change: Change, paths: list[str]) -> bool:
    return any(not set(old) <= set(new) for old, new in map(change.inline_tests, paths))


def _notes_on_cells(
    baseline: SuiteResult, new_tests: SuiteResult | None, old_tests: SuiteResult | None
) -> list[str]:
    notes = []
    if cannot_start(baseline) or baseline.receipt.timed_out:
        notes.append("The suite did not run on the old code, so nothing shows which tests ran before.")
    if new_tests and new_tests.receipt.timed_out:
        notes.append(
            "The new tests hung on the old code, which counts as failing. Helm cannot see which hung."
        )
    if new_tests and new_tests.receipt.setup_failed:
        notes.append("Set-up failed for the new tests on the old code, so they show nothing.")
    if old_tests and not old_tests.green and not baseline.green and not cannot_start(baseline):
        fixed = [test for test in old_tests.failing if test in set(baseline.failing)]
        if fixed or not old_tests.results.runner:
            notes.append(
                f"In their old form, tests that were red before still fail on the new code"
                f"{f' ({some(fixed)})' if fixed else ''}. Check that any edit to them is right."
            )
    return notes


def _notes_on_code(change: Change, old_tests: SuiteResult | None) -> list[str]:
    notes = []
    if aware := change.aware_of_tests:
        notes.append(
            f"New code in {some(aware)} seems to detect the test runner or replace its checks, so no test "
            "counts as evidence. Check that it behaves the same outside the suite."
        )
    if old_tests and (moved := list(change.moved_modules)):
        notes.append(
            f"The old tests were given the new code under the old paths too ({some(moved)}). "
            "Anything outside the suite that imports those paths will break."
        )
    if inline := [
        path for path in filter(is_code, change.code_files) if operator.ne(*change.inline_tests(path))
    ]:
        notes.append(
            f"Tests inside {some(inline)} changed. They cannot be parted from their code, so Helm could not "
            "run their new form on the old code, or their old form on the new."
        )
    return notes


def missing_names(change: Change, red: SuiteResult) -> set[str]:
    """The names that the change brings, and that the new tests could not find in the old code.

    A test that fails there only for want of one shows nothing about behaviour.
    """
    patterns = {language_of(path).functions.missing_name for path in change.sources} - {""}
    output = log.tail(Path(red.receipt.log), _OUTPUT_BYTES) if patterns else ""
    names = {"".join(found.groups("")) for pattern in patterns for found in re.finditer(pattern, output)}
    if not names:
        return set()
    added = {each.function.short_name.rpartition(".")[2] for each in changed_functions(change) if each.is_new}
    # A fault in the old code can raise the same error, for a name that was there all along.
    for path in change.sources:
        added |= _words(change.new(path)) - _words(change.old(path))
    return names & added


def lacks_only_a_name(change: Change, case: Case, names: set[str]) -> bool:
    """It uses one of them. If it names none, it may still reach one through a helper."""
    if not names:
        return False
    homes = [case.file] if case.file else change.test_files
    sources = [files.declared_tests(path, change.new(path) or "").get(case.name) for path in homes]
    if not any(sources) or any(_words(source) & names for source in sources):
        return True
    return all(each.is_new for each in changed_functions(change))


def _words(text: str | None) -> set[str]:
    return set(re.findall(r"\w+", text or ""))
