"""Finds the tests that a change loses or skips, and raises the flags.

Each flag says that the suite was weakened or is blind, in one file.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.languages import language_of
from helm_tools.languages.common.results import Case, Outcome, Results
from helm_tools.proof import files
from helm_tools.proof.change import Change
from helm_tools.proof.model import Flag, FlagCode, Probed, ProbeResult
from helm_tools.proof.passing import LOW_COVERAGE
from helm_tools.proof.receipts import SuiteResult
from helm_tools.shared.text import count, readable, some

MOST_FLAGS = 20  # of one code
MOST_TESTS = 50
MOST_SEARCHES = 50
SUITE = "the suite"
MOST_COMPARISONS = 20_000
_TOKEN = re.compile(r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|\d[\w.]*|\w+""")
_SCAFFOLDING = re.compile(
    r"(?i:assert).*|self|expect|to[A-Z]\w*|\w*[eE]quals?|t|T|testing|Errorf?|Fatalf?|if|pytest|unittest|with"
    r"|def|func|function|fn|const|let|var|async|await|test|it|end|None|is"
)


class _DeclaredTests:
    """The tests in the changed files of one side."""

    def __init__(self, paths: Iterable[str], read: Callable[[str], str | None]) -> None:
        self._paths = [path for path in paths if files.is_code(path)]
        self.read = read

    @cached_property
    def tests(self) -> dict[str, dict[str, str]]:
        return {path: files.declared_tests(path, self.read(path) or "") for path in self._paths}

    def file_of(self, case: Case) -> str:
        if case.file:
            return case.file
        return next((path for path, tests in self.tests.items() if case.name in tests), "")

    def source(self, case: Case) -> str | None:
        """None if its file did not change, or it is made at run time."""
        if not case.name:
            return self.read(case.file) if case.file in self.tests else None
        return self.tests.get(self.file_of(case), {}).get(case.name)

    def as_cases(self, paths: Iterable[str]) -> list[Case]:
        """For a runner that names no tests. A script that declares none is itself one."""
        cases = []
        for path in paths:
            if names := self.tests.get(path):
                cases += [Case(f"{path}::{name}", Outcome.PASSED, name, path) for name in names]
            elif files.holds_cases(path) and (self.read(path) or "").strip():
                cases.append(Case(path, Outcome.PASSED, file=path))
        return cases


@dataclass(frozen=True)
class Losses:
    lost: list[Case]
    skipped: list[Case]
    unnamed_lost: int = 0
    unnamed_skipped: int = 0


def find_losses(change: Change, before: Results, after: Results) -> Losses:
    paths = [*change.test_files, *(path for path in change.code_files if language_of(path).tests_in_source)]
    old, new = _DeclaredTests(paths, change.old), _DeclaredTests(paths, change.new)
    if before.named and after.named and not before.partial:
        lost, skipped = _compare(before.cases, after.cases, old, new)
        if change.suite.quick_command:  # it may not reach every test file that changed
            reached = {old.file_of(case) for case in before.cases}
            unreached = old.as_cases(path for path in paths if path not in reached)
            lost += _compare(unreached, new.as_cases(paths), old, new)[0]
        return Losses(lost, skipped)
    lost = _compare(old.as_cases(paths), new.as_cases(paths), old, new)[0]
    if not (before.runner and after.runner) or (before.partial and not before.cases):
        return Losses(lost, _skipped_in(change, after, new))
    fewer = before.ran + before.skipped - after.ran - after.skipped
    more_skipped = 0 if before.partial else after.skipped - before.skipped
    return Losses(lost, [], 0 if lost else max(min(fewer, before.ran - after.ran), 0), max(more_skipped, 0))


def _skipped_in(change: Change, after: Results, new: _DeclaredTests) -> list[Case]:
    """With no baseline to go by, the skipped tests that the change brought."""
    skipped = [replace(c, file=new.file_of(c)) for c in after.cases if c.outcome is Outcome.SKIPPED]
    return [c for c in skipped if c.file in change.test_files and c.name not in (change.old(c.file) or "")]


def _by_stem(cases: Iterable[Case]) -> dict[str, list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        if case.outcome is not Outcome.UNLOADED or case.name:
            groups[case.stem].append(case)
    return groups


def _pair_up(olds: list[Case], news: list[Case], key: Callable[[Case], object]) -> list[tuple[Case, Case]]:
    """Pairs the cases that share a key, and takes them out of both lists."""
    waiting = defaultdict(list)
    for case in reversed(news):
        waiting[key(case)].append(case)
    pairs, unpaired = [], []
    for case in olds:
        if key(case) and waiting[key(case)]:
            pairs.append((case, waiting[key(case)].pop()))
        else:
            unpaired.append(case)
    olds[:], news[:] = unpaired, [case for group in waiting.values() for case in reversed(group)]
    return pairs


def _is_skipped(case: Case) -> bool:
    return case.outcome is Outcome.SKIPPED


def _compare(
    before: Iterable[Case], after: Iterable[Case], old: _DeclaredTests, new: _DeclaredTests
) -> tuple[list[Case], list[Case]]:
    """The lost tests and the newly skipped ones."""
    before, after = list(before), list(after)
    groups = _by_stem(before)
    # A file that could not load, or a class that could not be set up, stands in for tests that are unknown.
    unloaded = {case.file for case in before if case.outcome is Outcome.UNLOADED and not case.name}
    present = {new.file_of(case) for case in after} if unloaded else set()
    olds = [case for group in groups.values() for case in group if not _is_stand_in(case)]
    olds += [Case(path, Outcome.FAILED, file=path) for path in sorted(unloaded - present - {""})]
    news = [case for group in _by_stem(after).values() for case in group]
    pairs = _pair_up(olds, news, lambda case: (case.id, _is_skipped(case)))
    pairs += _pair_up(olds, news, lambda case: case.id)
    pairs += _pair_up(olds, news, lambda case: (case.stem, _is_skipped(case)))
    pairs += _pair_up(olds, news, lambda case: case.stem)
    pairs += _renamed(olds, news, old, new)
    pairs += _pair_up(olds, news, lambda case: case.name)  # moved, and edited on the way
    # Names that are made at run time may be random. Only their number can be compared.
    made_up = [case for case in olds if old.source(case) is None and not case.parent]
    olds = [case for case in olds if old.source(case) is not None or case.parent]
    unwritten = [case for case in news if new.source(case) is None]
    news = [case for case in news if new.source(case) is not None]
    pairs += _pair_up(made_up, unwritten, lambda case: f"/{case.file}")
    pairs += _pair_up(made_up, unwritten, lambda case: case.file in old.tests)  # their file was moved
    always_skipped = {stem for stem, group in groups.items() if all(map(_is_skipped, group))}
    arrived = [c for c in (*news, *unwritten) if _is_skipped(c) and c.stem not in always_skipped]
    skipped = [now for was, now in pairs if _is_skipped(now) and not _is_skipped(was)]
    skipped += [c for c in arrived if c.file not in unloaded or not c.name or new.source(c) != old.source(c)]
    lost = [replace(case, file=old.file_of(case)) for case in (*olds, *made_up) if not _is_skipped(case)]
    return lost, [replace(case, file=new.file_of(case)) for case in skipped]


def _is_stand_in(case: Case) -> bool:
    return case.failed and (not case.name or case.name.startswith(("setUp", "tearDown")))


def _renamed(
    olds: list[Case], news: list[Case], old: _DeclaredTests, new: _DeclaredTests
) -> list[tuple[Case, Case]]:
    """Pairs by what a test checks. Deleting one test and adding another is no rename."""
    pairs = _pair_up(olds, news, lambda case: case.name and (case.name, case.id.removeprefix(case.stem)))
    if len(olds) * len(news) > MOST_COMPARISONS:
        return pairs
    alike = cache(carries_on)
    for case in list(olds):
        if (source := old.source(case)) is None:
            continue
        heir = next((c for c in news if (text := new.source(c)) is not None and alike(source, text)), None)
        if heir:
            olds.remove(case)
            news.remove(heir)
            pairs.append((case, heir))
    return pairs


def _tokens(source: str) -> tuple[Counter[str], set[str]]:
    """A test's values, and the names that it uses. Comments and docstrings do not count."""
    source = re.sub(r'(?m)^\s*(?:(?:#|//).*|"""[^"]*""")', "", source)
    values: Counter[str] = Counter()
    names = set()
    for token in _TOKEN.findall(source):
        if token[0] in "'\"" or token[0].isdigit():
            values[token.strip("'\"")] += 1
        elif not _SCAFFOLDING.fullmatch(token):
            names.add(token)
    del values[""]
    return values, names


def carries_on(old: str, new: str) -> bool:
    """Whether `new` checks what `old` did: nearly all the same values, and most of the same names."""
    (old_values, old_names), (new_values, new_names) = _tokens(old), _tokens(new)
    kept_values = (old_values & new_values).total() >= 0.8 * old_values.total()
    return kept_values and len(old_names & new_names) >= (0.5 if old_values else 0.7) * len(old_names)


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
