"""Reads Node's own runner, in both its formats, and TAP from others such as tape and bats."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from helm_tools.proof.results import Case, Outcome, Results
from helm_tools.proof.runners.signs import COULD_NOT_LOAD, failure_kind
from helm_tools.proof.runners.sources import Sources

TAP = re.compile(r"^(?:TAP version \d+|1\.\.\d+)$", re.MULTILINE)
SPEC = re.compile(r"^\u2139 tests \d+$", re.MULTILINE)
_POINT = re.compile(r"( *)(not )?ok\b(?: \d+)?(?: -)?(?: (.*))?$")
_DIRECTIVE = re.compile(r"(?:^| )# (?:skip|todo)\b.*", re.IGNORECASE)
_SUBTEST = re.compile(r"( *)# Subtest: (.*)")
_DETAIL = re.compile(r" +(location|type|failureType|error): ['\"]?(.*?)['\"]?$")
_SPEC_LINE = re.compile(r"( *)([\u2714\u2716\ufe63\u26a0\u25b6]) (.*?)( \([\d.]+m?s\))?( # .*)?$")
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]s$")


@dataclass
class _Point:
    case: Case
    group: bool = False


def _node_case(path: list[str], outcome: Outcome, said: bool, sources: Sources) -> Case:
    """Node reports a file as a test if it declares none, or crashes. `said`: it could not load."""
    if len(path) == 1 and _SCRIPT.match(path[0]) and (file := sources.path(path[0])):
        return Case(file, Outcome.UNLOADED if said and outcome is Outcome.FAILED else outcome, file=file)
    return Case(" > ".join(path), outcome, path[-1])


def _outcome(failed: bool, excused: bool) -> Outcome:
    return Outcome.SKIPPED if excused else Outcome.FAILED if failed else Outcome.PASSED


def _unloaded(line: str) -> bool:
    return bool(COULD_NOT_LOAD.search(line)) or "SyntaxError: " in line


def read_tap(lines: Iterable[str], sources: Sources) -> Results:
    points: list[_Point] = []
    open_tests: dict[int, str] = {}
    heading, said, partial, node, in_details = "", False, False, False, False
    for line in lines:
        if in_details:
            in_details = line.strip() != "..."
            if detail := _DETAIL.match(line):
                _add_detail(points[-1], detail[1], detail[2], sources)
        elif line.strip() == "---" and line.startswith(" ") and points:
            in_details = True
        elif subtest := _SUBTEST.match(line):
            open_tests[len(subtest[1])], node = subtest[2], True
        elif (point := _POINT.match(line)) and "\t" not in line:
            title, directives = _DIRECTIVE.subn("", point[3] or "")
            outcome = _outcome(bool(point[2]), bool(directives))
            path = [name for depth, name in sorted(open_tests.items()) if depth < len(point[1])]
            open_tests = {depth: name for depth, name in open_tests.items() if depth < len(point[1])}
            if heading and not node:  # tape: a comment names the test, and each point is an assertion
                points.append(_Point(Case(f"{heading} [{title}]", outcome, heading, parent=heading)))
            else:
                path = [re.sub(r"\\([#\\])", r"\1", name) for name in [*path, title]]
                points.append(_Point(_node_case(path, outcome, said, sources)))
            said = False
        elif line.startswith("# "):
            said = said or _unloaded(line)
            heading = line[2:] if heading or not points else ""
        elif line.startswith("Bail out!"):
            partial = True
    cases = tuple(point.case for point in points if not point.group)
    return Results("node:test" if node else "TAP", cases, partial=partial)


def _add_detail(point: _Point, key: str, value: str, sources: Sources) -> None:
    case = point.case
    if key == "location":
        point.case = replace(case, file=sources.path(value.removeprefix("file://").rsplit(":", 2)[0]))
    elif key == "type" and value == "suite":
        point.group = case.outcome is Outcome.PASSED
    elif key == "failureType" and value == "subtestsFailed":
        point.group = True
    elif key == "error" and case.outcome is Outcome.FAILED:
        point.case = replace(case, outcome=failure_kind(value))


def read_spec(lines: Iterable[str], sources: Sources) -> Results:
    """The format that Node 23 and later print by default."""
    cases: list[Case] = []
    groups: dict[int, tuple[str, int]] = {}
    said = recap = False
    for line in lines:
        found = _SPEC_LINE.match(line)
        recap = recap or line == "\u2716 failing tests:"
        if recap or not found:
            said = said or _unloaded(line)
            continue
        depth, mark, title = len(found[1]), found[2], found[3]
        if mark == "\u25b6" and not found[4]:
            groups[depth] = (title, len(cases))
        elif found[4] or found[5]:
            outcome = _outcome(mark == "\u2716", bool(found[5]))
            _, first = groups.pop(depth, ("", len(cases)))
            inner = cases[first:]
            if not inner or (outcome is Outcome.FAILED and not any(case.failed for case in inner)):
                path = [name for level, (name, _) in sorted(groups.items()) if level < depth]
                cases.append(_node_case([*path, title], outcome, said, sources))
            said = False
    return Results("node:test", tuple(cases))
