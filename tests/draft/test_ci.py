import json
import os
import shutil
import subprocess

import pytest
import yaml

from helm_tools.draft.ci.expressions import holds
from helm_tools.draft.model import draft_json, draft_yaml
from helm_tools.draft.packet import draft_packet
from tests.support.programs import helmctl
from tests.support.repos import commit, git, new_repo

WORKFLOW = ".github/workflows/ci.yml"
SCRIPT = {
    "t/run-tests.sh": '#!/bin/sh\n. ./lib.sh\ntest "$(double 2)" = 4\n',
    "lib.sh": "double() { echo 4; }\n",
}


def workflow(*steps, on="pull_request", **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: yaml.safe_dump({"on": on, "jobs": {"check": {"steps": steps, **job}}})}


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.fixture
def draft(tmp_path):
    return lambda files: draft_packet("Fix it", new_repo(tmp_path / "shop", files))


MATRIX = {"matrix": {"os": ["windows-latest", "ubuntu-latest"], "v": ["3.9-dev", "3.10"]}}
TASKS = {"matrix": {"task": ["test:a", "test:b"]}}
COMMANDS = {
    "an install flag": (
        workflow("npm ci --legacy-peer-deps", "npm run unit") | package(unit="jest", test="false"),
        ("npm ci --legacy-peer-deps", "npm run unit"),
    ),
    "a matrix": (
        workflow(
            {"run": "pytest windows", "if": "runner.os == 'Windows'"},
            "pip install tox",
            "tox -epy${{ matrix.v }}-fast",
            strategy=MATRIX,
            **{"runs-on": "${{ matrix.os }}"},
        ),
        ("pip install tox", "tox -e py-fast"),
    ),
    "a matrix of tasks": (
        workflow("npm ci", "npm run ${{ matrix.task }}", strategy=TASKS)
        | package(**{"test:a": "jest", "test:b": "ava"}),
        ("npm ci", "npm run test:a && npm run test:b"),
    ),
    "a folder": (
        workflow("npm ci", "npm test", defaults={"run": {"working-directory": "web"}}) | {"web/a.js": ""},
        ("cd web && npm ci", "cd web && npm test"),
    ),
    "global installs": (
        workflow(
            "sudo apt install x\npipx install pytest\npip install --user .[test]", "pytest 2>&1 | tee log"
        ),
        ("python -m pip install pytest && pip install -e .[test]", "pytest"),
    ),
    "a plain tox": (
        workflow("pip install tox", "tox")
        | {"setup.py": "", "tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest {posargs:t}"},
        ("python -m pip install -e . pytest", "pytest t"),
    ),
    "a step's output": (
        workflow(
            {"id": "a", "run": 'echo "dir=${{ github.workspace }}/out" >> "$GITHUB_OUTPUT"'},
            "cmake -B ${{ steps.a.outputs.dir }}",
            {"run": "ctest", "working-directory": "${{ steps.a.outputs.dir }}"},
        ),
        (None, "cmake -B ./out && cd out && ctest"),
    ),
    "a local action on Gitea": (
        {
            ".gitea/workflows/a.yaml": workflow({"uses": "./ci", "with": {"flag": "-race"}})[WORKFLOW],
            "ci/action.yml": "runs:\n  steps:\n    - run: go test ${{ inputs.flag }} ./...",
        },
        (None, "go test -race ./..."),
    ),
    "GitLab": (
        {
            ".gitlab-ci.yml": "include: [ci/base.yml]\n"
            "nightly: {script: [npm run test:all], rules: [{if: '$CI_PIPELINE_SOURCE == \"schedule\"'}]}\n"
            "live: {script: [npm test -- --live], environment: production}\n"
            "unit: {extends: .node, script: [npm test -- $FLAGS], variables: {FLAGS: --ci}}",
            "ci/base.yml": ".node: {before_script: [cd web, npm ci]}",
        },
        ("cd web && npm ci", "cd web && npm test -- --ci"),
    ),
}


@pytest.mark.parametrize(("files", "expected"), COMMANDS.values(), ids=COMMANDS)
def test_commands_come_from_ci(draft, files, expected):
    values = draft(files).values
    assert (values.get("setup_command"), values["test_command"]) == expected


def test_linters_only_check_and_have_their_sources(draft):
    steps = ["pip install ruff black", "ruff check --fix .", "black .", "make types", "pytest"]
    files = workflow(*steps, {"uses": "pre-commit/action@v3"}) | {"Makefile": "a:\n\ttrue\ntypes:\n\tmypy\n"}
    found = draft(files)
    lints = ("ruff check .", "black --check .", "make types", "pre-commit run --all-files")
    assert found.packet().lint_commands == lints
    assert f"{WORKFLOW}:7, which calls Makefile:3" in found.fields["lint_commands"].source
    assert found.values["setup_command"].startswith("pip install ruff black")


def test_a_linter_that_this_machine_lacks_is_named(draft):
    assert not shutil.which("clang-tidy-3")
    found = draft(workflow("clang-tidy-3 a.c", "ctest"))
    assert "lint_commands" not in found.values
    assert f"# Not run: `clang-tidy-3 a.c` ({WORKFLOW}:4): this machine lacks clang-tidy-3" in draft_yaml(
        found
    )


NEVER = {
    "a secret": (
        workflow({"run": "npm test", "env": {"KEY": "${{ secrets.KEY }}"}}) | package(test="jest"),
        "secret",
    ),
    "a script that publishes": (
        workflow("npm test") | package(test="jest", posttest="npm publish"),
        "publishes",
    ),
    "a target that deploys": (
        workflow("make ci") | {"Makefile": "ci: up\n\tpytest\nup:\n\tscp a b:"},
        "deploys",
    ),
    "an environment": (workflow("pytest", environment="production"), "deploys"),
    "an unknown value": (workflow("pytest ${{ needs.a.outputs.b }}"), "only CI knows"),
    "an unknown program": (workflow("frobnicate --all"), "does not know"),
}


@pytest.mark.parametrize(("files", "reason"), NEVER.values(), ids=NEVER)
def test_what_is_never_drafted(draft, files, reason):
    found = draft(files)
    assert "NOT INFERRED" in draft_yaml(found)
    assert found.missing == ["test_command"]
    assert reason in draft_json(found)["draft"]["not_run"][0]["reason"]


def test_a_release_workflow_is_not_read(draft):
    assert draft(workflow("pytest", on={"push": {"tags": ["v*"]}})).missing == ["test_command"]


def test_a_service_is_a_warning_and_its_address_is_dropped(draft):
    job = workflow("pytest", services={"postgres": {}}, env={"STORE": "postgres://localhost/shop"})
    found = draft(job | {"a.py": "STORE"})
    assert found.values["test_command"] == "pytest"
    assert "`postgres`" in found.warnings[0]


@pytest.mark.parametrize("text", ["on: [push\n", "on: push\njobs: &a {b: *a}", "? [a]\n: b"])
def test_a_broken_workflow_is_named(draft, text):
    found = draft({WORKFLOW: text, "Makefile": "test:\n\ttrue\n"})
    assert found.values["test_command"] == "make test"
    assert found.warnings[0].startswith(f"{WORKFLOW} was not read")


def test_conditions():
    context = {"matrix": {"go-version": "1.2"}}
    assert holds("!cancelled() && matrix.go-version == '1.2'", context) is True
    assert holds("${{ needs.a.b && matrix.extra }}", context) is False
    assert holds("needs.a.b || matrix.extra", context) is None


def test_ctest_runs_where_make_test_is_only_a_demo(draft):
    cmake = "cmake_minimum_required(VERSION 3.10)\nproject(a NONE)\n"
    cmake += "enable_testing()\nadd_test(NAME adds COMMAND true)\n"
    files = {"CMakeLists.txt": cmake, "Makefile": "test:\n\techo demo\n"}
    packet = draft(files | workflow("mkdir build\ncd build\ncmake ..\nmake\nmake test")).packet()
    ran = subprocess.run(
        ["bash", "-c", packet.test_command], cwd=packet.project_dir, env=os.environ, capture_output=True
    )
    assert b"100% tests passed" in ran.stdout


def test_prove_with_no_arguments_takes_the_commands_of_the_base(tmp_path):
    folder = new_repo(tmp_path / "shop", workflow("sh t/run-tests.sh") | SCRIPT)
    git(folder, "checkout", "-qb", "break-it")
    commit(folder, {"lib.sh": "double() { echo 5; }\n"} | workflow("bats t"))
    done = helmctl("prove", "--dir", folder)
    assert done.returncode == 1, done.stderr
    assert f"base: main\ntests: sh t/run-tests.sh\n  why: CI runs it at {WORKFLOW}:4" in done.stderr


def test_prove_does_not_guess(tmp_path):
    done = helmctl("prove", "--dir", new_repo(tmp_path / "shop", {"a.txt": ""}))
    assert done.returncode == 2
    assert "NOT INFERRED" in done.stderr
