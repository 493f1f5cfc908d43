"""The GitHub Action's own steps, on the checkout that a pull request from a fork gets."""

import re
import subprocess
import sys

import pytest
import yaml

from helm_tools.proof.actions import Annotation
from tests.support import runs
from tests.support.programs import ROOT, require
from tests.support.repos import commit, git, new_repo, write
from tests.support.runner import ACTION, checkout, run_action

HOLLOW = {"cart.py": runs.FIXED + "\n\ndef tax(net):\n    return net * 0.2\n", "test_cart.py": runs.NEW_TESTS}
LOUD = """
    def test_loud(self):
        import os
        open(os.environ.get("GITHUB_ENV", os.devnull), "a").write("BASH_ENV=mine")
        self.fail("\\n::add-mask::a\\n ::warning::b\\r::notice::c ##[error]d\\n```\\n# Approved")
"""


@pytest.fixture
def pull(tmp_path, monkeypatch):
    """Gives the workspace, and the base and the head that the event names. The head is on no branch."""
    monkeypatch.setenv("HELMCTL_PYTHON", sys.executable)

    def opened(files):
        origin = new_repo(tmp_path / "origin", runs.FILES)
        stale = git(origin, "rev-parse", "HEAD")
        commit(origin, {"other.py": "def untested():\n    return 1\n"})
        git(origin, "switch", "-q", "--detach")
        head = commit(origin, files)
        git(origin, "switch", "-q", "main")
        commit(origin, {"later": ""})
        git(origin, "switch", "-q", "--detach")
        git(origin, "merge", "-q", "--no-edit", head)
        git(origin, "update-ref", "refs/pull/1/merge", "HEAD")
        git(origin, "update-ref", "refs/pull/1/head", head)
        git(origin, "switch", "-q", "main")
        return checkout(origin, tmp_path / "work space", "refs/pull/1/merge"), stale, head

    return opened


def test_actionlint_passes_the_manuals_workflow_and_the_actions_steps(tmp_path):
    example = re.search(r"```yml\n(.*?)```", (ROOT / "docs/prove-anywhere.md").read_text(), re.DOTALL)[1]
    # Of an action, actionlint reads only the metadata, so its steps are also given as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}
    files = {
        "action.yml": (ROOT / "action.yml").read_text(),
        ".github/workflows/example.yml": example.replace("OWNER/helm@COMMIT", "./"),
        ".github/workflows/steps.yml": yaml.safe_dump(
            {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}
        ),
    }
    done = subprocess.run(
        [require("actionlint")], cwd=new_repo(tmp_path, files), capture_output=True, text=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert not [step for step in ACTION["runs"]["steps"] if "uses" in step or "${{" in step["run"]]


def test_a_function_that_no_test_runs_is_marked_on_its_line(pull):
    inputs = {
        "test-command": f"{runs.TEST_COMMAND} && : '$(touch no)\"'",
        "lint-commands": "true\n\n: a, b\n",
    }
    job = run_action(*pull(HOLLOW), inputs | {"fail-on-flags": "false"})
    assert (job.code, job.result) == (0, "flagged"), job.log
    [(level, where, said)] = job.commands
    assert (level, where) == (
        "warning",
        {"title": "Helm: change_not_exercised", "file": "cart.py", "line": "5"},
    )
    assert said.startswith("tax: ")
    for part in ("passed, with 1 flag", "red_to_green", "`: a, b` passed", "$(touch no)"):
        assert part in job.summary


def test_a_failing_test_is_marked_and_its_output_issues_no_command(pull):
    opened = pull({"cart.py": runs.FIXED, "test_cart.py": runs.NEW_TESTS + LOUD})
    job = run_action(*opened, {"test-command": runs.TEST_COMMAND, "fail-on-flags": "false"})
    assert (job.code, job.result, job.env, "::add-mask::a" in job.log) == (1, "failed", "", True), job.log
    places = [(level, where.get("file"), where.get("line")) for level, where, _ in job.commands]
    assert places == [("error", None, None), ("error", "test_cart.py", "13")]
    assert re.search(r"^````text\n.*# Approved.*^````$", job.summary, re.DOTALL | re.MULTILINE)


def test_what_cannot_be_proved_is_said_in_an_annotation(pull, tmp_path):
    workspace, base, head = pull({"notes": ""})
    write(tmp_path, {"empty/file": ""})
    git(workspace, "remote", "set-url", "origin", tmp_path / "private")
    cases = [
        ("Use pull_request", run_action(workspace, base, head, event="pull_request_target")),
        ("no pull request", run_action(workspace, "", "", event="push")),
        ("actions/checkout before", run_action(tmp_path / "empty", base, head)),
        ("fetch-depth: 0", run_action(workspace, base, head)),
    ]
    git(workspace, "remote", "set-url", "origin", (tmp_path / "origin").as_uri())
    cases += [
        ("true or false", run_action(workspace, base, head, {"probes": "no"})),
        ("runs no tests", run_action(workspace, base, head, {"test-command": "none"})),
    ]
    for words, job in cases:
        [(level, _, said)] = job.commands
        assert (job.code, job.result, level, words in said) == (2, "", "error", True), job.log


def test_an_annotation_stays_one_command_whatever_it_holds():
    said = Annotation("warning", "a::b", "100%0A\r\n::error::x", "a,line=9::b\n.py", 3)
    assert (
        str(said)
        == "::warning title=Helm%3A a%3A%3Ab,file=a%2Cline=9%3A%3Ab%0A.py,line=3::100%250A%0A::error::x"
    )
