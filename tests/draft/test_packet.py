import json

import pytest

from helm_tools.draft.branch import free_branch_name, name_for
from helm_tools.draft.packet import draft_packet
from helm_tools.shared.errors import BadInput
from helm_tools.store.db import query
from tests.support.programs import helmctl
from tests.support.repos import commit, git, new_repo

TASK = "Fix: the café's total, as in #12"


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_draft_is_a_packet_as_it_stands(shop, flags):
    drafted = helmctl("packet", "draft", TASK, "--dir", shop.path, *flags)
    checked = helmctl("packet", "check", "-", "--json", stdin=drafted.stdout)
    assert checked.returncode == 0, drafted.stderr + checked.stderr
    assert (
        json.loads(checked.stdout).items()
        >= {
            "task": TASK,
            "project_dir": str(shop.path),
            "success_criteria": [TASK],
            "branch_name": "fix-cafes-total-as-12",
            "test_command": "make test",
            "pr_target": "main",
            "merge": "ask",
        }.items()
    )


def test_a_draft_shows_its_terms_and_sources(shop):
    text = helmctl("packet", "draft", "-", stdin=TASK, cwd=shop.path).stdout
    assert "ANTHROPIC_API_KEY" in text.partition("\n")[0]
    assert "# Budget: $20 and 240 minutes\n# Merge: waits for your approval\n" in text
    assert "# why: a target in Makefile\ntest_command: make test\n" in text


def test_a_draft_names_a_second_payer_and_the_policys_ceiling(shop, tmp_path, monkeypatch):
    policy = tmp_path / "policy.yaml"
    policy.write_text("{merge: ask, routes: {second: {key_env: SECOND_KEY}}, review: {route: second}}")
    monkeypatch.setenv("HELMCTL_POLICY", str(policy))
    draft = draft_packet(TASK, shop.path)
    assert "; for the route second, the key in SECOND_KEY" in draft.pays
    assert draft.merge_chosen


def test_what_was_not_inferred_is_marked_and_stops_the_packet(tmp_path):
    drafted = helmctl("packet", "draft", TASK, cwd=new_repo(tmp_path, {"README": ""}))
    assert "# NOT INFERRED: no tests were found" in drafted.stdout
    assert "has no origin" in drafted.stdout
    assert "Not inferred: test_command" in drafted.stderr
    checked = helmctl("packet", "check", "-", stdin=drafted.stdout)
    assert checked.returncode == 2
    assert "test_command: has no value" in checked.stderr


def test_the_target_and_its_files_are_origins_latest(shop, tmp_path):
    git(tmp_path, "clone", "-q", "origin.git", "other")
    commit(tmp_path / "other", {"go.mod": "module a"})
    git(tmp_path / "other", "push", "-q", "origin", "HEAD:release")
    git(tmp_path / "origin.git", "symbolic-ref", "HEAD", "refs/heads/release")
    packet = draft_packet(TASK, shop.path).packet()
    assert (packet.pr_target, packet.test_command) == ("release", "go test ./...")


def test_a_draft_works_when_origin_is_out_of_reach(shop, tmp_path):
    (tmp_path / "origin.git").rename(tmp_path / "gone")
    commit(shop.path, {"unpushed": ""})
    draft = draft_packet(TASK, shop.path)
    assert draft.packet().pr_target == "main"
    assert "as of the last fetch" in draft.notes[0]
    assert "commits that origin lacks" in draft.notes[1]


def test_a_folder_with_a_project_of_its_own_gets_its_commands(tmp_path):
    new_repo(tmp_path, {"my api/go.mod": "module a"})
    packet = draft_packet(TASK, tmp_path / "my api").packet()
    assert (packet.project_dir, packet.test_command) == (str(tmp_path), "cd 'my api' && go test ./...")


def test_a_draft_needs_a_task_a_repository_and_a_commit(tmp_path):
    with pytest.raises(BadInput, match="the task is empty"):
        draft_packet(" \n", tmp_path)
    with pytest.raises(BadInput, match="not in a git checkout"):
        draft_packet(TASK, tmp_path)
    git(tmp_path, "init", "-q")
    with pytest.raises(BadInput, match="no branch with a commit"):
        draft_packet(TASK, tmp_path)


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("Add email validation to the signup form\nwith more", "add-email-validation-signup-form"),
        ("修复登录", "helm-task"),
        ("x" * 500, "x" * 40),
    ],
)
def test_a_branch_is_named_after_the_task(task, name):
    assert name_for(task) == name


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        (".git/hooks/pre-push", "git branch --show-current | grep -E '^(feat|fix)/'", "feat/AB-7-add-up"),
        (".husky/pre-commit", "case $(git symbolic-ref --short HEAD) in fix/*) ;; esac", "fix/AB-7-add-up"),
        ("package.json", '{"validate-branch-name": {"pattern": "^(chore)\\\\/.+"}}', "chore/AB-7-add-up"),
        ("lefthook.yml", "run: npx validate-branch-name", "bugfix/AB-7-add-up"),
        (".git/hooks/commit-msg", "head -1 $1 | grep -E '^(feat|fix): '", "add-up-ab-7"),
        (".pre-commit-config.yaml", "id: no-commit-to-branch\nexclude: docs/", "add-up-ab-7"),
    ],
)
def test_the_branch_has_the_form_that_a_hook_asks_for(shop, file, text, name):
    git(shop.path, "branch", "bugfix/totals")
    (shop.path / file).parent.mkdir(exist_ok=True)
    (shop.path / file).write_text(text)
    assert draft_packet("Add up for AB-7", shop.path).fields["branch_name"].value == name


def test_a_free_name_avoids_this_clone_origin_and_open_runs(shop, tmp_path):
    git(shop.path, "branch", "Fix")
    git(tmp_path / "origin.git", "branch", "fix-2/old")
    for branch, state in {"fix-3": "queued", "fix-4": "merged"}.items():
        columns = "id, project, branch, state, created_at, updated_at, status, record"
        query(
            f"INSERT INTO runs ({columns}) VALUES (?, ?, ?, ?, 0, 0, '', '')",
            [branch, str(shop.path), branch, state],
        )
    assert free_branch_name(shop, "fix") == "fix-4"
    assert free_branch_name(shop, "fix/more") == "fix-more"
    assert free_branch_name(shop, "team/new") == "team/new"
