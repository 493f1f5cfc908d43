"""What is refused before anything is spent."""

import os

import pytest

from helm_tools.run import storage
from helm_tools.store.db import query
from tests.support import repos, runs
from tests.support.programs import helmctl
from tests.support.records import new_run


def refusal(checkout, code=2, **fields):
    error = runs.run(checkout, code=code, **fields)["errors"][0]
    assert runs.ask("status") == []
    return f"{error['message']}\n{error['next_step']}"


def test_a_missing_target_names_the_default_branch(tmp_path):
    assert "set pr_target: main" in refusal(runs.project(tmp_path), pr_target="master")


@pytest.mark.parametrize(
    "make", ["branch count-first", "branch count-first/old", "push origin main:count-first"]
)
def test_a_taken_branch_is_refused_with_a_free_name(tmp_path, make):
    checkout = runs.project(tmp_path)
    repos.git(checkout, *make.split())
    assert "set branch_name: count-first-2" in refusal(checkout)


def test_a_run_cancelled_before_its_first_commit_gives_up_its_branch(tmp_path):
    checkout = runs.project(tmp_path)
    first = runs.run(checkout, setup_command="false", code=3)
    runs.ask("cancel", first["id"])

    second = runs.run(checkout, setup_command="false", code=3)

    assert second["id"] != first["id"]
    assert second["escalation"]["code"] == "setup_failed"


def test_a_damaged_queued_record_does_not_hold_up_the_queue(tmp_path):
    storage.create(new_run())
    query("UPDATE runs SET record = '{'")

    assert runs.run(runs.project(tmp_path), setup_command="false", code=3)["stage"] == "prepare"
    assert "is damaged" in runs.ask("resume", "shop-0001", code=1)["errors"][0]["message"]


def test_a_folder_that_is_no_checkout(tmp_path):
    assert "is not in a git checkout" in refusal(tmp_path)


def test_a_missing_claude_code(tmp_path, monkeypatch):
    monkeypatch.setenv("HELMCTL_CLAUDE", str(tmp_path / "nowhere"))
    assert "nowhere" in refusal(runs.project(tmp_path), code=1)


def test_an_unknown_prerequisite(tmp_path):
    assert 'no run "shop-0000"' in refusal(runs.project(tmp_path), after=["shop-0000"])


def test_a_worktree_that_cannot_be_made_escalates_and_the_checkout_is_not_used(tmp_path):
    checkout = runs.project(tmp_path)
    repos.git(checkout, "config", "filter.broken.required", "true")
    repos.git(checkout, "config", "filter.broken.smudge", "false")
    (checkout / ".git/info/attributes").write_text("cart.py filter=broken\n")

    status = runs.run(checkout, code=3)

    assert (status["stage"], status["cost_usd"]) == ("prepare", 0)
    assert "cannot check out" in status["escalation"]["message"]
    assert repos.git(checkout, "branch", "--show-current") == "main"


@pytest.mark.parametrize(
    "command", ["status x", "wait x", "logs x", "resume x", "approve x", "cancel x", "diff x"]
)
def test_an_unknown_run(command):
    done = helmctl(*command.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == 'error: there is no run "x"\n  `helmctl status` lists the runs\n'


@pytest.mark.parametrize("amount", ["nan", "inf", "-1", "0", "lots"])
def test_a_budget_must_be_a_number_above_zero(amount):
    done = helmctl("resume", "x", "--usd", amount)
    assert done.returncode == 2
    assert f"{amount} is not a number above zero" in done.stderr


def test_a_damaged_store_gives_a_clear_error_and_is_kept(tmp_path):
    os.makedirs(os.environ["HELMCTL_HOME"])
    store = os.path.join(os.environ["HELMCTL_HOME"], "helm.db")
    with open(store, "wb") as file:
        file.write(b"not a database" * 500)

    done = helmctl("status")

    assert done.returncode == 1
    assert "cannot use the store" in done.stderr
    assert "Traceback" not in done.stderr
    assert os.path.getsize(store) == 7000


def test_a_wrong_command_line_is_reported_in_json_too():
    (error,) = runs.ask("run", code=2)["errors"]
    assert (error["code"], error["next_step"]) == ("usage", "see `helmctl run --help`")
