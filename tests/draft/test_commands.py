import json
import os
import subprocess

import pytest

from helm_tools.draft.commands import infer_commands
from helm_tools.git.repo import Repo
from helm_tools.languages.common.project import Tree
from tests.support.programs import INSTALLER_ENV
from tests.support.repos import git, new_repo, write

PYTEST = {"tests/test_a.py": "def test_a():\n    assert True\n"}
UNIT = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/python -m pip install -q"
IN_VENV = ".venv/bin/python -m pytest -q"
EXTRA = '[project]\nname = "a"\n[project.optional-dependencies]\ntest = ["pytest"]\ndocs = ["sphinx"]\n'
DJANGO = {"manage.py": "import django", "requirements.txt": "Django"}
GO = {"go.mod": "module a\n\ngo 1.21\n"}
MAKE = {"Makefile": "X := 1\n.PHONY: test\ninstall:\n\tfalse\nlint test: \n\t@echo passed\n"}


def node(*locks, **manifest):
    return {"package.json": json.dumps({"scripts": {"test": "jest"}} | manifest), **dict.fromkeys(locks, "")}


BUILT = node("package-lock.json", main="./lib/index.js", scripts={"test": "jest", "build": "tsc"})


def inferred(folder, files):
    return infer_commands(Tree(Repo(new_repo(folder, files)), "HEAD"))


@pytest.mark.parametrize(
    ("files", "test", "setup"),
    [
        (PYTEST, "python -m pytest -q", None),
        (PYTEST | {"pyproject.toml": "[broken"}, "python -m pytest -q", None),
        (PYTEST | {"requirements-dev.txt": "six"}, IN_VENV, f"{VENV} -r requirements-dev.txt pytest"),
        ({"pyproject.toml": EXTRA}, IN_VENV, f"{VENV} -e '.[test]' pytest"),
        (PYTEST | {"pyproject.toml": "[project]", "src/a/b.py": ""}, IN_VENV, f"{VENV} -e . pytest"),
        ({"pyproject.toml": '[dependency-groups]\ndev = ["pytest>8"]'}, IN_VENV, f"{VENV} 'pytest>8' pytest"),
        (
            {"pyproject.toml": EXTRA, "uv.lock": 'name = "pytest"'},
            "uv run python -m pytest -q",
            "uv sync --frozen --extra test",
        ),
        (PYTEST | {"uv.lock": ""}, "uv run --with pytest python -m pytest -q", "uv sync --frozen"),
        (PYTEST | {"poetry.lock": ""}, "poetry run python -m pytest -q", "poetry install -n"),
        (PYTEST | {"pdm.lock": ""}, "pdm run python -m pytest -q", "pdm sync"),
        (PYTEST | {"Pipfile.lock": ""}, "pipenv run python -m pytest -q", "pipenv sync --dev"),
        (DJANGO, ".venv/bin/python manage.py test --noinput -v 2", f"{VENV} -r requirements.txt"),
        (DJANGO | {"requirements.txt": "pytest-django"}, IN_VENV, f"{VENV} -r requirements.txt pytest"),
        (node(), "npm test", None),
        (node("package-lock.json"), "npm test", "npm ci"),
        (BUILT | {"test/a.js": "require('..')"}, "npm test", "npm ci && npm run build"),
        (BUILT | {"test/a.js": 'import a from "../lib/a.js"'}, "npm test", "npm ci && npm run build"),
        (BUILT | {"test/a.js": "require('../src')"}, "npm test", "npm ci"),
        (BUILT | {"test/a.js": "require('..')", "lib/index.js": ""}, "npm test", "npm ci"),
        (node(devDependencies={"jest": "*"}), "npm test", "npm install --no-package-lock"),
        (node("pnpm-lock.yaml"), "pnpm test", "pnpm install --frozen-lockfile"),
        (node("yarn.lock"), "yarn test", "yarn install --frozen-lockfile"),
        (
            node("yarn.lock", "pnpm-lock.yaml", packageManager="yarn@4.1.0"),
            "yarn test",
            "yarn install --immutable",
        ),
        (node("bun.lock"), "bun run test", "bun install --frozen-lockfile"),
        (node(scripts={"test": "jest --watch", "test:ci": "jest"}), "npm run test:ci", None),
        (
            node("pnpm-lock.yaml", "pnpm-workspace.yaml", scripts={})
            | {"a/package.json": node()["package.json"]},
            "pnpm --recursive --no-bail test",
            "pnpm install --frozen-lockfile",
        ),
        (GO | {"go.sum": "", "tools/test_gen.py": UNIT}, "go test ./...", "go mod download"),
        (
            {"Cargo.toml": "[workspace]", "Cargo.lock": ""},
            "cargo test --workspace --no-fail-fast",
            "cargo fetch --locked",
        ),
        (GO | MAKE, "go test ./...", None),
        (GO | node("package-lock.json"), "npm test && go test ./...", "npm ci"),
        (GO | node("package-lock.json") | MAKE, "make test", "npm ci"),
    ],
)
def test_the_commands_suit_the_project(tmp_path, files, test, setup):
    found = inferred(tmp_path, files)
    assert (found.test, found.setup) == (test, setup)
    assert found.test_source


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "", "testing/helpers.py": ""},
        node(scripts={"test": 'echo "Error: no test specified" && exit 1'}),
        {"package.json": "[1]"},
        {"Makefile": "test := 1\nall:\n"},
    ],
)
def test_no_command_is_made_up(tmp_path, files):
    assert inferred(tmp_path, files) is None


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (PYTEST, "1 passed"),
        ({"test_a.py": UNIT}, "Ran 1 test"),
        ({"a.py": "", "tests/test_a.py": f"import a\n{UNIT}"}, "Ran 1 test"),
        ({"tests/__init__.py": "", "tests/a_test.py": UNIT}, "Ran 1 test"),
        ({"requirements.txt": "iniconfig", "test_a.py": f"import iniconfig\n{UNIT}"}, "Ran 1 test"),
        (node(scripts={}) | {"a.test.js": "require('node:test')('it works', () => {})"}, "it works"),
        (MAKE, "passed"),
    ],
)
def test_the_commands_work_in_a_fresh_checkout_and_leave_it_clean(tmp_path, files, said):
    found = inferred(tmp_path, files)
    command = " && ".join(filter(None, [found.setup, found.test]))
    env = os.environ | INSTALLER_ENV | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert said in done.stdout + done.stderr
    assert git(tmp_path, "status", "--porcelain") == ""


def test_only_committed_files_count(tmp_path):
    repo = Repo(new_repo(tmp_path, {"README": ""}))
    write(tmp_path, GO)
    assert infer_commands(Tree(repo, "HEAD")) is None
