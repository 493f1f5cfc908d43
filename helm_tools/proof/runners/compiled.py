"""Reads the output of `go test` and `cargo test`."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from helm_tools.proof.results import Case, Outcome, Results, counted
from helm_tools.proof.runners.signs import totals
from helm_tools.proof.runners.sources import Sources
from helm_tools.shared.text import readable

GO = re.compile(
    r'^(?:ok  |FAIL|\?   )\t\S+(?:\t| \[)|"Output":"(?:ok  |FAIL|\?   )\\t\S+(?:\\t| \[)', re.MULTILINE
)
_GO_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(.*)")
_GO_TEST = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_GO_OUTCOMES = {"PASS": Outcome.PASSED, "FAIL": Outcome.FAILED, "SKIP": Outcome.SKIPPED}

CARGO = re.compile(r"^test result: \w+\. (\d+ passed; .*)|^error: could not compile `", re.MULTILINE)
_CARGO_TARGET = re.compile(r" +(?:Running (?:unittests )?(\S+)|Doc-tests )")
_CARGO_TEST = re.compile(r"(?:test (.+?) \.\.\. (ok|FAILED|ignored)\b|(\S.*) --- FAILED$)")
_CARGO_EXTRAS = re.compile(r" \(line \d+\)| - (?:should panic|compile fail|compile)$")
_CARGO_OUTCOMES = {"ok": Outcome.PASSED, "ignored": Outcome.SKIPPED}


def _go_lines(lines: Iterable[str]) -> Iterable[str]:
    """`go test -json` wraps each line, and mixes the lines of its packages."""
    packages: dict[str, list[str]] = {}
    for line in lines:
        if not line.startswith('{"'):
            yield line
            continue
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if "--- " in (text := readable(str(event.get("Output"))).rstrip()) or _GO_PACKAGE.match(text):
            packages.setdefault(str(event.get("Package")), []).append(text)
    for texts in packages.values():
        yield from texts


def read_go(lines: Iterable[str], sources: Sources) -> Results:
    cases: list[Case] = []
    tests: list[tuple[str, Outcome]] = []
    quiet_packages, partial = 0, False
    for line in _go_lines(lines):
        if found := _GO_TEST.search(line):
            tests.append((found[2], _GO_OUTCOMES[found[1]]))
        elif found := _GO_PACKAGE.match(line):
            verdict, package, rest = found.groups()
            cases += [_go_case(package, test, outcome) for test, outcome in tests]
            if verdict == "FAIL" and not any(outcome is Outcome.FAILED for _, outcome in tests):
                cases.append(Case(package, Outcome.UNLOADED if "failed]" in rest else Outcome.FAILED))
            quiet_packages += verdict == "ok  " and not tests and "no tests to run" not in rest
            tests = []
        elif line.startswith("panic: "):
            partial = True
    return Results("go test", tuple(cases), unnamed_passed=quiet_packages, partial=partial)


def _go_case(package: str, test: str, outcome: Outcome) -> Case:
    name, slash, _ = test.partition("/")
    return Case(f"{package}.{test}", outcome, name, parent=f"{package}.{name}" if slash else "")


def read_cargo(lines: Iterable[str], sources: Sources) -> Results:
    cases: list[Case] = []
    count: Counter[str] = Counter()
    target, partial = "", False
    for line in lines:
        if found := _CARGO_TARGET.match(line):
            target = found[1] or ""
        elif found := CARGO.match(line):
            count.update(totals(found[1] or ""))
            if not found[1]:
                cases.append(Case(line.split("`")[1], Outcome.UNLOADED))
        elif found := _CARGO_TEST.match(line):
            test = _CARGO_EXTRAS.sub("", found[1] or found[3])
            outcome = _CARGO_OUTCOMES.get(found[2], Outcome.FAILED)
            # A unit test may live in any file of its crate.
            file = sources.path(target) if target.startswith("tests/") else ""
            cases.append(Case(f"{file}::{test}" if file else test, outcome, test.rpartition("::")[2], file))
        elif line.startswith("error: "):
            partial = line.startswith("error: test failed")  # --no-fail-fast ends with a list instead
    results = counted(
        "cargo test", cases, passed=count["passed"], skipped=count["ignored"], failed=count["failed"]
    )
    return replace(results, partial=partial)
