"""Suites of one repository take turns, across processes."""

import os
import subprocess
import sys
import threading
import time

import pytest

from helm_tools.git.repo import Repo
from helm_tools.proof.model import Stopped, Suite
from helm_tools.proof.queue import turn
from tests.support.programs import helmctl
from tests.support.repos import git, new_repo


@pytest.fixture
def folder(tmp_path):
    return new_repo(tmp_path / "shop", {"a": ""})


def start(folder, command):
    argv = [sys.executable, "-m", "helm_tools", "suite", "--", command]
    return subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_first_come_first_served_from_any_worktree(folder, tmp_path):
    git(folder, "worktree", "add", "-q", tmp_path / "other")
    waiters = []
    with turn(Repo(folder), os.environ):
        for number, place in enumerate([folder, tmp_path / "other", folder]):
            waiters.append(start(place, f"echo {number} >>{tmp_path}/order"))
            assert "waiting for another suite" in waiters[-1].stderr.readline()
        assert not (tmp_path / "order").exists()
    assert [waiter.communicate(timeout=120) for waiter in waiters] == [("", "")] * 3
    assert (tmp_path / "order").read_text() == "0\n1\n2\n"


def test_a_dead_holder_frees_its_place(folder):
    with start(folder, "echo started; sleep 600") as holder:
        assert holder.stdout.readline() == "started\n"
        told = []
        with turn(Repo(folder), os.environ, waiting=lambda now: (told.append(now), holder.kill())):
            assert told == [True, False]


def test_waiting_is_no_part_of_the_timeout(folder, prover_for):
    waiting, baselines = threading.Event(), []
    with prover_for(folder, Suite("true", timeout_seconds=5), waiting=lambda _: waiting.set()) as prover:
        thread = threading.Thread(target=lambda: baselines.append(prover.baseline("HEAD")))
        with turn(Repo(folder), os.environ):
            thread.start()
            assert waiting.wait(120)
            time.sleep(5.1)
        thread.join()
    assert baselines[0].receipt.green


def test_a_waiter_can_be_stopped_and_another_repository_does_not_wait(folder, tmp_path):
    other = Repo(new_repo(tmp_path / "other", {}))
    with turn(Repo(folder), os.environ), turn(other, os.environ, stop=lambda: True):
        waiter = turn(Repo(folder), os.environ, stop=lambda: True)
        with pytest.raises(Stopped):
            waiter.__enter__()


def test_output_and_exit_code_pass_through_and_a_nested_call_does_not_deadlock(folder):
    done = helmctl(
        "suite", "--", f"{sys.executable} -m helm_tools suite -- echo 'a  b'; echo c >&2; exit 7", cwd=folder
    )
    assert (done.returncode, done.stdout, done.stderr) == (7, "a  b\n", "c\n")
