"""What only an origin on this machine has."""

import pytest

from helm_tools.forge.model import MergeOutcome, PullState
from helm_tools.git.merging import merged_tree
from helm_tools.git.repo import Repo
from helm_tools.shared.process import Finished
from tests.forge.steps import BRANCH, error_of, propose, work
from tests.support.repos import git


@pytest.fixture
def checked_out(local):
    """Origin is somebody's checkout, on the target."""
    origin = local.project.parent / "theirs"
    git(local.project, "clone", "-q", local.bare, origin)
    git(local.project, "remote", "set-url", "origin", "../theirs")
    return origin


def test_a_target_that_moved_gets_a_merge_commit_unless_it_was_pinned(local, scratch_home):
    forge = local.forge()
    pull, before = propose(local, forge), local.tip("main")
    moved = local.push("main", {"other.py": "theirs"})
    assert forge.merge(pull.number, pull.head, "Fix", target_at=before).outcome is MergeOutcome.TARGET_MOVED
    (scratch_home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    result = forge.merge(pull.number, pull.head, "Fix", target_at=moved)
    assert (
        git(local.bare, "log", "-1", "--format=%H %P %s") == f"{result.merged_commit} {moved} {pull.head} Fix"
    )


def test_a_merge_that_a_crash_left_unrecorded_is_found(local):
    pull = propose(local, local.forge())
    git(local.bare, "update-ref", "refs/heads/main", pull.head)
    git(local.bare, "branch", "-D", BRANCH)
    local.push("main", {"later.py": ""})
    found = local.forge().pull(pull.number)
    assert (found.state, found.merged_commit) == (PullState.MERGED, pull.head)


@pytest.mark.parametrize("setting", [None, "ignore"])
def test_a_checked_out_target_moves_with_its_files_and_never_over_edits(local, checked_out, setting):
    if setting:
        git(checked_out, "config", "receive.denyCurrentBranch", setting)
    forge = local.forge()
    pull = propose(local, forge)
    (checked_out / "app.py").write_text("unsaved work")
    result = forge.merge(pull.number, pull.head, "Fix")
    assert result.outcome is MergeOutcome.REFUSED and "unstaged changes" in result.reason
    assert (checked_out / "app.py").read_text() == "unsaved work"
    git(checked_out, "checkout", "app.py")
    assert forge.merge(pull.number, pull.head, "Fix").merged_commit == git(checked_out, "rev-parse", "HEAD")
    assert git(checked_out, "status", "--porcelain") == ""


def test_an_origin_that_says_no_is_obeyed(local, checked_out):
    git(checked_out, "config", "receive.denyCurrentBranch", "refuse")
    forge = local.forge()
    pull = propose(local, forge)
    assert "currently checked out" in forge.merge(pull.number, pull.head, "Fix").reason


def test_an_origin_that_is_away_is_an_error_and_closes_nothing(local):
    forge = local.forge()
    pull = propose(local, forge)
    away = local.bare.rename(local.bare.with_name("away"))
    assert "does not appear to be a git repository" in error_of(forge.preflight).message
    error_of(forge.pull, pull.number)
    local.bare.mkdir()
    error_of(forge.pull, pull.number)
    away.replace(local.bare)
    assert forge.pull(pull.number).state is PullState.OPEN


def test_an_empty_pull_request_is_refused(local):
    forge = local.forge()
    forge.push(local.repo, local.tip("main"), BRANCH)
    assert "has nothing" in error_of(forge.open_pull, BRANCH, "main", "Empty", "").message


def test_a_push_runs_no_hook_in_the_users_checkout_and_sends_nothing_but_its_branch(local):
    forge, commit = local.forge(), work(local)
    git(local.project, "tag", "-a", "-m", "Private", "private")
    git(local.project, "config", "push.followTags", "true")
    git(local.project, "config", "remote.origin.mirror", "true")
    hook = local.project / ".git/hooks/pre-push"
    hook.write_text("#!/bin/sh\necho lint failed; exit 1\n")
    hook.chmod(0o755)
    forge.push(local.repo, commit, BRANCH)
    assert git(local.bare, "for-each-ref", "--format=%(refname:short)").split() == [BRANCH, "main"]


def test_an_older_git_gives_the_same_merged_tree(local):
    class OlderGit(Repo):
        def attempt(self, *args, **more):
            return Finished(129, "", "usage") if args[0] == "merge-tree" else super().attempt(*args, **more)

    ours = work(local)
    git(local.project, "checkout", "-q", "main")
    apart, clashing = work(local, {"other.py": ""}), work(local, {"app.py": "one\nII\nthree\n"})
    for repo in (local.repo, OlderGit(local.project)):
        assert git(local.project, "show", f"{merged_tree(repo, apart, ours)}:app.py") == "one\n2\nthree"
        assert merged_tree(repo, clashing, ours) is None


def test_what_the_person_has_checked_out_does_not_sway_a_trial_merge(local):
    ours = work(local)
    git(local.project, "checkout", "-q", "main")
    clashing = work(local, {"app.py": "one\nII\nthree\n"})
    (local.project / ".gitattributes").write_text("* merge=union\n")
    assert merged_tree(local.repo, clashing, ours) is None
