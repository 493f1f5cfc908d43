"""Compares the tests that ran before and after a change: which are gone, and which are newly skipped."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from helm_tools.languages import language_of
from helm_tools.languages.common.results import Case, Outcome, Results
from helm_tools.proof import files
from helm_tools.proof.change import Change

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
