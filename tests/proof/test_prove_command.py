"""`helmctl prove`, as a person uses it."""

import json
import subprocess
import sys
import time

import pytest

from tests.support.programs import helmctl
from tests.support.repos import commit, git, new_repo, write
from tests.support.shop import (
    HALF_BROKEN,
    UNIT_FIX,
    UNIT_SHOP,
    UNITS,
    UNITTEST,
)


@pytest.fixture
def folder(tmp_path):
    shop = new_repo(tmp_path / "my shop", UNIT_SHOP | {".gitignore": "node_modules/\n"})
    git(shop, "switch", "-qc", "fix")
    commit(shop, UNIT_FIX)
    return shop


def prove(folder, *options, base="main", command=UNITTEST):
    return helmctl("prove", "--dir", folder, "--base", base, "--test-command", command, *options)


def test_it_compares_with_the_merge_base_and_leaves_the_checkout_alone(folder):
    fork = git(folder, "rev-parse", "main")
    git(folder, "switch", "-q", "main")
    commit(folder, {"test_later.py": UNITS})
    git(folder, "switch", "-q", "fix")
    write(folder, {"shop.py": "unfinished", "node_modules/left/pad.js": ""})
    views = [
        ("status", "--porcelain", "--ignored"),
        ("for-each-ref",),
        ("worktree", "list"),
        ("config", "-l"),
    ]
    before = [git(folder, *view) for view in views]

    done = prove(folder, "--json", command=f"[ -f node_modules/left/pad.js ] && {UNITTEST}")

    proof = json.loads(done.stdout)
    assert (done.returncode, proof["base"], proof["commit"]) == (0, fork, git(folder, "rev-parse", "fix"))
    assert (proof["passed"], proof["evidence"], proof["flags"]) == (True, "red_to_green", [])
    assert "uncommitted changes are not part of the proof: shop.py" in done.stderr
    assert [git(folder, *view) for view in views] == before


def test_a_flag_exits_1_in_each_view(folder):
    commit(folder, {"shop.py": HALF_BROKEN, "test_shop.py": UNITS.replace("20)", "0)")})
    done = prove(folder)
    assert done.returncode == 1
    assert "passed, with 1 flag" in done.stdout
    assert "Flag old_tests_fail:test_shop.py" in done.stdout
    assert "| **old tests** | 2 passed | 1 failed, 1 passed |" in prove(folder, "--markdown").stdout
    assert set(json.loads(prove(folder, "--json").stdout)["flags"][0]) == {"id", "code", "message", "tests"}


def test_the_worktree_of_a_killed_proof_is_removed_by_the_next(folder, tmp_path):
    command = f"[ -f {tmp_path}/started ] || {{ touch {tmp_path}/started; sleep 600; }}; {UNITTEST}"
    argv = [sys.executable, "-m", "helm_tools", "prove", "--base", "main", "--test-command", command]
    with subprocess.Popen(argv, cwd=folder, stderr=subprocess.DEVNULL) as killed:
        while not (tmp_path / "started").exists():
            assert killed.poll() is None
            time.sleep(0.1)
        killed.kill()
    assert prove(folder, command=command).returncode == 0
    assert len(git(folder, "worktree", "list").splitlines()) == 1


def test_a_failure_shows_the_output(folder):
    done = prove(folder, command="echo the reason; exit 4")
    assert done.returncode == 1
    assert "Why: the test command exited 4\n\n    the reason\n" in done.stdout


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--base", "trunk"], "no commit or branch 'trunk'\n  its branches include fix, main"),
        (["--head=--help"], "--head: "),
        (["--test-command", " "], "runs no tests"),
        (["--timeout", "nan"], "--timeout"),
        (["--junit-xml", "../out.xml"], "not inside the checkout"),
        (["--dir", "/no/such/folder"], "does not exist"),
    ],
)
def test_bad_input(folder, options, said):
    done = prove(folder, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
