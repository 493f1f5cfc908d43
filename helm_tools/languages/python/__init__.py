"""Python, with pytest and unittest."""

import json
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from helm_tools.languages.common.functions import SCALARS, Functions, Kind
from helm_tools.languages.common.language import REPORTS, Language, Runner
from helm_tools.languages.common.project import Toolbox, swap_sections
from helm_tools.languages.common.results import Case, Outcome, Results, Sources, counted, failure_kind, totals
from helm_tools.languages.common.selection import Selection, with_files
from helm_tools.languages.common.syntax import with_flag
from helm_tools.languages.python.commands import PROJECT_FILES, PYPROJECT, infer_commands
from helm_tools.languages.python.source import find_tests, only_adds_tests

_DOCTEST = re.compile(r"(?m)^[ \t]*>>> .*\n(?:[ \t]*(?!\"\"\"|'''|```)\S.*\n)*")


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
    is_script = owner.startswith("__main__.")  # the file that was run, whatever it is called
    return Case(f"{owner}.{name}", outcome, name, "" if is_script else sources.module(owner)[0])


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
    find_tests=find_tests,
    only_adds_tests=only_adds_tests,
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
    project_files=PROJECT_FILES,
    infer_commands=infer_commands,
    caches={"PIP_CACHE_DIR": "pip", "POETRY_CACHE_DIR": "poetry", "UV_CACHE_DIR": "uv"},
    toolchain_folders=(".pyenv", ".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools"),
    toolchain_variables=("PYENV_ROOT",),
    functions=_FUNCTIONS,
    fail_fast=_fail_fast,
    only_tests=_only_tests,
)
