"""JavaScript and TypeScript, with npm, pnpm, Yarn and Bun, and Jest, Vitest, Mocha, AVA and Node's runner."""

import contextlib
import json
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from helm_tools.languages.common.functions import SCALARS, Functions, Kind
from helm_tools.languages.common.language import TEST_NAME, Language, Read, Runner
from helm_tools.languages.common.project import Commands, Toolbox, Tree, version_of
from helm_tools.languages.common.results import Case, Outcome, Results, Sources, counted, failure_kind, totals
from helm_tools.languages.common.selection import Selection, with_files
from helm_tools.languages.common.syntax import (
    Node,
    assigns,
    calls_of,
    calls_with_title,
    functions_named,
    only_inserts,
    parent_kind,
    text_of,
    with_flag,
)

# Drafting commands

MANIFEST = "package.json"
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
# Neither form writes a lock file, which would end up in the pull request.
_INSTALL = {
    "npm": ("npm ci", "npm install --no-package-lock"),
    "pnpm": ("pnpm install --frozen-lockfile", "pnpm install --no-lockfile"),
    "yarn": ("yarn install --frozen-lockfile", "yarn install --no-lockfile"),
    "bun": ("bun install --frozen-lockfile", "bun install --no-save"),
}
_EVERY_PACKAGE = {
    "npm": "npm test --workspaces --if-present",
    "pnpm": "pnpm --recursive --no-bail test",
    "yarn": "yarn workspaces run test",
    "bun": "bun run --filter '*' test",
}


def _commands(tree: Tree) -> Commands | None:
    manager = _manager(tree)
    found = _install_and_test(tree, manager)
    if not (found and _tests_need_a_build(tree)):
        return found
    setup = " && ".join(filter(None, [found.setup, f"{manager} run build"]))
    why = "; ".join(filter(None, [found.setup_source, "the tests import what the build makes"]))
    return replace(found, setup=setup, setup_source=why)


def _tests_need_a_build(tree: Tree) -> bool:
    """They import the package, whose entry point is not committed, and no script builds it on the way."""
    main = tree.manifest(MANIFEST, "main")
    if not (isinstance(main, str) and tree.manifest(MANIFEST, "scripts", "build")):
        return False
    main = posixpath.normpath(main)
    earlier = (str(tree.manifest(MANIFEST, "scripts", name)) for name in ("prepare", "pretest", "test"))
    if tree.first(main, f"{main}.js", f"{main}/index.js") or any("build" in each for each in earlier):
        return False
    built = re.escape(main.partition("/")[0])
    return tree.mentions(rf"(require\(|from )[\"']\.\.(/|/{built}(/.*)?)?[\"']", "test/*", "tests/*")


def _install_and_test(tree: Tree, manager: str) -> Commands | None:
    if not (test := _test(tree, manager)):
        return None
    lock = tree.first(*(name for name, owner in _LOCKS.items() if owner == manager))
    if lock:
        install = "yarn install --immutable" if _is_modern_yarn(tree, manager) else _INSTALL[manager][0]
        return Commands(*test, install, f"{lock} is {manager}'s")
    if _is_workspace(tree) or any(
        tree.manifest(MANIFEST, key) for key in ("dependencies", "devDependencies")
    ):
        install = "yarn install" if _is_modern_yarn(tree, manager) else _INSTALL[manager][1]
        return Commands(*test, install, f"{MANIFEST} has dependencies, and there is no lock file")
    return Commands(*test)


def _manager(tree: Tree) -> str:
    declared = str(tree.manifest(MANIFEST, "packageManager")).partition("@")[0]
    if declared in _INSTALL:
        return declared
    return _LOCKS.get(tree.first(*_LOCKS) or "", "pnpm" if "pnpm-workspace.yaml" in tree.files else "npm")


def _is_modern_yarn(tree: Tree, manager: str) -> bool:
    declared = str(tree.manifest(MANIFEST, "packageManager"))
    return manager == "yarn" and (".yarnrc.yml" in tree.files or bool(re.match(r"yarn@[2-9]", declared)))


def _is_workspace(tree: Tree) -> bool:
    return "pnpm-workspace.yaml" in tree.files or bool(tree.manifest(MANIFEST, "workspaces"))


def _test(tree: Tree, manager: str) -> tuple[str, str] | None:
    for name in ("test", "test:ci", "test:unit"):
        script = tree.manifest(MANIFEST, "scripts", name)
        # `npm init` writes a script that only fails, and one that watches never ends.
        if script and not re.search(r"no test specified|--watch(All)?(\s|$)", str(script)):
            is_short = name == "test" and manager != "bun"  # `bun test` is Bun's own runner
            return f"{manager} {'' if is_short else 'run '}{name}", f'the "{name}" script in {MANIFEST}'
    if _is_workspace(tree) and tree.mentions('"test" *:', f"*/{MANIFEST}"):
        modern = "yarn workspaces foreach --all run test" if _is_modern_yarn(tree, manager) else None
        return modern or _EVERY_PACKAGE[manager], 'the workspace\'s packages have "test" scripts'
    scripts = ("*.js", "*.mjs", "*.cjs", "*.ts")
    for runner, command in (("node", "node --test"), ("bun", "bun test")):
        if MANIFEST in tree.files and tree.mentions(f"[\"']{runner}:test[\"']", *scripts):
            return command, f"the tests import {runner}:test"
    return None


# package.json

_PACKAGE_KEYS = ("jest", "vitest", "mocha", "ava", "tap", "nyc", "c8")


def _take(into: dict[str, Any], donor: dict[str, Any], keys: Collection[str]) -> None:
    for key in keys:
        if key in donor:
            into[key] = donor[key]
        else:
            into.pop(key, None)


def _package_data(text: str) -> dict[str, Any]:
    """npm reads past a byte order mark."""
    return dict(json.loads(text.removeprefix("\ufeff")))


def _scripts(text: str) -> dict[str, str]:
    """Empty if the package.json cannot be read."""
    try:
        return {name: str(script) for name, script in dict(_package_data(text)["scripts"]).items()}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _swap_test_settings(text: str, donor: str, tasks: Collection[str]) -> str:
    try:
        mixed, other = _package_data(text), _package_data(donor or "{}")
        scripts = dict(mixed.get("scripts", {}))
        _take(scripts, dict(other.get("scripts", {})), sorted(tasks))
    except (ValueError, TypeError, RecursionError):
        return text
    _take(mixed, other, _PACKAGE_KEYS)
    if scripts or "scripts" in mixed:
        mixed["scripts"] = scripts
    return text if mixed == _package_data(text) else json.dumps(mixed, indent=2) + "\n"


def _tasks(arguments: list[str], read: Read) -> Iterator[tuple[str, str]]:
    scripts = _scripts(read(MANIFEST))
    name = next((word for word in arguments if word not in ("run", "run-script")), "")
    name = "test" if name == "t" else name
    if scripts and name and not re.search(r"build|compile|install", name):
        yield from ((each, scripts.get(each, "")) for each in (f"pre{name}", name, f"post{name}"))


# Reading source

_REACHES_OUT = re.compile(
    r"\.only\b|\bonly:|\b(?:before|after)(?:Each|All)?\(|process\.(?:exit|on|env)|\bmock\(|spyOn|\.extend\("
    r"|\bglobal(?:This)?\b|prototype|require\.cache|Object\.(?:assign|defineProp)|\bdelete\b"
)


def _tests(root: Node) -> Iterator[tuple[str, str]]:
    yield from calls_with_title(
        root, r"(?:t\.)?x?(?:it|test|specify)(?:\.\w+)*", "call_expression", "function"
    )
    yield from functions_named(root, r"[Tt]est\w*", "function_declaration")


def _only_adds_tests(path: str, old: Node, new: Node) -> bool:
    is_suite = TEST_NAME.search(path) or re.search(r"(?:^|/)(?:tests?|__tests__)/[^/]+s$", path)
    return bool(is_suite) and only_inserts(old, new, _is_harmless, _is_remark)


def _is_remark(node: Node) -> bool:
    """Not a comment such as `@jest-environment`, which a runner obeys."""
    if node.kind() == "comment":
        return "@" not in node.text()
    return node.kind() == "expression_statement" and node.text().rstrip(";")[1:-1] == "use strict"


def _is_import(statement: Node) -> bool:
    """At the top level, and for the sake of the names that it binds."""
    values = [text_of(each, "value") for each in statement.named_children()]
    requires = values and all(re.fullmatch(r"require\(['\"][^'\"]+['\"]\)", value) for value in values)
    binds = any(each.kind() == "import_clause" for each in statement.children())
    return parent_kind(statement) == "program" and bool(binds or requires)


def _is_harmless(node: Node) -> bool:
    if parent_kind(node) in ("import_clause", "named_imports", "object_pattern"):
        return any(map(_is_import, node.ancestors()))
    if node.kind() == "expression_statement" and re.match(r"(?:test|it|describe)[.(]", node.text()):
        is_call = node.children()[0].kind() == "call_expression"
        return is_call and not assigns(node) and not _REACHES_OUT.search(node.text())
    return _is_import(node)


# Running the suite

_LAUNCHER = r"(?:(?:npx(?: --?[\w-]+)*|bunx|yarn|pnpm(?: exec)?|(?:uv|poetry|pipenv|pdm) run) )?(?:\S*/)?"
# The runner, the flag to add after it, and the arguments that make it needless or wrong.
_FLAGS = [
    (f"{_LAUNCHER}jest", "--verbose=true", r"--verbose|--json|--reporters"),
    (f"{_LAUNCHER}vitest(?: run)?+", "--reporter=verbose", r"--reporter"),
    (f"{_LAUNCHER}_?mocha", "--reporter=spec", r"--reporter|-R\b"),
]
_TEST_SCRIPT = r"(?:(?P<npm>npm) (?:run(?:-script)? )?|(?:yarn|pnpm) (?:run )?)(?P<script>test[\w:-]*)"


def _verbose_command(command: str, checkout: Path) -> str:
    for runner, flag, needless in _FLAGS:
        command = with_flag(command, runner, flag, needless)
    for call, end in calls_of(_TEST_SCRIPT, command):
        elsewhere = re.search(r"\bcd |--prefix|--workspace| -w\b", command[:end])
        if not (elsewhere or "--reporter" in call["arguments"]) and (
            extra := _flag_for(call["script"], checkout)
        ):
            dashes = " --" if call["npm"] and "--" not in call["arguments"].split() else ""
            command = f"{command[:end]}{dashes} {extra}{command[end:]}"
    return command


def _flag_for(name: str, checkout: Path) -> str | None:
    """Arguments reach only the last command of a package's script."""
    with contextlib.suppress(OSError):
        script = _scripts((checkout / MANIFEST).read_text("utf-8", "replace")).get(name, "").rstrip()
        for runner, flag, needless in _FLAGS:
            for call, end in calls_of(runner, script):
                if end == len(script) and not re.search(needless, call["arguments"]):
                    return flag
    return None


def _prune_caches(checkout: Path) -> list[str]:
    if not (modules := checkout / "node_modules").is_symlink():
        for name in (".cache", ".vite", ".vite-temp"):
            shutil.rmtree(modules / name, ignore_errors=True)
    return []


def _versions(command: str, runner: str, toolbox: Toolbox) -> dict[str, str]:
    found = version_of("node", r"\b(?:node|npm|npx|yarn|pnpm|jest|vitest|mocha|ava|tape)\b")(
        command, runner, toolbox
    )
    for package in re.findall(r"\b(?:jest|vitest|mocha|ava)\b", f"{command} {runner}".lower()):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            manifest = toolbox.checkout / "node_modules" / package / MANIFEST
            found[package] = str(json.loads(manifest.read_bytes())["version"])
    return found


# Reading the output of Jest, Vitest, Mocha and AVA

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


# Reading Node's own runner, in both its formats, and TAP from others such as tape and Bats

_CANNOT_LOAD = (
    r"Cannot find (?:module|package) |does not provide an export named|Named export '.{1,200}' not found"
    r"|Failed to (?:resolve import|load url)|error TS\d+:"
)
# An assertion that only mentions an import is a real failure.
_LOAD_ERROR = r"(?s:(?!.*(?i:assert|expect)).*Cannot find (?:module|package) )"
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
    return bool(re.search(_CANNOT_LOAD, line)) or "SyntaxError: " in line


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
        point.case = replace(case, outcome=failure_kind(value, _LOAD_ERROR))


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


# Probes

_FUNCTIONS = Functions(
    kinds=(
        "function_declaration",
        "function_expression",
        "generator_function_declaration",
        "generator_function",
        "arrow_function",
        "method_definition",
    ),
    abort='eval("process.kill(process.pid, 9)")',  # runners replace process.exit; eval needs no Node types
    values={
        **SCALARS,
        Kind.LIST: ("[]", "[0]"),
        Kind.MAP: ("{}",),
        Kind.UNKNOWN: ("undefined", "0", "1", '"x"', "[]", "{}"),
        Kind.NOTHING: ("",),
    },
    statement="if (Math.PI) {{ {}; }}",
    expression="({})",
    type_error=r"\berror\W+TS\d+:",
    missing_name=r"(\w+)\)? is not (?:a function|a constructor|defined)|provide an export named '(\w+)'"
    r"|has no exported member '(\w+)'|Property '(\w+)' does not exist",
)
_NPX = r"(?:npx |(?:pnpm|yarn) (?:exec )?)?(?:\S*/)?"
_TAKES_FILES = rf"node(?: -\S+)* --test|{_NPX}(?:jest|vitest(?: run)?|mocha|ava|tape?)"


def _fail_fast(command: str) -> str:
    command = with_flag(command, f"{_NPX}(?:jest|mocha)", "--bail", unless="--bail")
    return with_flag(command, f"{_NPX}vitest(?: run)?", "--bail=1", unless="--bail")


def _only_tests(command: str, selection: Selection) -> str:
    """A package's script is written out, since more arguments would only add to the files that it names."""
    for call, end in calls_of(_TEST_SCRIPT, command):
        script = _scripts(selection.read(MANIFEST)).get(call["script"], "")
        if not call["arguments"] and any(calls_of(_TAKES_FILES, script)):
            command = (
                f'{command[: call.start()]}(PATH="$PWD/node_modules/.bin:$PATH"; {script}){command[end:]}'
            )
    return with_files(command, _TAKES_FILES, selection)


LANGUAGE = Language(
    suffixes=dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript")
    | dict.fromkeys((".ts", ".mts", ".cts"), "typescript")
    | {".tsx": "tsx"},
    test_files=r"\.(?:test|spec)\.[cm]?[jt]sx?$",
    runner_config=r"\.mocharc.*|\.taprc|\.[cn]\w{1,2}rc(?:\.json)?|setupTests\.\w+"
    r"|(?:jest|vitest|karma|playwright|cypress|ava)[.-][^/]*(?:conf|setup|workspace)[^/]*",
    build_config=r"(?:vite|babel)\.config\.\w+|\.babelrc.*|\.swcrc|[jt]sconfig.*\.json",
    dependency_files=r"bun\.lockb|npm-shrinkwrap\.json|package\.json|pnpm-workspace\.yaml|\.npmrc|\.nvmrc",
    not_product=r"(?:^|/)[Gg](?:ulp|runt)file\.\w+$|\.(?:config|conf|d)\.[cm]?[jt]s$",
    manifests={MANIFEST: _swap_test_settings},
    find_tests=_tests,
    only_adds_tests=_only_adds_tests,
    imports_by_path=True,
    detects_runner=r"JEST_WORKER_ID|NODE_TEST_CONTEXT|env\.VITEST|NODE_ENV *[!=]==? *['\"]test"
    r"|typeof (?:jest|vi)\b|\b(?:assert|expect)(?:\)?\.\w+)+ *=[^=]",
    broken_source='throw new Error("{notice}");\n',
    launchers=r"npx|(?:.*/)?(?:node|tsx|ts-node)",
    task_runners=dict.fromkeys(_INSTALL, _tasks),
    verbose_command=_verbose_command,
    runner_variables="NODE_(?:PATH|OPTIONS|ENV)",
    unset_variables=("NODE_TEST_CONTEXT",),
    dependency_folders=("node_modules", ".yarn"),
    prune_caches=_prune_caches,
    runners=(
        Runner("TAP", TAP, read_tap),
        Runner("node:test", SPEC, read_spec),
        Runner("Jest", JEST, read_jest),
        Runner("Vitest", VITEST, read_vitest),
        Runner("Mocha", MOCHA, read_mocha),
        Runner("AVA", AVA, read_ava),
    ),
    cannot_start=r"^npm (?:ERR!|error) (?:Missing script|code ENOENT)|^Error: no test specified"
    r"|Validation Error:$|^failed to load config from|Startup Error",
    cannot_load=_CANNOT_LOAD,
    load_error=_LOAD_ERROR,
    stopped_early=r"^\W*ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL",
    low_coverage="coverage threshold for|ERROR: Coverage for",
    programs=("node",),
    versions=_versions,
    project_files=(MANIFEST,),
    infer_commands=_commands,
    # pnpm would otherwise make its store inside the worktree.
    caches={"YARN_CACHE_FOLDER": "yarn", "npm_config_cache": "npm", "npm_config_store_dir": "pnpm"},
    toolchain_folders=(".cache/ms-playwright", ".local/share/fnm", ".nvm/versions", ".volta"),
    toolchain_variables=("NODE_EXTRA_CA_CERTS",),
    functions=_FUNCTIONS,
    fail_fast=_fail_fast,
    only_tests=_only_tests,
)
