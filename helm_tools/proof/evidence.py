"""What the new tests show when they run on the old code."""

from dataclasses import dataclass

from helm_tools.proof.census import Census
from helm_tools.proof.change import Change
from helm_tools.proof.declared import inline_tests
from helm_tools.proof.model import Evidence
from helm_tools.proof.passing import cannot_start
from helm_tools.proof.receipts import Tried
from helm_tools.proof.results import Case, Outcome
from helm_tools.proof.runners.signs import COULD_NOT_LOAD, LOW_COVERAGE


@dataclass(frozen=True)
class Shown:
    evidence: Evidence = Evidence.NONE
    tests: tuple[str, ...] = ()


def weigh(change: Change, baseline: Tried, red: Tried, green: Tried, census: Census) -> Shown:
    """`red` is the new tests on the old code, and `green` the same tests on the new code."""
    if red.green or red.receipt.setup_failed:
        return Shown()
    turned = _turned_green(change, baseline, red, green, census)
    if real := [case.id for case in turned if case.outcome is Outcome.FAILED]:
        return Shown(Evidence.RED_TO_GREEN, tuple(dict.fromkeys(real)))
    if red.receipt.timed_out:
        seen = {*baseline.results.ids(Outcome.PASSED), *red.results.ids(Outcome.PASSED)}
        return Shown(
            Evidence.RED_TO_GREEN, tuple(t for t in green.results.ids(Outcome.PASSED) if t not in seen)
        )
    if turned:
        return Shown(Evidence.IMPORT_ONLY)
    if red.results.failures or not green.green or LOW_COVERAGE.search(red.output):
        return Shown()
    rewritten = not change.test_files and _inline_tests_edited(change, change.code_files)
    return Shown() if rewritten else _by_exit_code(red)


def discount(shown: Shown, change: Change, baseline: Tried, old_tests: Tried | None) -> Shown:
    """Takes away what the harness, or code that knows of the runner, may have turned green."""
    if shown.evidence is not Evidence.RED_TO_GREEN:
        return shown
    if change.aware_of_tests:
        return Shown()
    if not (change.edited_harness and old_tests) or old_tests.green or baseline.green:
        return shown
    unmended = set(baseline.failing) & set(old_tests.failing)
    tests = tuple(test for test in shown.tests if test not in unmended)
    return Shown(shown.evidence, tests) if tests else Shown()


def _by_exit_code(red: Tried) -> Shown:
    if red.results.unnamed_failed:
        return Shown(Evidence.RED_TO_GREEN)
    if cannot_start(red) or COULD_NOT_LOAD.search(red.output):
        return Shown(Evidence.IMPORT_ONLY)
    nothing_to_run = red.results.runner and not red.results.ran
    return Shown() if nothing_to_run else Shown(Evidence.RED_TO_GREEN)


def _turned_green(change: Change, baseline: Tried, red: Tried, green: Tried, census: Census) -> list[Case]:
    not_green = {case.id for case in green.results.cases if case.outcome is not Outcome.PASSED}
    gone = {case.id for case in census.lost}
    # The same test on the same code, once green and once red, says nothing about the change.
    unsteady = set() if change.edited_tests else set(baseline.results.ids(Outcome.PASSED))
    ran_green = {case.stem for case in green.results.cases if case.outcome is Outcome.PASSED}
    ran_before = {case.stem for case in baseline.results.cases if case.outcome is Outcome.PASSED}

    def counts(case: Case) -> bool:
        if case.id in not_green or case.id in gone or (case.id in unsteady and _is_unique(case, red)):
            return False
        deselected = green.results.named and case.stem in ran_before and case.stem not in ran_green
        return not deselected and not _rewritten_in_place(change, case)

    return [case for case in red.results.failures if counts(case)]


def _is_unique(case: Case, tried: Tried) -> bool:
    """Some runners let two tests share a name. A file that is run as one test changes with its text."""
    return bool(case.name) and sum(other.id == case.id for other in tried.results.cases) == 1


def _rewritten_in_place(change: Change, case: Case) -> bool:
    """A test inside a source file travels with the code, so an edit to it may be all that turned it green."""
    if case.file:
        homes = [case.file] if case.file in change.code_files else []
    else:
        homes = [path for path in change.code_files if path.endswith(".rs")]
    return _inline_tests_edited(change, homes)


def _inline_tests_edited(change: Change, paths: list[str]) -> bool:
    return any(
        not set(inline_tests(path, change.old(path) or "")) <= set(inline_tests(path, change.new(path) or ""))
        for path in paths
        if path.endswith((".py", ".rs", ".md", ".rst", ".txt"))
    )
