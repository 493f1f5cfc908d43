"""Drafts a Python project's commands. The user's own environment is not in a run's worktree."""

import contextlib
import os
import re
import shlex
import shutil
from dataclasses import dataclass

from helm_tools.languages.common.project import Commands, Tree
from helm_tools.shared import process
from helm_tools.shared.data import mapping
from helm_tools.shared.environment import for_project_command
from helm_tools.shared.errors import HelmError

PYPROJECT = "pyproject.toml"
PROJECT_FILES = (PYPROJECT, "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
_TEST_FILES = ("test*.py", "*/test*.py", "*_test.py")
_FOR_TESTS = ("test", "tests", "testing", "dev", "develop", "development", "local")
_PYTEST_SETTINGS = (PYPROJECT, "setup.cfg", "setup.py", "tox.ini", "Pipfile", "*requirements*.txt")


@dataclass(frozen=True)
class _Environment:
    python: str
    setup: str | None = None
    source: str = ""


def infer_commands(tree: Tree) -> Commands | None:
    configured = _configured_runner(tree)
    if not (runner := configured or _runner_of_tests(tree)):
        return None
    arguments, source = runner
    needs_pytest = arguments.startswith("-m pytest")
    env = _managed(tree, needs_pytest) or _own_environment(tree, needs_pytest)
    incidental = not (configured or tree.first(*PROJECT_FILES, "requirements.txt"))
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
