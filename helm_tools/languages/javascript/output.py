"""Reads the output of Jest, Vitest, Mocha, AVA and Node's own runner, and TAP from such as tape and Bats."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from helm_tools.languages.common.language import Runner
from helm_tools.languages.common.results import Case, Outcome, Results, Sources, counted, failure_kind, totals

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
_MOCHA_TEST = re.compile(r" +(?:([\u2713\u2714])|(\d+)\)|-) (.*)")
AVA = re.compile(r"^  \d+ (?:tests? (?:passed|failed|skipped)|uncaught exceptions?)$", re.MULTILINE)
_AVA_TEST = re.compile(
    r"  (?:(\u2718 \[fail\]:|\u2716)|(- \[(?:skip|todo)\]|\u2714 \[expected fail\])|\u2714) (.*)"
)
_AVA_CRASH = re.compile(rf"  [\u2718\u2716] {_FILE} exited with a non-zero exit code")

CANNOT_LOAD = (
    r"Cannot find (?:module|package) |does not provide an export named|Named export '.{1,200}' not found"
    r"|Failed to (?:resolve import|load url)|error TS\d+:"
)
# An assertion that only mentions an import is a real failure.
LOAD_ERROR = r"(?s:(?!.*(?i:assert|expect)).*Cannot find (?:module|package) )"
TAP = re.compile(r"^(?:TAP version \d+|1\.\.\d+)$", re.MULTILINE)
SPEC = re.compile(r"^\u2139 tests \d+$", re.MULTILINE)
_POINT = re.compile(r"( *)(not )?ok\b(?: \d+)?(?: -)?(?: (.*))?$")
_DIRECTIVE = re.compile(r"(?:^| )# (?:skip|todo)\b.*", re.IGNORECASE)
_SUBTEST = re.compile(r"( *)# Subtest: (.*)")
_DETAIL = re.compile(r" +(location|type|failureType|error): ['\"]?(.*?)['\"]?$")
_SPEC_LINE = re.compile(r"( *)([\u2714\u2716\ufe63\u26a0\u25b6]) (.*?)( \([\d.]+m?s\))?( # .*)?$")
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]s$")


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
    """Its default format, as a JSON report would replace the output that says why a test failed."""
    cases: list[Case] = []
    listed: list[Case] = []
    count: Counter[str] = Counter()
    groups: list[str] = []
    previous, failures, recap = "", 0, 0
    for line in lines:
        depth, odd = divmod(len(line) - len(line.lstrip(" ")), 2)
        if re.match(r"  \d+ (?:passing \(.*|pending|failing)$", line):
            count.update(found := totals(line))
            cases, listed, groups, failures, recap = cases + listed, [], [], 0, found.get("failing", 0)
        elif recap:  # each failure is described again
            recap -= bool(re.match(r"  \d+\) ", line))
        elif odd or not 0 < depth <= len(groups) + 1:
            pass  # a test printed it
        elif (test := _MOCHA_TEST.match(line)) and test[2] in (None, str(failures + 1)):
            failures += bool(test[2])
            outcome = Outcome.PASSED if test[1] else Outcome.FAILED if test[2] else Outcome.SKIPPED
            title = _TIME.sub("", test[3])
            listed.append(Case(" > ".join([*groups[: depth - 1], title]), outcome, title))
        elif (depth > 1 or not previous) and not line.lstrip().startswith("at "):
            groups[depth - 1 :] = [line.strip()]
        previous = line
    totals_of = {Outcome.PASSED: "passing", Outcome.SKIPPED: "pending", Outcome.FAILED: "failing"}
    seen = Counter(case.outcome for case in cases)
    real = [case for case in cases if seen[case.outcome] <= count[totals_of[case.outcome]]]
    return counted("Mocha", real, passed=count["passing"], skipped=count["pending"], failed=count["failing"])


def read_ava(lines: Iterable[str], sources: Sources) -> Results:
    listed: list[tuple[str, Outcome]] = []
    unloaded, headings = [], set()
    for line in lines:
        if found := _AVA_CRASH.match(line):
            unloaded.append(_case(found[1], [], Outcome.UNLOADED, sources))
        elif found := _AVA_TEST.match(line):
            outcome = Outcome.FAILED if found[1] else Outcome.SKIPPED if found[2] else Outcome.PASSED
            listed.append((_TIME.sub("", found[3]), outcome))
        elif listed and re.match(r"  \S", line):
            headings.add(line[2:])
    cases = []
    for title, outcome in listed:
        # A failure's message follows its title, which the recap then gives alone.
        starts = (title[: space.start()] for space in reversed(list(re.finditer(" |$", title))))
        whole = next(filter(headings.__contains__, starts), title) if outcome is Outcome.FAILED else title
        path = whole.split(" \u203a ")
        cases.append(Case(" > ".join(path), outcome, path[-1]))
    return Results("AVA", (*cases, *unloaded))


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
    return bool(re.search(CANNOT_LOAD, line)) or "SyntaxError: " in line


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
        point.case = replace(case, outcome=failure_kind(value, LOAD_ERROR))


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


RUNNERS = (
    Runner("TAP", TAP, read_tap),
    Runner("node:test", SPEC, read_spec),
    Runner("Jest", JEST, read_jest),
    Runner("Vitest", VITEST, read_vitest),
    Runner("Mocha", MOCHA, read_mocha),
    Runner("AVA", AVA, read_ava),
)
