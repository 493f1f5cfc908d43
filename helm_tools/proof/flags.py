"""The flags: each says that the suite was weakened or is blind, in one file."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.languages.common.results import Case, Outcome
from helm_tools.proof import files
from helm_tools.proof.change import Change
from helm_tools.proof.compare import Losses
from helm_tools.proof.model import Flag, FlagCode, Probed, ProbeResult
from helm_tools.proof.passing import LOW_COVERAGE
from helm_tools.proof.receipts import SuiteResult
from helm_tools.shared.text import count, readable, some

MOST_FLAGS = 20  # of one code
MOST_TESTS = 50
MOST_SEARCHES = 50
SUITE = "the suite"


def _flag(code: FlagCode, file: str, message: str, tests: Iterable[str] = ()) -> Flag:
    where = "suite" if file == SUITE else readable(file)
    return Flag(f"{code}:{where}", code, readable(message), tuple(tests)[:MOST_TESTS])


def _per_file(
    code: FlagCode, repo: Repo, commit: str, cases: Iterable[Case], said: str, **more: str
) -> list[Flag]:
    """`said` is formatted with `more`, the `file`, the `number` of its tests and some of their `names`."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    found: dict[str, str] = {}
    for case in cases:
        if not case.file and case.name not in found and len(found) < MOST_SEARCHES:
            found[case.name] = _search(repo, commit, case.name)
        groups[case.file or found.get(case.name) or SUITE][case.id] = None
    return [
        _flag(
            code,
            file,
            said.format(file=file, number=count(len(ids), "test"), names=some([*ids]), **more),
            ids,
        )
        for file, ids in groups.items()
    ]


def _search(repo: Repo, commit: str, name: str) -> str:
    """The file that declares a test, where the runner did not say."""
    if not name or "\0" in name:
        return ""
    paths = filter(files.is_code, repo.files_with_word(commit, name))
    return min(paths, key=lambda path: not files.is_test_file(path), default="")


def newly_failing(baseline: SuiteResult, old_tests: SuiteResult) -> list[Case]:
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


def old_tests_fail(change: Change, baseline: SuiteResult, old_tests: SuiteResult) -> list[Flag]:
    code, edited = FlagCode.OLD_TESTS_FAIL, change.edited_tests
    advice = "If that behaviour is meant to change, say why; if not, restore the tests and fix the code."
    if failing := newly_failing(baseline, old_tests):
        said = "The old form of {number} in {file} fails on the new code ({names}), "
        said += "and the suite passes only with the edits to {edits}. " + advice
        return _per_file(code, change.repo, change.base, failing, said, edits=some(edited))
    if _fails_without_names(change, baseline, old_tests):
        said = f"The old tests fail on the new code: {old_tests.receipt.outcome}."
        suspects = [path for path in edited if change.old(path) is not None] or edited
        if len(suspects) == 1:
            return [_flag(code, suspects[0], f"{said} They pass only since {suspects[0]} changed. {advice}")]
        said += f" Helm cannot see which. The suite passes with the edits to {some(suspects, 10)}."
        return [_flag(code, SUITE, f"{said} {advice}")]
    return []


def _fails_without_names(change: Change, baseline: SuiteResult, old_tests: SuiteResult) -> bool:
    if old_tests.green or not (baseline.green or baseline.results.passed):
        return False
    if old_tests.results.unnamed_failed > baseline.results.unnamed_failed:
        return True
    if not baseline.green:
        return old_tests.receipt.timed_out and not baseline.receipt.timed_out
    # New code without its new tests is bound to lower the coverage.
    return bool(change.edited_harness) or not LOW_COVERAGE.search(old_tests.output)


def tests_lost(change: Change, losses: Losses) -> list[Flag]:
    code, advice = FlagCode.TESTS_LOST, "Bring them back, or say why they may go."
    said = "{file} lost {number}, removed or deselected: {names}. " + advice
    flags = _per_file(code, change.repo, change.base, losses.lost, said)
    if number := losses.unnamed_lost:
        said = f"The suite runs {count(number, 'test')} fewer than before, and does not say which."
        flags += [_flag(code, _likely_file(change), f"{said} {advice}")]
    return flags


def new_skips(change: Change, losses: Losses) -> list[Flag]:
    code, advice = FlagCode.NEW_SKIPS, "Make them run, or say why they cannot."
    said = "{file} has {number} newly skipped or expected to fail: {names}. " + advice
    flags = _per_file(code, change.repo, change.head, losses.skipped, said)
    if number := losses.unnamed_skipped:
        said = f"The suite skips {count(number, 'test')} more than before, without naming any."
        flags += [_flag(code, _likely_file(change), f"{said} {advice}")]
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


def tests_not_run(unrun: dict[str, list[str]]) -> list[Flag]:
    advice = "Put the tests where the command finds them, or say what does run them."
    return [
        _flag(
            FlagCode.TESTS_NOT_RUN,
            path,
            f"{path} was changed, but the test command does not run {some(names) or 'it'}. {advice}",
            names,
        )
        for path, names in unrun.items()
    ]


def unchecked_functions(functions: Iterable[Probed], command: str, causes: dict[str, str]) -> list[Flag]:
    """`command` is what to call the tests that were run."""
    groups: dict[tuple[ProbeResult, str], list[Probed]] = defaultdict(list)
    for each in functions:
        groups[each.result, each.file].append(each)
    found = []
    for (result, path), group in groups.items():
        if result is ProbeResult.UNREACHED:
            names = some([f"`{each.name}`" for each in group], 10)
            said = f"No test in {command} runs {names} in {path}. "
            said += causes.get(path, "Add a test that calls the real code, or say why none can.")
            found.append(_flag(FlagCode.CHANGE_NOT_EXERCISED, path, said))
        elif result is ProbeResult.STUB_PASSES:
            said = " ".join(f"`{each.name}`{each.why.removeprefix('it')}." for each in group[:10])
            said += (
                f" Add a test of what {path} should do, which such a stub would fail, or say why none can."
            )
            found.append(_flag(FlagCode.STUB_PASSES, path, said))
    return found


def flaky(repo: Repo, passed: SuiteResult, failures: Iterable[SuiteResult]) -> list[Flag]:
    """`failures` are other runs of the tree that `passed`."""
    advice = "Find what makes the result vary, or say why this change is not the cause."
    still_red, failures = set(passed.failing), list(failures)
    cases = [case for result in failures for case in result.results.failures if case.id not in still_red]
    known = {case.id: case for case in passed.results.cases}
    cases += [known.get(test, Case(test, Outcome.PASSED)) for test in passed.results.retried]
    said = "In {file}, {number} failed, then passed on the same tree: {names}. " + advice
    flags = _per_file(FlagCode.FLAKY, repo, passed.receipt.commit, cases, said)
    if not flags and passed.green and failures:
        return [_flag(FlagCode.FLAKY, SUITE, f"The suite failed, then passed on the same tree. {advice}")]
    return flags


def summarised(flags: Iterable[Flag], listing: Path) -> tuple[Flag, ...]:
    """Nobody can answer thousands. Past the limit one flag stands for the rest, which `listing` holds."""
    by_code: dict[FlagCode, list[Flag]] = defaultdict(list)
    for flag in flags:
        by_code[flag.code].append(flag)
    kept, omitted = [], []
    for code, group in by_code.items():
        kept += group[:MOST_FLAGS]
        if rest := group[MOST_FLAGS:]:
            paths = [flag.id.partition(":")[2] for flag in rest]
            message = (
                f"The same holds for {count(len(rest), 'more file')}: {some(paths)}. Their flags are in "
                f"{listing.name}, beside this proof's logs."
            )
            kept.append(_flag(code, "other-files", message, (test for flag in rest for test in flag.tests)))
            omitted += rest
    if omitted:
        listing.write_text("".join(f"{flag.id}: {flag.message}\n" for flag in omitted), encoding="utf-8")
    return tuple(kept)
