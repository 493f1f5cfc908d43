"""A state folder with a space in its path, and Helm's paths for macOS."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from helm_tools.demo.script import bash
from helm_tools.history.transcripts.attribution import _run_of
from helm_tools.run.folders import Folders
from helm_tools.shared import paths
from helm_tools.shared.errors import HelmError
from tests.support import environments, macos, repos, runs
from tests.support.model import scripted_model

DAEMON = "(setsid sh -c 'echo $$ >> {0}; exec sleep 600' >/dev/null 2>&1 &)"


@pytest.fixture(autouse=True)
def state(scratch_home, monkeypatch):
    folder = scratch_home / "Library" / "Application Support" / "helmctl"
    monkeypatch.setenv("HELMCTL_HOME", str(folder))
    return folder


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Its Makefile breaks on a space, and the active environment has it installed as editable."""
    files = {"src/cart.py": runs.BUGGY, "test_cart.py": runs.OLD_TESTS, ".gitignore": "__pycache__/\n"}
    files["Makefile"] = "PYTHON ?= python\ntest:\n\tcd $(CURDIR) && greet && $(PYTHON) -m unittest -v\n"
    checkout = repos.new_repo(tmp_path / "my shop", files)
    repos.with_origin(checkout, tmp_path / "origin.git")
    env = environments.make(checkout / ".venv")
    repos.write(environments.site(env), {"cart.pth": f"{checkout}/src\n"})
    environments.activate(monkeypatch, env)
    return checkout


FIXED = {"src/cart.py": runs.FIXED, "test_cart.py": runs.NEW_TESTS}


def test_a_whole_run_on_a_mac_with_an_active_environment(shop, state, tmp_path):
    copy, pids = macos.helm_for_macos(tmp_path / "helm"), tmp_path / "pids"
    install = "pip install -q --no-index {}".format
    setup = f"{DAEMON.format(pids)}; {install(environments.wheel(tmp_path, '2'))}"
    agent = bash(f"greet; {install(environments.wheel(tmp_path, '3'))}; greet; {DAEMON.format(pids)}")
    packet = runs.packet(shop, setup_command=setup, test_command="make test && [ $(greet) = 2 ]")
    with scripted_model({"implementation": [[agent, runs.committing(FIXED), runs.CHANGED]]}) as model:
        done = macos.helmctl(copy, "run", "-", "--json", stdin=json.dumps(packet))
    assert done.returncode == 0, done.stdout + done.stderr + runs.all_logs()
    status = json.loads(done.stdout)
    assert (status["state"], status["proof"]["evidence"]) == ("merged", "red_to_green")
    assert "2\\n3" in json.dumps(model.requests_of("implementation")[-1].body)
    places = {request.worktree for request in model.requests if request.worktree}
    assert len(places) == 2 and all(map(paths.is_plain, places))  # the agents' and the reviewer's
    assert {_run_of(str(place))[0] for place in places} == {status["id"]}
    runs.until(lambda: not runs.processes_of())
    assert len(pids.read_text().split()) >= 3
    assert not list(Path(status["worktree"]).parent.glob("*-env"))


def test_prove_borrows_the_environment_that_its_command_names(shop, tmp_path):
    repos.git(shop, "switch", "-qc", "fix")
    repos.commit(shop, FIXED)
    install = f".venv/bin/python -m pip install -q --no-index {environments.wheel(tmp_path, '2')}"
    command = f"{install} && make test PYTHON=.venv/bin/python"
    proof = runs.ask("prove", "--dir", shop, "--base", "main", "--test-command", command)
    assert (proof["evidence"], proof["flags"]) == ("red_to_green", [])


def test_the_keeper_ends_what_it_can_find_without_proc_or_a_subreaper(tmp_path):
    copy, pids = macos.helm_for_macos(tmp_path / "helm"), tmp_path / "pids"
    record = f"sh -c 'echo $$ >> {pids}; exec sleep 600'"
    four = f"{record} & setsid {record} & ({record} &); {DAEMON.format(pids)}; "
    four += f"until [ $(wc -l < {pids}) = 4 ]; do sleep 0.1; done"
    code = "import os, sys; from helm_tools.shared.process import Tree\n"
    code += "with Tree(['sh', '-c', sys.argv[1]], cwd='.', env=os.environ) as tree: tree.keeper.wait()\n"
    pids.touch()
    subprocess.run([sys.executable, "-c", code, four], cwd=copy, check=True)
    started = set(map(int, pids.read_text().split()))
    runs.until(lambda: not started & {each.pid for each in runs.processes_of()}, 20)


def test_checkouts_lie_in_one_private_place_whichever_home_asks(state, scratch_home, monkeypatch, tmp_path):
    worktree = Folders.of("new").worktree
    assert paths.is_plain(worktree) and worktree.is_relative_to(scratch_home)
    assert paths.checkouts_dir().stat().st_mode & 0o077 == 0
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Folders.of("new").worktree == worktree
    monkeypatch.setenv("HELMCTL_HOME", str(state / "workers" / "default"))
    assert paths.is_plain(Folders.of("new").worktree) and Folders.of("new").worktree != worktree


def test_a_run_that_the_release_began_keeps_its_paths(state):
    (state / "runs" / "old").mkdir(parents=True)
    Folders.of("new")
    assert Folders.of("old").worktree == state / "runs" / "old" / "worktree"


def test_with_a_space_in_the_home_too_they_lie_in_a_shared_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "my home"))
    monkeypatch.setattr(paths, "SHARED", tmp_path)
    own = tmp_path / f"helmctl-{os.getuid()}"
    assert Folders.of("new").proof_checkout.is_relative_to(own)
    own.symlink_to(own.rename(tmp_path / "elsewhere"))
    with pytest.raises(HelmError, match="is a link or another user's"):
        paths.checkouts_dir()
