"""Reads the output of Jest, Vitest and Mocha."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from helm_tools.proof.results import Case, Outcome, Results, counted
from helm_tools.proof.runners.signs import totals
from helm_tools.proof.runners.sources import Sources

_FILE = r"(\S.*?\.[cm]?[jt]sx?)"
_TIME = re.compile(r" (?:\([\d.]+ ?m?s\)|[\d.]+m?s)$")

JEST = re.compile(r"^Tests: +(.*\d+ total)$", re.MULTILINE)
_JEST_FILE = re.compile(rf" ?(?:PASS|FAIL) +(?:\S+ +)??{_FILE}(?: \(.*\))?$")
_JEST_TEST = re.compile(r"( +)(?:([\u2713\u2715])|\u25cb skipped|\u270e todo) (.*)")
_JEST_FAILURE = re.compile(r"  \u25cf (?!Console$)(.*)")
_JEST_MARKS = {"\u2713": Outcome.PASSED, "\u2715": Outcome.FAILED}

VITEST = re.compile(r"^ +Tests {2}(no tests|.*\(\d+\))$", re.MULTILINE)
_VITEST_TEST = re.compile(rf" ([\u2713\u00d7\u2193\u25a1]) +(?:\|.*?\| )?{_FILE}(?::\d+:\d+)? > (.*)")
_VITEST_FAILURE = re.compile(rf" FAIL +(?:\|.*?\| )?{_FILE}(?: > (.*)| \[ .* \])$")
_VITEST_MARKS = {"\u2713": Outcome.PASSED, "\u00d7": Outcome.FAILED}
_VITEST_RETRY = re.compile(r" \(retry x\d+\)")

MOCHA = re.compile(r"^  \d+ passing \(\d+m?[sm]\)$", re.MULTILINE)


def _case(file: str, path: list[str], outcome: Outcome, sources: Sources) -> Case:
    file = sources.path(file) or file
    return Case(" > ".join([file, *path]), outcome, path[-1] if path else "", file)


def _with_totals(runner: str, listed: list[Case], failures: list[Case], count: Counter[str]) -> Results:
    """Failures are described again after the list, and a quiet run describes nothing else."""
    failed = {case.id for case in listed if case.failed}
    more = {case.id: case for case in failures if case.id not in failed}
    skipped = count["skipped"] + count["todo"]
    cases = [*listed, *more.values()]
    return counted(runner, cases, passed=count["passed"], skipped=skipped, failed=count["failed"])


def read_jest(lines: Iterable[str], sources: Sources) -> Results:
    listed: list[Case] = []
    failures: list[Case] = []
    count: Counter[str] = Counter()
    groups: dict[int, str] = {}
    file, listing = "", False
    for line in lines:
        if found := _JEST_FILE.match(line):
            file, listing, groups = found[1], True, {}
        elif summary := JEST.match(line):
            count.update(totals(summary[1]))
        elif file and (found := _JEST_FAILURE.match(line)):
            listing = False
            if found[1] == "Test suite failed to run":
                failures.append(_case(file, [], Outcome.UNLOADED, sources))
            else:
                failures.append(_case(file, found[1].split(" \u203a "), Outcome.FAILED, sources))
        elif listing and (found := _JEST_TEST.match(line)):
            path = [name for depth, name in sorted(groups.items()) if depth < len(found[1])]
            outcome = _JEST_MARKS.get(found[2], Outcome.SKIPPED)
            listed.append(_case(file, [*path, _TIME.sub("", found[3])], outcome, sources))
        elif listing := listing and line.startswith(" "):
            groups[len(line) - len(line.lstrip())] = line.strip()
    # Jest marks other remarks, such as open handles, in the same way as a failure.
    real = [case for case in failures if count["failed"] or case.outcome is Outcome.UNLOADED]
    return _with_totals("Jest", listed, real, count)


def read_vitest(lines: Iterable[str], sources: Sources) -> Results:
    listed: list[Case] = []
    failures: list[Case] = []
    retried: list[str] = []
    count: Counter[str] = Counter()
    for line in lines:
        if found := _VITEST_TEST.match(line):
            title, retries = _VITEST_RETRY.subn("", found[3])
            outcome = _VITEST_MARKS.get(found[1], Outcome.SKIPPED)
            listed.append(_case(found[2], _TIME.sub("", title).split(" > "), outcome, sources))
            if retries and outcome is Outcome.PASSED:
                retried.append(listed[-1].id)
        elif found := _VITEST_FAILURE.match(line):
            path = found[2].split(" > ") if found[2] else []
            failures.append(_case(found[1], path, Outcome.FAILED if path else Outcome.UNLOADED, sources))
        elif summary := VITEST.match(line):
            count.update(totals(summary[1]))
    return replace(_with_totals("Vitest", listed, failures, count), retried=tuple(retried))


def read_mocha(lines: Iterable[str], sources: Sources) -> Results:
    """Its totals only."""
    count: Counter[str] = Counter()
    for line in lines:
        if re.match(r"  \d+ (?:passing \(.*|pending|failing)$", line):
            count.update(totals(line))
    return counted("Mocha", [], passed=count["passing"], skipped=count["pending"], failed=count["failing"])
