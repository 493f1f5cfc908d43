"""What the everyday commands do with the slips that a newcomer or a script makes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helm_tools.cli.options import Amount
from helm_tools.run import storage
from helm_tools.run.state import State
from helm_tools.shared.errors import BadInput
from tests.intake.steps import call
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.programs import ROOT, helmctl
from tests.support.records import HEAD, at_the_gate, new_run


@pytest.mark.parametrize("commit", ["", " ", HEAD[:4], "my-branch"])
def test_approve_takes_no_empty_or_doubtful_commit(commit):
    storage.create(at_the_gate(state=State.READY))

    [error] = runs.ask("approve", "shop-0001", "--commit", commit, code=2)["errors"]

    assert "7 characters" in error["next_step"]
    assert not storage.load("shop-0001").candidate.approved


def test_run_knows_a_task_from_a_file(tmp_path):
    task = helmctl("run", "Fix the totals", cwd=tmp_path)
    file = helmctl("run", "my packet.yaml", cwd=tmp_path)

    assert (task.returncode, file.returncode) == (2, 2)
    assert "helmctl packet draft 'Fix the totals' | helmctl run -" in task.stderr
    assert "draft" not in file.stderr


def test_resume_says_that_a_run_has_ended():
    storage.create(new_run(state=State.CANCELLED))

    done = helmctl("resume", "shop-0001")

    assert done.returncode == 4
    assert "nothing to resume" in done.stderr


def test_texts_from_standard_input_and_the_end_of_a_worktree(tmp_path):
    with scripted_model(runs.HONEST):
        run_id = runs.run(runs.project(tmp_path), merge="ask", quick=True)["id"]
        runs.ask("revise", run_id, "-", "--detach", stdin="Keep `total` short\n")
        runs.ask("revise", run_id, "and", "name", "it", "well", "--detach")
        runs.ask("pause", run_id)
        runs.ask("resume", run_id, "--answer", "-", "--detach", stdin="It costs $5\n")
        assert "kept its worktree; it is" in helmctl("clean", run_id, "--dry-run").stdout
        assert "is kept in" in helmctl("cancel", run_id).stdout

    for text in ("Keep `total` short", "and name it well", "It costs $5"):
        assert text in runs.log_of(run_id)
    assert "would save its work, and remove" in helmctl("clean", "--dry-run").stdout
    assert "removed its worktree" in helmctl("clean").stdout
    assert "is kept in" not in helmctl("cancel", run_id).stdout


def test_defaults_warns_of_a_file_until_the_target_has_it(tmp_path):
    project = runs.project(tmp_path)
    repos.commit(project, {".helmctl.yaml": "test_command: make test\n"})

    before = helmctl("defaults", cwd=project)
    repos.git(project, "push", "origin", "main")
    after = helmctl("defaults", cwd=project)

    assert "only from origin's main" in before.stderr
    assert ("make test" in after.stdout, after.stderr) == (True, "")


def test_the_demo_ends_with_a_command_that_works_with_no_helmctl_on_path():
    folders = [each for each in os.environ["PATH"].split(os.pathsep) if not Path(each, "helmctl").exists()]
    env = os.environ | {"PATH": os.pathsep.join(folders), "HELMCTL_PYTHON": sys.executable}
    options = {"env": env, "capture_output": True, "text": True, "timeout": 200}

    demo = subprocess.run([ROOT / "bin" / "helmctl", "demo"], **options)
    command = demo.stdout.rpartition("To read its pull request: ")[2]
    opened = subprocess.run(command, shell=True, **options)

    assert "### Proof of" in opened.stdout, demo.stdout + demo.stderr + opened.stderr
    shutil.rmtree(re.match(r"HELMCTL_HOME=(\S+)/state ", command)[1])


@pytest.mark.parametrize(("typed", "meant"), [("merge", "approve"), ("ls", "status"), ("staus", "status")])
def test_an_unknown_command_leads_to_the_one_that_was_meant(typed, meant):
    done = helmctl(typed)
    assert (done.returncode, f"Did you mean '{meant}'?" in done.stderr) == (2, True)


def test_a_policy_that_is_named_and_missing_is_warned_of(tmp_path):
    env = {"HELMCTL_POLICY": str(tmp_path / "polcy.yaml")}
    draft = helmctl("packet", "draft", "Fix the totals", cwd=runs.project(tmp_path), env=env)
    assert "polcy.yaml, which does not exist" in draft.stderr


def test_a_cancelled_run_says_why_and_is_not_offered_to_follow():
    storage.create(new_run(state=State.PAUSED))
    runs.ask("cancel", "shop-0001")

    shown = helmctl("resume", "shop-0001", "--detach").stdout

    assert "cancelled: by a person" in shown
    assert "helmctl wait" not in shown


def test_an_amount_is_written_as_in_a_packet():
    assert (Amount("minutes").convert("4h", None, None), Amount("usd").convert("$5", None, None)) == (240, 5)


@pytest.mark.parametrize("command", ["chat read", "doctor", "issue 1", "notify mute", "prove", "review"])
def test_a_folder_in_the_home_of_an_unknown_user_is_only_missing(command):
    with pytest.raises(BadInput, match=r"~nobody-here/shop does not exist"):
        call(*command.split(), "--dir", "~nobody-here/shop")
