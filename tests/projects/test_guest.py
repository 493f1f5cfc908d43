"""Whole runs in repositories as engineers really have them."""

import json
import subprocess

from helm_tools.demo.script import bash, say
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.programs import helmctl, require
from tests.support.repos import git, script


def merged_files(checkout, done):
    return git(checkout.parent / "origin.git", "diff", "--name-only", done["proof"]["base"], "main").split()


def briefs(model, stage):
    return "\n".join(request.text for request in model.requests if request.stage == stage)


def test_a_sparse_checkout_hides_no_test_from_the_proof(tmp_path):
    bills = (
        "import unittest\nfrom cart import total\n\n\nclass Bills(unittest.TestCase):\n"
        "    def test_skips_the_heading(self):\n        self.assertEqual(total([9, 1]), 1)\n"
    )
    files = {"billing/__init__.py": "", "billing/test_bills.py": bills, "web/page": ""}
    checkout = runs.project(tmp_path, runs.FILES | files)
    git(checkout, "sparse-checkout", "set", "web")
    runs.set_policy(limits={"attempts": 1})

    with scripted_model(runs.HONEST):
        stopped = runs.run(checkout, quick=True, code=3)

    assert "test_skips_the_heading" in stopped["escalation"]["message"]


def test_hooks_judge_the_runs_commit_in_the_runs_checkout(tmp_path):
    checkout = runs.project(tmp_path, runs.FILES | {".gitignore": "__pycache__/\ngenerated\n"})
    git(checkout, "remote", "rename", "origin", "upstream")
    folder = checkout / ".git/hooks"
    script(folder / "post-checkout", "touch generated")
    refuses = 'test -e generated && git cat-file -e "$commit:NEWS" || { echo NEWS is unreachable; exit 1; }'
    script(folder / "pre-push", f'read ref commit rest; test "$1" = upstream && {refuses}')
    repos.write(checkout, {"cart.py": "half done"})
    setup = "git config core.hooksPath .git/hooks && git config user.name Tool && echo true > .git/hooks/new"
    news = runs.committing({"NEWS": "Counted.\n"})

    with scripted_model({"implementation": [[runs.FIX, runs.CHANGED], [news, runs.CHANGED]]}) as model:
        tests = f"test -e generated && {runs.TEST_COMMAND}"
        done = runs.run(checkout, quick=True, setup_command=setup, test_command=tests)

    assert (done["state"], done["repairs"]) == ("merged", 1)
    assert "NEWS is unreachable" in briefs(model, "implementation")
    assert not (folder / "new").exists() and git(checkout, "config", "user.name") == "Test"


def test_what_no_agent_changed_is_not_committed_and_costs_no_attempt(tmp_path, scratch_home):
    checkout = runs.project(tmp_path, runs.FILES | {"deps.lock": "1\n", "suite.lock": "1\n", "NOTES.md": ""})
    notes = [{"hooks": [{"type": "command", "command": "date +%N | tee -a NOTES.md >> plugin.log"}]}]
    settings = {"hooks": dict.fromkeys(["SessionStart", "SubagentStop", "Stop"], notes)}
    repos.write(scratch_home, {".claude/settings.json": json.dumps(settings)})
    runs.set_policy(limits={"attempts": 1})
    setup, tests = "echo rewritten > deps.lock", f"echo by the suite > suite.lock; {runs.TEST_COMMAND}"

    with scripted_model({"implementation": [[bash(f"{setup}; {tests}"), runs.FIX, runs.CHANGED]]}):
        done = runs.run(checkout, quick=True, setup_command=setup, test_command=tests)

    assert merged_files(checkout, done) == ["cart.py", "test_cart.py"]


def test_a_linked_checkout_of_a_bare_repository_with_git_crypt_and_signing(tmp_path):
    seed = runs.project(tmp_path, runs.FILES | {".gitignore": "__pycache__/\n.env\n"})
    subprocess.run([require("git-crypt"), "init"], cwd=seed, check=True, capture_output=True)
    subprocess.run(["git-crypt", "export-key", tmp_path / "crypt-key"], cwd=seed, check=True)
    repos.commit(seed, {".gitattributes": "*.secret filter=git-crypt\n", "old.secret": "swordfish\n"})
    git(seed, "push", "-q", "origin", "main")
    git(tmp_path, "clone", "-q", "--bare", "origin.git", "bare.git")
    checkout = tmp_path / "work"
    git(tmp_path / "bare.git", "worktree", "add", "-q", checkout, "main")
    subprocess.run(["git-crypt", "unlock", tmp_path / "crypt-key"], cwd=checkout, check=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    for key, value in {
        "commit.gpgSign": "true",
        "gpg.format": "ssh",
        "user.signingKey": tmp_path / "key",
    }.items():
        git(checkout, "config", key, value)
    repos.write(checkout, {".worktreeinclude": ".env\n", ".env": "A=1\n"})

    with scripted_model({"implementation": [[bash("echo tuna > new.secret"), runs.FIX, runs.CHANGED]]}):
        tests = f"grep -q swordfish old.secret && test -e .env && {runs.TEST_COMMAND}"
        assert runs.run(checkout, quick=True, test_command=tests)["state"] == "merged"

    pushed = subprocess.check_output(["git", "show", "main:new.secret"], cwd=tmp_path / "origin.git")
    assert pushed.startswith(b"\0GITCRYPT") and b"tuna" not in pushed
    assert "gpgsig" in git(tmp_path / "origin.git", "cat-file", "commit", "main")


def test_nothing_is_pushed_in_clear_from_a_locked_checkout(tmp_path):
    checkout = runs.project(tmp_path, runs.FILES | {".gitattributes": "*.secret filter=git-crypt\n"})

    with scripted_model({"implementation": [[bash("echo tuna > new.secret"), runs.FIX, runs.CHANGED]]}):
        stopped = runs.run(checkout, quick=True, code=3)

    assert "must encrypt new.secret" in stopped["escalation"]["message"]
    assert not runs.origin_tip(checkout, "count-first")


def test_signing_that_fails_is_named_before_any_spend(tmp_path):
    checkout = runs.project(tmp_path)
    git(checkout, "config", "commit.gpgSign", "true")
    git(checkout, "config", "gpg.program", "false")

    with scripted_model() as model:
        refused = helmctl("run", "-", stdin=json.dumps(runs.packet(checkout)))

    assert refused.returncode == 1 and "cannot sign a commit" in refused.stderr
    assert not model.requests


def test_a_project_that_moves_in_mid_run_is_named_and_the_run_goes_on_once_it_is_back(tmp_path):
    checkout, away = runs.project(tmp_path), tmp_path / "away"
    runs.set_policy(limits={"attempts": 1})

    def move(_):
        checkout.rename(away)
        return say("## Changes\nDone.")

    with scripted_model({"implementation": [[runs.FIX, move], [runs.CHANGED]]}):
        stopped = runs.run(checkout, quick=True, code=3)
        away.rename(checkout)
        done = runs.ask("resume", stopped["id"])

    assert (stopped["escalation"]["code"], done["state"]) == ("no_project", "merged")
