"""Go."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from helm_tools.languages.common.functions import SCALARS, Functions, declared_kind
from helm_tools.languages.common.language import TEST_NAME, Language, Runner
from helm_tools.languages.common.project import Commands, Tree, version_of
from helm_tools.languages.common.results import Case, Outcome, Results, Sources
from helm_tools.languages.common.selection import Selection
from helm_tools.languages.common.syntax import (
    Node,
    assigns,
    functions_named,
    only_inserts,
    parse,
    text_of,
    walk,
    with_flag,
)
from helm_tools.shared.text import readable

_SUMMARY = re.compile(
    r'^(?:ok  |FAIL|\?   )\t\S+(?:\t| \[)|"Output":"(?:ok  |FAIL|\?   )\\t\S+(?:\\t| \[)', re.MULTILINE
)
_GO_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(.*)")
_GO_TEST = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_GO_OUTCOMES = {"PASS": Outcome.PASSED, "FAIL": Outcome.FAILED, "SKIP": Outcome.SKIPPED}
_TEST = r"(?!TestMain$)(?:Test|Example|Fuzz)\w*"


def _commands(tree: Tree) -> Commands | None:
    if "go.mod" not in tree.files:
        return None
    download = "go.sum" in tree.files and "vendor/modules.txt" not in tree.files
    return Commands(
        "go test ./...", "go.mod is Go's", "go mod download" if download else None, "go.sum is Go's"
    )


def _only_adds_tests(path: str, old: Node, new: Node) -> bool:
    return bool(TEST_NAME.search(path)) and only_inserts(old, new, _is_harmless_test, _is_preamble)


def _is_harmless_test(node: Node) -> bool:
    is_test = node.kind() == "function_declaration" and re.fullmatch(
        rf"{_TEST}|Benchmark\w*", text_of(node, "name")
    )
    return bool(is_test) and not assigns(node) and not re.search(r"os\.(?:Exit|Setenv|Chdir)", node.text())


def _is_preamble(node: Node) -> bool:
    if node.kind() == "import_declaration":
        return not any(spec.field("name") for spec in walk(node, "import_spec"))
    is_remark = node.kind() == "comment" and not node.text().startswith(("//go:", "// +build"))
    return is_remark or node.kind() == "package_clause" or not node.text().strip()


def _variables(checkout: Path, environ: Mapping[str, str]) -> dict[str, str]:
    return {"GOFLAGS": "-v -count=1"} if (checkout / "go.mod").exists() and "GOFLAGS" not in environ else {}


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


def _values(result: str) -> tuple[str, ...]:
    """Zero values, and for a first result that has one, another."""
    root = parse(f"package p\nfunc f() {result} {{}}", "go")
    listed = walk(root, "parameter_declaration", skip=("parameter_declaration",))
    types = [text_of(each, "type") for each in listed for _ in each.field_children("name") or [each]]
    first, *rest = (_type_values(each) for each in (types if result.startswith("(") else [result]))
    return tuple(", ".join([value, *(each[0] for each in rest)]) for value in first)


def _type_values(name: str) -> tuple[str, ...]:
    if re.match(r"\*|\[\]|map\[|func\b|chan\b|(?:error|any)$", name):
        return ("nil", f"{name}{{}}") if name.startswith(("[]", "map[")) else ("nil",)
    return SCALARS.get(declared_kind(name), (f"*new({name})",))


def _only_tests(command: str, selection: Selection) -> str:
    roots = [parse(selection.read(path), "go") for path in selection.keep]
    names = [name for root in roots for name, _ in functions_named(root, _TEST, "function_declaration")]
    return with_flag(command, "go test", f"-run '^({'|'.join(names)})$'", unless=r" -(?:C|run)\b")


_FUNCTIONS = Functions(
    kinds=("function_declaration", "method_declaration"),
    abort='go func() { panic("probe") }(); select {}',  # no recover reaches another goroutine
    statement="if true {{ {} }};",
    typed_values=_values,
)

LANGUAGE = Language(
    suffixes={".go": "go"},
    test_files=r"_test\.go$",
    dependency_files=r"go\.(?:mod|sum|work)",
    not_product=r"(?:^|/)doc\.go$",
    find_tests=lambda root: functions_named(root, _TEST, "function_declaration"),
    only_adds_tests=_only_adds_tests,
    detects_runner=r'testing\.Testing\(\)|Lookup\("test\.',
    broken_source='{text}\nfunc init() {{\n\tpanic("{notice}")\n}}\n',
    verbose_command=lambda command, _: with_flag(command, "go test", "-v -count=1", unless=r" -C\b"),
    variables=_variables,
    runner_variables="GOFLAGS",
    runners=(Runner("go test", _SUMMARY, read_go),),
    cannot_start=r"^go: (?:cannot find main module|go\.mod file not found|errors parsing)"
    r"|missing go\.sum entry|^pattern .* does not contain main module",
    cannot_load=r"\[(?:build|setup) failed\]",
    programs=("go",),
    versions=version_of("go", r"\bgo test\b", "version"),
    project_files=("go.mod",),
    infer_commands=_commands,
    caches={"GOCACHE": "go-build", "GOMODCACHE": "go-modules"},
    toolchain_variables=("GOROOT",),
    functions=_FUNCTIONS,
    fail_fast=lambda command: with_flag(command, "go test", "-failfast", unless=r" -C\b"),
    only_tests=_only_tests,
)
