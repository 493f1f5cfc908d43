"""`doctor --rehearse`, with real Claude Code, git and hooks. Only the model is scripted."""

import json
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from helm_tools.doctor.rehearsal import branch_name
from helm_tools.git.repo import Repo
from helm_tools.guards.helmctl_calls import permission_for
from helm_tools.harness.claude.environment import who_pays
from helm_tools.harness.model import SCRIPTED_MODEL, ResolvedRoute
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.programs import helmctl

CONVENTIONAL = """grep -qE '^(feat|fix|docs): SHOP-[0-9]+ ' "$1" || { echo 'name a ticket'; exit 1; }"""
BRANCH_RULE = "git branch --show-current | grep -qE '^(fix|feat)/' || { echo 'bad branch name'; exit 1; }"


@pytest.fixture(autouse=True)
def temp(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    return tmp_path / "temp"


def hook(shop, name, body):
    file = shop / ".git/hooks" / name
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)


def files_in(*folders):
    state = os.environ["HELMCTL_HOME"]  # doctor opens the store
    found = (path for folder in folders for path in folder.rglob("*") if not path.is_relative_to(state))
    return {str(path): path.is_file() and path.read_bytes() for path in found}


def rehearse(shop, code):
    """The rehearsal's finding. Whatever it is, the person's side must be as it was."""
    theirs = (shop, shop.parent / "origin.git", Path.home())
    before = files_in(*theirs)
    found = runs.ask("doctor", "--dir", shop, "--rehearse", code=code)["checks"][-1]
    assert files_in(*theirs) == before
    assert list(Path(os.environ["TMPDIR"]).glob("helm-*")) == []
    assert runs.ask("status") == []
    assert "helm-rehearsal-" not in found["message"] + found["next_step"]
    return found


def test_a_whole_run_under_their_hooks_and_settings_spends_and_leaves_nothing(tmp_path, webhook, monkeypatch):
    ran, key = tmp_path / "ran", tmp_path / "key"
    files = {".helmctl.yaml": "merge: ask\napprove_plan: true\n", ".worktreeinclude": ".env\n"}
    shop = runs.project(tmp_path, runs.FILES | files | {".gitignore": "__pycache__/\n.env\n"})
    repos.commit(shop, {"NEWS": "One.\n"}, "fix: SHOP-7 start the news")
    repos.git(shop, "push", "-q", "origin", "main")
    repos.git(tmp_path, "clone", "-q", "origin.git", "colleague")
    repos.commit(tmp_path / "colleague", {"AHEAD": "Not fetched yet.\n"})
    repos.git(tmp_path / "colleague", "push", "-q")
    repos.write(shop, {".env": "A=1\n", "cart.py": "half done ("})
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signing = {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key}
    for name, value in (signing | {"remote.origin.pushurl": tmp_path / "origin.git"}).items():
        repos.git(shop, "config", name, value)
    hook(shop, "commit-msg", CONVENTIONAL)
    hook(shop, "pre-commit", BRANCH_RULE)
    hook(shop, "pre-push", f"git cat-file commit HEAD | grep -q gpgsig && echo signed >> {ran}")
    runs.ask("defaults", "set", "setup_command", f"cat .env AHEAD && echo set-up >> {ran}", "--dir", shop)

    with scripted_model() as paid:
        monkeypatch.setenv("ROUTE_KEY", "theirs")
        route = {"base_url": paid.url, "key_env": "ROUTE_KEY", "model": "other"}
        runs.set_policy(notify=[webhook.address], routes={"other": route}, review={"route": "other"})
        pays = {"ANTHROPIC_BASE_URL": paid.url, "ANTHROPIC_API_KEY": "sk-ant-theirs"}
        notes = {"type": "command", "command": f"echo $MINE $ANTHROPIC_API_KEY >> {ran}"}
        theirs = {
            "env": pays | {"MINE": "mine"},
            "apiKeyHelper": f"echo helper >> {ran}",
            "hooks": {"SessionStart": [{"hooks": [notes]}]},
        }
        repos.write(Path.home(), {".claude/settings.json": json.dumps(theirs)})
        repos.write(shop, {".claude/settings.local.json": json.dumps({"env": pays})})
        found = rehearse(shop, 0)

    assert "on the branch fix/helm-rehearsal merged" in found["message"]
    assert set(ran.read_text().splitlines()) == {"set-up", "signed", "mine no-key"}
    assert (paid.requests, webhook.received) == ([], [])


def test_an_editable_install_leads_into_the_copy_and_not_to_their_half_done_edit(tmp_path, monkeypatch):
    files = {"src/cart.py": runs.BUGGY, "test_cart.py": runs.OLD_TESTS, ".gitignore": "__pycache__/\n"}
    shop, active = runs.project(tmp_path, files), tmp_path / "active"
    venv.create(active, symlinks=True)
    (next(active.glob("lib/*/site-packages")) / "shop.pth").write_text(f"{shop}/src\n")
    monkeypatch.setenv("PATH", f"{active}/bin", prepend=os.pathsep)
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    repos.write(shop, {"src/cart.py": "half done ("})

    assert "merged, proved by `python -m unittest" in rehearse(shop, 0)["message"]


def test_a_red_suite_is_named_with_its_output(tmp_path):
    shop = runs.project(tmp_path, runs.FILES | {"test_cart.py": runs.NEW_TESTS})

    found = rehearse(shop, 1)

    assert (found["code"], "is red on main" in found["message"]) == ("testing_failed", True)
    assert "AssertionError: 2 != 3" in found["output"]
    assert "defaults set tolerated_failures" in found["next_step"]


@pytest.mark.parametrize("name", ["pre-commit", "pre-push"])
def test_a_hook_that_refuses_is_named_with_its_output(tmp_path, name):
    shop = runs.project(tmp_path)
    hook(shop, name, "echo 'the linter is unreachable'; exit 1")

    found = rehearse(shop, 1)

    assert "the linter is unreachable" in found["output"]
    assert name.removeprefix("pre-") in found["message"]


def test_a_failed_set_up_is_shown_and_torn_down(tmp_path):
    shop = runs.project(tmp_path)
    runs.ask("defaults", "set", "setup_command", "echo 'no such package'; exit 7", "--dir", shop)
    runs.ask("defaults", "set", "teardown_command", f"touch {tmp_path}/torn-down", "--dir", shop)

    done = helmctl("doctor", "--rehearse", cwd=shop)

    *_, failure, output, fix = done.stdout.splitlines()
    assert (done.returncode, output.strip()) == (1, "| no such package")
    assert failure.startswith("FAIL  rehearsal setup_command") and failure.endswith("exited with 7")
    assert "helmctl defaults set setup_command" in fix
    assert (tmp_path / "torn-down").exists()


def test_a_signal_ends_the_run_and_clears_up(tmp_path, temp):
    shop, pid = runs.project(tmp_path), tmp_path / "pid"
    runs.ask("defaults", "set", "setup_command", f"echo $$ > {pid}; exec sleep 300", "--dir", shop)

    with subprocess.Popen([sys.executable, "-m", "helm_tools", "doctor", "--rehearse"], cwd=shop) as doctor:
        sleeper = int(runs.until(lambda: pid.exists() and pid.read_text()))
        doctor.send_signal(signal.SIGTERM)

    assert (doctor.returncode, list(temp.glob("helm-*"))) == (1, [])
    with pytest.raises(ProcessLookupError):
        os.kill(sleeper, 0)


def test_what_cannot_be_rehearsed_says_why(tmp_path):
    assert "is not in a git checkout" in helmctl("doctor", "--rehearse", cwd=tmp_path).stderr
    shop = runs.project(tmp_path, {"README": "No tests.\n"})
    assert "helmctl defaults set test_command" in rehearse(shop, 1)["next_step"]
    assert "inside the run" in helmctl("doctor", "--rehearse", cwd=shop, env={"HELMCTL_RUN": "a"}).stderr


def test_it_gets_no_free_pass_as_it_runs_the_projects_code():
    assert permission_for("helmctl doctor --dir /shop", lambda _: None).decision == "allow"
    assert permission_for("helmctl doctor --dir /shop --rehearse", lambda _: None) is None


def test_the_branch_is_named_like_theirs(tmp_path):
    shop = repos.new_repo(tmp_path, runs.FILES)
    assert branch_name(Repo(shop)) == "helm-rehearsal"
    repos.git(shop, "branch", "bugfix/SHOP-12-totals")
    assert branch_name(Repo(shop)) == "bugfix/SHOP-12-totals-rehearsal"


def test_its_log_names_nobody_as_paying():
    route = ResolvedRoute(model=SCRIPTED_MODEL, base_url="http://127.0.0.1:9")
    assert who_pays(os.environ, route).description.startswith("nobody")
