"""Reads the output of unittest, and of pytest where its report could not be had."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from helm_tools.proof.results import Case, Outcome, Results, counted
from helm_tools.proof.runners.signs import failure_kind, totals
from helm_tools.proof.runners.sources import Sources

UNITTEST = re.compile(r"^Ran (\d{1,9}) tests? in [\d.]+s$", re.MULTILINE)
_TEST = r"([\w.]+) \(([\w.]+)\)"
_STARTED = re.compile(rf"{_TEST}(?: \.\.\.|$)")
_HEADING = re.compile(rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_TEST}")
_SKIPPED = re.compile(r"(?:^|\.\.\. )(?:skipped ['\"].*|expected failure)$")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$")
_LOADER = re.compile(r"unittest\.loader\.\w+")

PYTEST = re.compile(
    r"^(?:=+ )?((?:\d{1,9} [a-z]+(?: passed)?(?:, )?)+|no tests ran) in [\d.]+s\b", re.MULTILINE
)
_PYTEST_FAILURE = re.compile(r"(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - (.*))?$")


def read_unittest(lines: Iterable[str], sources: Sources) -> Results:
    cases: dict[str, Case] = {}
    count: Counter[str] = Counter()
    current = failing = previous = ""
    summing_up = False
    for line in lines:
        if (found := _HEADING.match(line)) and previous.startswith("====="):
            case = _unittest_case(found[1], found[2], Outcome.FAILED, sources)
            cases[case.id], current, failing = case, "", case.id
        elif ran := UNITTEST.match(line):
            count["ran"] += int(ran[1])
            current, failing, summing_up = "", "", True
        elif summing_up and (verdict := _VERDICT.match(line)):
            count.update({k: int(n) for k, n in re.findall(r"(\w[\w ]*)=(\d{1,9})", verdict[1] or "")})
            summing_up = False
        elif failing:
            if failure_kind(line) is Outcome.UNLOADED:
                cases[failing] = replace(cases[failing], outcome=Outcome.UNLOADED)
        else:
            if (found := _STARTED.match(line)) and _names_a_test(found[1], found[2], line):
                case = _unittest_case(found[1], found[2], Outcome.PASSED, sources)
                cases[case.id], current = case, case.id
            if current and _SKIPPED.search(line):
                cases[current] = replace(cases[current], outcome=Outcome.SKIPPED)
        previous = line
    return _unittest_totals(list(cases.values()), count)


def _names_a_test(name: str, owner: str, line: str) -> bool:
    """A test can print a line of the same shape."""
    return " ..." in line or owner.endswith(f".{name}") or name.startswith("test")


def _unittest_case(name: str, owner: str, outcome: Outcome, sources: Sources) -> Case:
    if _LOADER.match(owner):
        kind = Outcome.UNLOADED if outcome is Outcome.FAILED else outcome
        return Case(name, kind, file=sources.module(name)[0])
    owner = owner.removesuffix(f".{name}")  # Python 3.11 and later repeat the name
    return Case(f"{owner}.{name}", outcome, name, sources.module(owner)[0])


def _unittest_totals(cases: list[Case], count: Counter[str]) -> Results:
    failed = sum(case.failed for case in cases)
    skipped = count["skipped"] + count["expected failures"]
    unexplained = 0 if failed else count["failures"] + count["errors"] + count["unexpected successes"]
    if len(cases) >= count["ran"]:
        return Results("unittest", tuple(cases), unnamed_failed=unexplained)
    passed = count["ran"] - failed - unexplained - skipped
    return counted("unittest", cases, passed=passed, skipped=skipped, failed=unexplained)


def read_pytest(lines: Iterable[str], sources: Sources) -> Results:
    cases: dict[str, Case] = {}
    count: Counter[str] = Counter()
    for line in lines:
        if summary := PYTEST.match(line):
            count.update(totals(summary[1]))
        elif found := _PYTEST_FAILURE.match(line):
            test = found[1]
            stem = test.partition("[")[0]
            file, _, names = stem.partition("::")
            outcome = failure_kind(found[2] or "") if names else Outcome.UNLOADED
            cases[test] = Case(test, outcome, names.rpartition("::")[2], sources.path(file), stem)
    failed = count["failed"] + count["error"] + count["errors"]
    return counted(
        "pytest",
        cases.values() if failed else [],
        passed=count["passed"] + count["xpassed"],
        skipped=count["skipped"] + count["xfailed"],
        failed=0 if cases else failed,
    )
