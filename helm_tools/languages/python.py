"""Python, with pytest and unittest."""

import contextlib
import json
import os
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from helm_tools.languages.common.functions import SCALARS, Functions, Kind
from helm_tools.languages.common.language import REPORTS, TEST_NAME, Language, Runner
from helm_tools.languages.common.project import Commands, Toolbox, Tree, swap_sections
from helm_tools.languages.common.results import Case, Outcome, Results, Sources, counted, failure_kind, totals
from helm_tools.languages.common.selection import Selection, with_files
from helm_tools.languages.common.syntax import (
    Node,
    only_inserts,
    parent_kind,
    text_of,
    walk,
    with_flag,
)
from helm_tools.shared import process
from helm_tools.shared.data import mapping
from helm_tools.shared.environment import for_project_command
from helm_tools.shared.errors import HelmError

# Drafting commands. The user's own environment is not in a run's worktree.

PYPROJECT = "pyproject.toml"
_TEST_FILES = ("test*.py", "*/test*.py", "*_test.py")
_FOR_TESTS = ("test", "tests", "testing", "dev", "develop", "development", "local")
_PYTEST_SETTINGS = (PYPROJECT, "setup.cfg", "setup.py", "tox.ini", "Pipfile", "*requirements*.txt")


@dataclass(frozen=True)
class _Environment:
    python: str
    setup: str | None = None
    source: str = ""


def _commands(tree: Tree) -> Commands | None:
    configured = _configured_runner(tree)
    if not (runner := configured or _runner_of_tests(tree)):
        return None
    arguments, source = runner
    needs_pytest = arguments.startswith("-m pytest")
    env = _managed(tree, needs_pytest) or _own_environment(tree, needs_pytest)
    incidental = not (configured or tree.first(*LANGUAGE.project_files, "requirements.txt"))
    return Commands(f"{env.python} {arguments}", source, env.setup, env.source, incidental)


def _configured_runner(tree: Tree) -> tuple[str, str] | None:
    """Python's arguments, and the reason. Runners are verbose where that gives a result for each test."""
    is_django = "manage.py" in tree.files and "django" in tree.text("manage.py").lower()
    if is_django and not tree.mentions("pytest[-_]django", *_PYTEST_SETTINGS):
        return "manage.py test --noinput -v 2", "manage.py is Django's"
    if named := tree.first("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"):
        return "-m pytest -q", f"{named} is pytest's"
    if tree.mentions("pytest", *_PYTEST_SETTINGS):
        return "-m pytest -q", "the project's settings name pytest"
    return None


def _runner_of_tests(tree: Tree) -> tuple[str, str] | None:
    tests = [name for name in tree.matching(*_TEST_FILES) if re.search(r"(^|/)test[^/]*$|_test\.py$", name)]
    if not tests:
        return None
    if tree.mentions("^(async )?def test_|import pytest|^class Test[A-Za-z0-9_]*:", *_TEST_FILES):
        return "-m pytest -q", f"{tests[0]} and its like are written for pytest"
    if not tree.mentions("unittest", *_TEST_FILES):
        return None
    return f"-m unittest discover -v{_discovery(tree, tests)}", f"{tests[0]} and its like use unittest"


def _discovery(tree: Tree, tests: list[str]) -> str:
    """unittest finds nothing in a folder that is no package, nor under another name, unless it is told."""
    folder = os.path.commonpath([os.path.dirname(name) for name in tests])
    is_package = not folder or f"{folder.partition('/')[0]}/__init__.py" in tree.files
    is_suffixed = not any(os.path.basename(name).startswith("test") for name in tests)
    return ("" if is_package else f" -s {shlex.quote(folder)}") + (" -p '*_test.py'" if is_suffixed else "")


def _for_tests(tree: Tree, *table: str) -> list[str]:
    """The extras or groups in this table of pyproject.toml that tests need."""
    groups = mapping(tree.manifest(PYPROJECT, *table))
    usual = [name for name in groups if name in _FOR_TESTS]
    return usual or [
        name for name in groups if "pytest" in str(groups[name]) and re.fullmatch(r"[\w.-]+", name)
    ]


def _managed(tree: Tree, needs_pytest: bool) -> _Environment | None:
    extras = _for_tests(tree, "project", "optional-dependencies")
    groups = _for_tests(tree, "dependency-groups")
    if "uv.lock" in tree.files:
        chosen = _options("--extra", extras) + _options("--group", [name for name in groups if name != "dev"])
        every = " --all-packages" if tree.manifest(PYPROJECT, "tool", "uv", "workspace") else ""
        add = " --with pytest" if needs_pytest and 'name = "pytest"' not in tree.text("uv.lock") else ""
        return _Environment(f"uv run{add} python", f"uv sync --frozen{every}{chosen}", "uv.lock is uv's")
    if "poetry.lock" in tree.files or tree.manifest(PYPROJECT, "tool", "poetry"):
        chosen = _options("--extras", extras) + _options(
            "--with", _for_tests(tree, "tool", "poetry", "group")
        )
        return _Environment("poetry run python", f"poetry install -n{chosen}", "the project uses Poetry")
    if "pdm.lock" in tree.files:
        return _Environment("pdm run python", f"pdm sync{_options('-G', extras)}", "pdm.lock is PDM's")
    if "Pipfile.lock" in tree.files:
        return _Environment("pipenv run python", "pipenv sync --dev", "Pipfile.lock is Pipenv's")
    return None


def _options(option: str, values: list[str]) -> str:
    return "".join(f" {option} {shlex.quote(value)}" for value in values)


def _own_environment(tree: Tree, needs_pytest: bool) -> _Environment:
    wanted = _requirements(tree)
    python = "python" if shutil.which("python") else "python3"
    if not wanted and (not needs_pytest or _has_pytest(python)):
        return _Environment(python)
    steps = [
        "python3 -m venv .venv",
        "echo '*' > .venv/.gitignore",
        shlex.join([".venv/bin/python", "-m", "pip", "install", "-q", *wanted, *["pytest"] * needs_pytest]),
    ]
    why = "the project's dependencies" if wanted else f"pytest, which {python} lacks"
    return _Environment(".venv/bin/python", " && ".join(steps), f"a fresh worktree needs {why}")


def _requirements(tree: Tree) -> list[str]:
    """Arguments for `pip install`."""
    forms = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "requirements/{}.txt")
    files = ["requirements.txt", *(form.format(kind) for kind in ("base", *_FOR_TESTS) for form in forms)]
    wanted = [
        part for name in (*files, "tests/requirements.txt") if name in tree.files for part in ("-r", name)
    ]
    extras = _for_tests(tree, "project", "optional-dependencies")
    if extras or _must_be_installed(tree):
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    for name in _for_tests(tree, "dependency-groups"):  # by name, as only a recent pip knows --group
        group = tree.manifest(PYPROJECT, "dependency-groups", name)
        wanted += [each for each in group if isinstance(each, str)] if isinstance(group, list) else []
    return wanted


def _must_be_installed(tree: Tree) -> bool:
    project = tree.manifest(PYPROJECT, "project")
    if not isinstance(project, dict):
        return "setup.py" in tree.files
    is_importable = not tree.matching("src/*.py") or "pythonpath" in tree.text(PYPROJECT)
    return bool(
        project.get("dependencies") or "dependencies" in str(project.get("dynamic")) or not is_importable
    )


def _has_pytest(python: str) -> bool:
    check = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"
    with contextlib.suppress(HelmError):
        return not process.run(
            [python, "-I", "-c", check], env=for_project_command(os.environ), timeout=30
        ).code
    return False


# Reading source

_REACHES_OUT = re.compile(
    r"\b(?:setattr|delattr|exec|eval|globals|vars|_exit|reload|autouse|builtins|import_module|global)\b"
    r"|__(?:dict|code|import|setattr)__|sys\.(?:modules|path)|\.start\(\)|\.__enter__|pytest\.exit"
)
_HOOK = re.compile(r"(?i:set_?up|tear_?down)|pytest(?:_|mark)|load_tests$|__|assert|fail|run$|collect_ignore")
_MUTATES = re.compile(r"update|setdefault|pop|append|extend|insert|clear|remove")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_BINDERS = ("assignment", "augmented_assignment", "for_statement", "for_in_clause")
_TARGET_LISTS = ("pattern_list", "tuple_pattern", "list_pattern", "expression_list", "tuple", "list")
_DOCTEST = re.compile(r"(?m)^[ \t]*>>> .*\n(?:[ \t]*(?!\"\"\"|'''|```)\S.*\n)*")


def _tests(root: Node) -> Iterator[tuple[str, str]]:
    for function in walk(root, "function_definition"):
        if (name := text_of(function, "name")).startswith(("test", "Test")):
            outer = function.parent()
            yield name, (outer if outer and outer.kind() == "decorated_definition" else function).text()


def _only_adds_tests(path: str, old: Node, new: Node) -> bool:
    if PurePosixPath(path).name == "__init__.py":
        return not (old.text() + new.text()).strip()
    used = {node.text() for node in walk(old, "identifier", skip=_IMPORTS)}
    used |= {name for node in walk(old, *_IMPORTS) for name in _binds(node)}
    return bool(TEST_NAME.search(path)) and only_inserts(old, new, partial(_is_harmless, used), _is_remark)


def _expression(statement: Node) -> Node:
    return statement.children()[0] if statement.kind() == "expression_statement" else statement


def _is_top_level(node: Node) -> bool:
    """In the module, or directly in a class."""
    parent = node.parent()
    return bool(
        parent and (parent.kind(), parent_kind(parent)) in (("module", ""), ("block", "class_definition"))
    )


def _is_remark(node: Node) -> bool:
    is_docstring = _expression(node).kind() == "string" and node.text()[0] in "\"'" and _is_top_level(node)
    return node.kind() == "comment" or is_docstring


def _binds(node: Node) -> list[str]:
    node = node.field("definition") or _expression(node)
    if node.kind() in _IMPORTS:
        return [name for each in node.field_children("name") for name in _binds(each)]
    if node.kind() == "assignment":
        return [left.text() for left in node.field_children("left") if left.kind() == "identifier"]
    if node.kind() in ("function_definition", "class_definition", "aliased_import"):
        return [text_of(node, "alias") or text_of(node, "name")]
    return [node.text()] if node.kind() == "dotted_name" else []


def _is_harmless(used: set[str], node: Node) -> bool:
    """It defines a name that the old file does not use, and changes nothing that another test could see."""
    source, is_imported = node.text(), parent_kind(node) in _IMPORTS
    if is_imported and source in ",()":
        return True
    if not used and re.fullmatch(r"if __name__ == .__main__.:\s+unittest\.main\(.*\)", source):
        return True
    names = _binds(node) if is_imported or _is_top_level(node) else []
    if not names or any(name in used or _HOOK.match(name) for name in names):
        return False
    if _REACHES_OUT.search(source.replace("monkeypatch.", "monkeypatch_")):
        return False
    if _expression(node).kind() == "assignment" and any(walk(node, "call")):
        return False  # it would run on import
    return {_root(changed) for changed in _changed(node)} <= _own_names(node)


def _targets(statement: Node) -> Iterator[Node]:
    """What is assigned or deleted."""
    pending = [left for node in walk(statement, *_BINDERS) for left in node.field_children("left")]
    pending += [
        c for node in walk(statement, "as_pattern_target", "delete_statement") for c in node.named_children()
    ]
    while pending:
        if (target := pending.pop()).kind() in _TARGET_LISTS:
            pending += target.named_children()
        else:
            yield target


def _own_names(statement: Node) -> set[str]:
    """Its arguments and variables, other than second names for something outside it."""
    names = {target.text() for target in _targets(statement)} | {"pytest", "print"}
    for parameters in walk(statement, "parameters", "lambda_parameters"):
        names |= {
            name.text()
            for each in parameters.named_children()
            for name in islice(walk(each, "identifier"), 1)
        }
    return names - {
        text_of(node, "left")
        for node in walk(statement, "assignment")
        if (right := node.field("right")) and right.kind() in ("identifier", "attribute")
    }


def _changed(statement: Node) -> Iterator[Node]:
    """What is assigned into, and what is called for its effect alone."""
    yield from (target for target in _targets(statement) if target.kind() in ("attribute", "subscript"))
    for call in walk(statement, "call"):
        function = text_of(call, "function")
        if parent_kind(call) in ("expression_statement", "block"):
            outer = next((node.parent() for node in call.ancestors() if node.kind() == "block"), None)
            expects_error = outer and re.match(r"with [^:]*(?:[rR]aises|[wW]arns)", outer.text())
            if not expects_error and not re.search(r"(?:^|\.)assert", function):
                yield call
        elif "." in function and _MUTATES.fullmatch(function.rpartition(".")[2]):
            yield call


def _root(node: Node) -> str:
    """`a` for `a.b[0].c()`."""
    while node.kind() in ("attribute", "subscript", "call"):
        node = node.children()[0]
    return node.text() if node.kind() == "identifier" else ""


# Running the suite, and reading its output

_UNITTEST_CALL = r"(?:(?:uv|poetry|pipenv|pdm) run )?(?:\S*/)?(?:python[\d.]*|coverage run)"
_UNITTEST_CALL += r"(?: -\w+(?: [\w:]+)??)*? -m unittest(?: discover)?+"
# pytest expands this variable. It is set only inside a test, so a pytest that a test starts writes
# elsewhere, and its failures are not taken for the suite's.
_REPORT = f"{REPORTS}/$PYTEST_CURRENT_TEST/pytest.xml"
_LOAD_ERROR = r'(?:failed on setup with ")?(?:ImportError|ModuleNotFoundError)\b'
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
            if failure_kind(line, _LOAD_ERROR) is Outcome.UNLOADED:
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
            outcome = failure_kind(found[2] or "", _LOAD_ERROR) if names else Outcome.UNLOADED
            cases[test] = Case(test, outcome, names.rpartition("::")[2], sources.path(file), stem)
    failed = count["failed"] + count["error"] + count["errors"]
    return counted(
        "pytest",
        cases.values() if failed else [],
        passed=count["passed"] + count["xpassed"],
        skipped=count["skipped"] + count["xfailed"],
        failed=0 if cases else failed,
    )


def _variables(checkout: Path, environ: Mapping[str, str]) -> dict[str, str]:
    options = f"--junitxml={shlex.quote(str(checkout / _REPORT))} --continue-on-collection-errors"
    return {"PYTEST_ADDOPTS": f"{environ.get('PYTEST_ADDOPTS', '')} {options}".strip()}


# Asking the interpreter

_PYTHON = re.compile(r"(?<![\w.-])(?:[\w./~-]*/)?(?:python[\d.]*|pytest)(?![\w.-])")
_PYTHON_VERSIONS = """\
import sys
print("python", sys.version.split()[0])
import pathlib, importlib.util
for found in pathlib.Path(importlib.util.find_spec("pytest").origin).parent.parent.glob("pytest-*.dist-info"):
    print("pytest", found.name[7:-10])
"""
# Finds each module as the suite's interpreter would from any other folder, and imports nothing.
_WHERE = """\
import sys
del sys.path[0]
import importlib.util, json
found = {}
for name in sys.argv[1:]:
    try:
        spec = importlib.util.find_spec(name)
        found[name] = list(spec.submodule_search_locations or [spec.origin])[0]
    except Exception:
        pass
print(json.dumps(found))
"""


def _interpreter(command: str, toolbox: Toolbox) -> str:
    """The one that the command most likely runs."""
    named = found[0] if (found := _PYTHON.search(command)) else "python3"
    if not named.endswith("pytest"):
        return named
    script = named if "/" in named else shutil.which(named, path=toolbox.environ.get("PATH"))
    beside = Path(script or named).with_name("python")
    return str(beside) if (toolbox.checkout / beside).exists() else "python3"


def _versions(command: str, runner: str, toolbox: Toolbox) -> dict[str, str]:
    used = f"{command} {runner}".lower()
    if not (_PYTHON.search(used) or "unittest" in used):
        return {}
    answer = toolbox.ask(_interpreter(command, toolbox), "-I", "-c", _PYTHON_VERSIONS)
    return {name: version for name, version in re.findall(r"(\w+) (\S+)", answer) if name in f"{used} python"}


def _installed(program: Path) -> list[str]:
    prefix = program.parent.parent
    packages = prefix.glob("lib/*/site-packages/*.dist-info") if (prefix / "pyvenv.cfg").exists() else ()
    return sorted(path.name for path in packages)


def _loaded_elsewhere(paths: list[str], command: str, toolbox: Toolbox) -> dict[str, str]:
    if " -m " in command and "cd " not in command:  # the checkout's root then comes first
        paths = [path for path in paths if path.startswith("src/")]
    modules = {path: path.removesuffix(".py").split("/") for path in paths[:200]}
    names = sorted({name for parts in modules.values() for name in parts if name.isidentifier()})
    try:
        places = (
            json.loads(toolbox.ask(_interpreter(command, toolbox), "-c", _WHERE, *names)) if names else {}
        )
    except ValueError:
        return {}
    causes = {}
    for path, parts in modules.items():
        for depth, name in enumerate(parts):
            place = Path(str(places.get(name)))
            if place.is_absolute() and _is_a_checkout_or_install(place, toolbox.checkout):
                root = "/".join(["$PWD", *parts[:depth]])
                causes[path] = (
                    f"Python imports {name} from {place}, outside the checkout under test: an editable "
                    "install, an installed copy or PYTHONPATH points there. Install the project in the "
                    f"set-up command, or start the test command with PYTHONPATH={root}."
                )
                break
    return causes


def _is_a_checkout_or_install(place: Path, checkout: Path) -> bool:
    standard_library = re.search(r"/lib/python[\d.]+/(?!(?:site|dist)-packages/)", str(place))
    return not standard_library and not place.resolve().is_relative_to(checkout)


_TEST_TOOLS = r"tool\.(?:pytest|coverage|tox|poe|pdm\.scripts|taskipy|hatch\.envs\.\S+\.scripts)\b"

# Probes

_FUNCTIONS = Functions(
    kinds=("function_definition",),
    abort='__import__("os")._exit(97)',
    values={
        **SCALARS,
        Kind.BOOL: ("True", "False"),
        Kind.LIST: ("[]", "[0]"),
        Kind.MAP: ("{}", '{"x": 0}'),
        Kind.UNKNOWN: ("None", "0", "1", '"x"', "[]"),
        Kind.NOTHING: ("",),
    },
    never="False and ({})",
    left_out=r"@(?:\w+\.)?(?:abstract\w+|overload)\b",
    missing_name=r"(?:has no|does not have the) attribute '(\w+)'|NameError: name '(\w+)'",
)
_PYTEST_CALL = r"(?:(?:uv|poetry|pipenv|pdm) run )?(?:\S*/)?(?:(?:python[\d.]*|coverage run) -m )?pytest"


def _fail_fast(command: str) -> str:
    return f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS -x"; {with_flag(command, _UNITTEST_CALL, "-f", " -f")}'


def _only_tests(command: str, selection: Selection) -> str:
    plain = re.sub(r"(?<=unittest) discover\b(?: -[stp] \S+)*", "", command)
    if (named := with_files(plain, rf"{_PYTEST_CALL}|{_UNITTEST_CALL}", selection)) != plain:
        return named
    ignored = shlex.join(f"--ignore-glob=*/{path}" for path in selection.others[:500])  # behind make, say
    return f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS "{shlex.quote(ignored)}; {command}'


LANGUAGE = Language(
    suffixes={".py": "python"},
    runner_config=r"(?:conftest|noxfile|sitecustomize|usercustomize|pytest|unittest|runtests)\.py"
    r"|\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|\.coveragerc"
    r"|(?:_?pytest|unittest)/.*",  # a package that would be imported in the runner's place
    dependency_files=r".*(?:requirements|constraints).*\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)"
    r"|Pipfile|pylock.*\.toml|environment\.ya?ml|\.python-version",
    not_product=r"(?:^|/)(?:setup|conf)\.py$",
    manifests={
        PYPROJECT: partial(swap_sections, names=_TEST_TOOLS),
        "setup.cfg": partial(
            swap_sections, names="(?:tool:pytest|pytest|coverage:|tox:|testenv)", toml=False
        ),
    },
    find_tests=_tests,
    only_adds_tests=_only_adds_tests,
    inline_tests=dict.fromkeys((".py", ".md", ".rst", ".txt"), lambda text: _DOCTEST.findall(f"{text}\n")),
    marks_test_file=lambda case: case.name.startswith("test") and case.stem.endswith(f"::{case.name}"),
    imports_by_path=True,
    detects_runner=r"PYTEST_(?:CURRENT_TEST|VERSION)|['\"](?:_?pytest|unittest)['\"].{0,60}\b(?:modules|argv)\b"
    r"|\bmodules\b.{0,9}['\"](?:_?pytest|unittest)\b|setattr\([\w.]*(?:TestCase|pytest)\b"
    r"|\b(?:TestCase|TestResult|pytest)(?:\)?\.\w+)+ *=[^=]",
    broken_source='raise RuntimeError("{notice}")\n',
    launchers=r"uv|poetry|pipenv|pdm|run|coverage|(?:.*/)?python[\d.]*",
    verbose_command=lambda command, _: with_flag(command, _UNITTEST_CALL, "-v", unless=r"-v\b|--verbose"),
    variables=_variables,
    report=_REPORT,
    report_option=r"--junit-?xml[= ]+([\w./-]+)",
    runner_variables="PYTHON|PYTEST_|VIRTUAL_ENV$",
    unset_variables=("PYTHONPYCACHEPREFIX", "PYTEST_CURRENT_TEST"),
    dependency_folders=(".venv", "venv", ".tox", ".nox", "*.egg-info"),
    installs_a_copy=r"\binstall\b[^;&|]*(?<! -e)(?<!--editable) ['\"]?\.(?:[/\[\s'\"]|$)|--no-editable",
    runners=(
        Runner("pytest", PYTEST, read_pytest, has_report=True),
        Runner("unittest", UNITTEST, read_unittest),
    ),
    cannot_start=r"^\S{0,300}(?:python|pypy)[\d.]*: "
    r"(?:No module named|can't open file|Error while finding module)"
    r"|: error: unrecognized arguments|^error: Failed to spawn|^ERROR: .{1,300}\.(?:ini|toml|cfg):"
    r"|^ERROR: (?:Missing required plugins|Unknown config option|.*minversion)"
    r"|Error importing plugin|^ImportError while loading conftest|^INTERNALERROR>",
    cannot_load=r"\b(?:ImportError|ModuleNotFoundError)\b|No module named |can't open file ",
    load_error=_LOAD_ERROR,
    report_refused=r"(?:unrecognized arguments|not found):.*--junitxml=.*\.helm-reports",
    stopped_early=r"^!+ (?:stopping after|Interrupted|_pytest\.outcomes\.Exit)",
    rerun=r"^RERUN (\S+)|^(\S+::\S+) RERUN\b|^(?:=+ )?\d+ passed, .*\b(\d+ rerun) in ",
    low_coverage="Required test coverage of|Coverage failure: total",
    programs=("python", "python3", "pytest"),
    installed=_installed,
    versions=_versions,
    loaded_elsewhere=_loaded_elsewhere,
    project_files=(PYPROJECT, "setup.py", "setup.cfg", "pytest.ini", "tox.ini"),
    infer_commands=_commands,
    caches={"PIP_CACHE_DIR": "pip", "POETRY_CACHE_DIR": "poetry", "UV_CACHE_DIR": "uv"},
    toolchain_folders=(".pyenv", ".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools"),
    toolchain_variables=("PYENV_ROOT",),
    functions=_FUNCTIONS,
    fail_fast=_fail_fast,
    only_tests=_only_tests,
)
