"""The flags: each says that the suite was weakened or is blind, in one file."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from helm_tools.git.repo import Repo
from helm_tools.proof import files
from helm_tools.proof.census import Census
from helm_tools.proof.change import Change
from helm_tools.proof.model import Flag, FlagCode
from helm_tools.proof.receipts import Tried
from helm_tools.proof.results import Case, Outcome
from helm_tools.proof.runners.signs import LOW_COVERAGE
from helm_tools.proof.wording import outcome
from helm_tools.shared.text import readable
from helm_tools.shared.wording import count, some

MOST_TESTS = 50
MOST_SEARCHES = 50
SUITE = "the suite"


def _flag(code: FlagCode, file: str, message: str, tests: Iterable[str] = ()) -> Flag:
    where = "suite" if file == SUITE else readable(file)
    return Flag(f"{code}:{where}", code, readable(message), tuple(tests)[:MOST_TESTS])


def _per_file(
    code: FlagCode, repo: Repo, commit: str, cases: Iterable[Case], say: Callable[[str, str, str], str]
) -> list[Flag]:
    """`say` gets the file, the number of tests in words, and some of their names."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    found: dict[str, str] = {}
    for case in cases:
        if not case.file and case.name not in found and len(found) < MOST_SEARCHES:
            found[case.name] = _search(repo, commit, case.name)
        groups[case.file or found.get(case.name) or SUITE][case.id] = None
    return [
        _flag(code, file, say(file, count(len(tests), "test"), some(list(tests))), tests)
        for file, tests in groups.items()
    ]


def _search(repo: Repo, commit: str, name: str) -> str:
    """The file that declares a test, where the runner did not say."""
    if not name or "\0" in name:
        return ""
    paths = filter(files.is_code, repo.files_with_word(commit, name))
    return min(paths, key=lambda path: not files.is_test_file(path), default="")


def newly_failing(baseline: Tried, old_tests: Tried) -> list[Case]:
    before = set(baseline.failing)
    passed = set(baseline.results.ids(Outcome.PASSED))
    red_stems = {case.stem for case in baseline.results.failures}
    unloaded = {case.file for case in baseline.results.failures if not case.name} - {""}
    return [
        case
        for case in old_tests.results.failures
        if case.id not in before and case.file not in unloaded
        if case.id in passed or case.stem not in red_stems
    ]


def old_tests_fail(change: Change, baseline: Tried, old_tests: Tried) -> list[Flag]:
    advice = "If that behaviour is meant to change, say why; if not, restore the tests and mend the code."
    if failing := newly_failing(baseline, old_tests):
        edits = some(change.edited_tests)
        return _per_file(
            FlagCode.OLD_TESTS_FAIL,
            change.repo,
            change.base,
            failing,
            lambda file, number, names: (
                f"The old form of {number} in {file} fails on the new code ({names}), "
                f"and the suite passes only with the edits to {edits}. {advice}"
            ),
        )
    if _fails_without_names(change, baseline, old_tests):
        said = f"The old tests fail on the new code: {outcome(old_tests.receipt)}."
        suspects = [
            path for path in change.edited_tests if change.old(path) is not None
        ] or change.edited_tests
        return [
            _flag(FlagCode.OLD_TESTS_FAIL, path, f"{said} They pass only since {path} changed. {advice}")
            for path in suspects[:MOST_TESTS]
        ]
    return []


def _fails_without_names(change: Change, baseline: Tried, old_tests: Tried) -> bool:
    if old_tests.green or not (baseline.green or baseline.results.passed):
        return False
    if old_tests.results.unnamed_failed > baseline.results.unnamed_failed:
        return True
    if not baseline.green:
        return old_tests.receipt.timed_out and not baseline.receipt.timed_out
    # New code without its new tests is bound to lower the coverage.
    return bool(change.edited_harness) or not LOW_COVERAGE.search(old_tests.output)


def tests_lost(change: Change, census: Census) -> list[Flag]:
    advice = "Bring them back, or say why they may go."
    flags = _per_file(
        FlagCode.TESTS_LOST,
        change.repo,
        change.base,
        census.lost,
        lambda file, number, names: f"{file} lost {number}, removed or deselected: {names}. {advice}",
    )
    if census.unnamed_lost:
        said = (
            f"The suite runs {count(census.unnamed_lost, 'test')} fewer than before, and does not say which."
        )
        flags += [_flag(FlagCode.TESTS_LOST, _likely_file(change), f"{said} {advice}")]
    return flags


def new_skips(change: Change, census: Census) -> list[Flag]:
    advice = "Make them run, or say why they cannot."
    flags = _per_file(
        FlagCode.NEW_SKIPS,
        change.repo,
        change.head,
        census.skipped,
        lambda file, number, names: (
            f"{file} has {number} newly skipped or expected to fail: {names}. {advice}"
        ),
    )
    if census.unnamed_skipped:
        said = (
            f"The suite skips {count(census.unnamed_skipped, 'test')} more than before, without naming any."
        )
        flags += [_flag(FlagCode.NEW_SKIPS, _likely_file(change), f"{said} {advice}")]
    return flags


def _likely_file(change: Change) -> str:
    suspects = change.edited_tests or change.test_files
    return suspects[0] if len(suspects) == 1 else SUITE


def change_not_exercised(change: Change, causes: dict[str, str]) -> list[Flag]:
    advice = (
        "Add a test that does, or say why none can. If tests cover it, they load another copy, "
        "such as an editable install of another checkout."
    )
    command = "the quick command" if change.suite.quick_command else SUITE
    return [
        _flag(
            FlagCode.CHANGE_NOT_EXERCISED,
            path,
            f"With {path} broken on purpose, {command} still passes, so it does not run that file. "
            + causes.get(path, advice),
        )
        for path in change.sources
    ]


def flaky(repo: Repo, passed: Tried, failures: Iterable[Tried]) -> list[Flag]:
    """`failures` are other runs of the tree that `passed`."""
    advice = "Find what makes the result vary, or say why this change is not the cause."
    still_red, failures = set(passed.failing), list(failures)
    cases = [case for tried in failures for case in tried.results.failures if case.id not in still_red]
    known = {case.id: case for case in passed.results.cases}
    cases += [known.get(test, Case(test, Outcome.PASSED)) for test in passed.results.retried]
    flags = _per_file(
        FlagCode.FLAKY,
        repo,
        passed.receipt.commit,
        cases,
        lambda file, number, names: (
            f"In {file}, {number} failed, then passed on the same tree: {names}. {advice}"
        ),
    )
    if not flags and passed.green and failures:
        return [_flag(FlagCode.FLAKY, SUITE, f"The suite failed, then passed on the same tree. {advice}")]
    return flags
