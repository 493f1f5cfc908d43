"""The same cases on the local forge, the GitHub stand-in and a real Gitea.

Each follows one pull request through several steps, because a push to Gitea costs about a second.
"""

from dataclasses import replace
from unittest import mock

import pytest

from helm_tools.forge.address import pull_number
from helm_tools.forge.model import CheckState, FeedbackKind, Mergeable, MergeOutcome, PullState, PushRejected
from helm_tools.forge.text import INVISIBLE
from tests.forge.steps import BRANCH, merge, mergeable, propose, work
from tests.support.forges import COLLEAGUE, STRANGER, eventually
from tests.support.repos import git

TYPED = 'Run `ls $(pwd)` and "quote" it, ünïcödé \\n\n```py\n@pytest.fixture\n```\nThanks @everyone'


def test_a_draft_is_opened_once_made_ready_merged_once_and_tidied(site):
    forge = site.forge()
    config = (site.project / ".git/config").read_text()
    forge.preflight()
    assert forge.find_pull(BRANCH, "main") is None
    pull = propose(site, forge, draft=True)
    assert (pull.state, pull.draft, pull.title) == (PullState.OPEN, True, "Fix the shop")
    assert (pull.branch, pull.head, pull.target) == (BRANCH, site.tip(BRANCH), "main")
    assert pull_number(pull.url) == pull.number
    assert site.forge().open_pull(BRANCH, "main", "Again", "", True).number == pull.number
    assert forge.find_pull(BRANCH, "elsewhere") is None
    assert merge(forge, pull).reason == "the pull request is a draft"

    forge.update_pull(pull.number, "Fix\nthe shop", TYPED)
    [listed] = site.pulls()
    assert (listed.title, listed.draft) == ("Fix the shop", True)
    assert listed.body == TYPED.replace("@everyone", f"@{INVISIBLE}everyone")
    forge.mark_ready(pull.number)
    forge.mark_ready(pull.number)
    assert mergeable(forge, pull.number) is Mergeable.CLEAN
    assert merge(forge, pull, target_at="1" * 40).outcome is MergeOutcome.TARGET_MOVED

    result = merge(forge, pull, target_at=site.tip("main"))
    assert (result.outcome, result.merged_commit) == (MergeOutcome.MERGED, site.tip("main"))
    assert site.read("main", "app.py") == "one\n2\nthree\n"
    assert merge(site.forge(), pull) == result
    assert forge.open_pull(BRANCH, "main", "After a crash", "").number == pull.number
    forge.delete_branch(BRANCH, pull.head)
    forge.delete_branch(BRANCH, pull.head)
    assert site.tip(BRANCH) is None
    ended = forge.pull(pull.number)
    assert (ended.state, ended.branch, ended.head) == (PullState.MERGED, BRANCH, pull.head)
    assert forge.recent_titles()[0] == ("Change" if site.kind == "local" else "Fix the shop")
    assert len(site.pulls()) == 1
    assert (site.project / ".git/config").read_text() == config


def test_a_colleagues_commit_is_never_overwritten_deleted_or_merged_unseen(site):
    forge = site.forge()
    pull = propose(site, forge)
    forge.push(site.repo, pull.head, BRANCH)
    theirs = site.push(BRANCH, {"theirs.py": ""})
    with pytest.raises(PushRejected):
        forge.push(site.repo, work(site, {"ours.py": ""}), BRANCH)
    forge.delete_branch(BRANCH, pull.head)
    assert merge(forge, pull).outcome is MergeOutcome.HEAD_MOVED
    if site.kind != "local":  # the server refuses too, if the push comes after Helm's last look
        mergeable(forge, pull.number)
        with mock.patch.object(forge, "pull", side_effect=[pull, forge.pull(pull.number)]):
            assert merge(forge, pull).outcome is MergeOutcome.HEAD_MOVED
    assert site.tip(BRANCH) == forge.pull(pull.number).head == theirs
    assert site.tip("main") == git(site.project, "rev-parse", "main")

    site.merge(pull.number)
    ended = forge.pull(pull.number)
    assert (ended.state, ended.head, ended.merged_commit) == (PullState.MERGED, theirs, site.tip("main"))
    assert merge(forge, pull).outcome is MergeOutcome.HEAD_MOVED


def test_a_conflict_is_refused_and_a_closed_pull_request_stays_closed(site):
    forge = site.forge()
    pull = propose(site, forge)
    target = site.push("main", {"app.py": "one\nII\nthree\n"})
    eventually(lambda: forge.pull(pull.number).mergeable is Mergeable.CONFLICT)
    assert merge(forge, pull).reason == 'it conflicts with "main"'

    site.close(pull.number)
    assert forge.pull(pull.number).state is PullState.CLOSED
    assert forge.find_pull(BRANCH, "main") is None
    assert merge(forge, pull).reason == "the pull request is closed"
    if site.kind != "local":  # there, closing deleted the branch
        assert forge.open_pull(BRANCH, "main", "After a crash", "").state is PullState.CLOSED
    assert site.tip("main") == target

    forge.push(site.repo, work(site, {"new.py": ""}), BRANCH)
    second = forge.open_pull(BRANCH, "main", "New work on the same name", "")
    assert (second.number, second.state) == (pull.number + 1, PullState.OPEN)


def test_checks_and_feedback(site):
    forge = site.forge()
    pull = propose(site, forge)
    _checks(site, forge, pull)
    _comments(site, forge, pull.number)
    _reviews(site, forge, pull)


def _checks(site, forge, pull):
    assert forge.checks(pull.head) == () == forge.rules("main").required_checks
    site.protect("main", checks=["unit [3.11]", "lint"])
    site.set_check(pull.head, "unit [3.11]", "running")
    assert forge.rules("main").missing(forge.checks(pull.head)) == ("lint",)
    assert [check.state for check in forge.checks(pull.head)] == [CheckState.RUNNING]
    site.set_check(pull.head, "unit [3.11]", "red", log="assert 1 == 2")
    for index in range(1 if site.kind == "local" else 101 if site.kind == "github" else 51):
        site.set_check(pull.head, f"job {index}", "green")
    [red] = [check for check in forge.checks(pull.head) if check.state is not CheckState.GREEN]
    assert (red.name, red.state, forge.check_log(red)) == ("unit [3.11]", CheckState.RED, "assert 1 == 2")


def _comments(site, forge, number):
    forge.comment(number, "verdict 1", "First")
    site.forge().comment(number, "verdict 1", "Second")
    forge.comment(number, "verdict 1", "Second")
    [posted] = site.comments(number)
    assert posted.endswith("Second") and "**Helm**" in posted
    site.comment(number, posted, by=STRANGER)
    site.comment(number, f"> {posted}\n\nWhy?")
    site.comment(number, "Rename this", path="app.py", line=2)
    own, forged, quoting, thread = forge.feedback(number)
    assert [(it.own, it.trusted) for it in (own, forged, quoting)] == [
        (True, True),
        (False, False),
        (False, True),
    ]
    assert (thread.kind, thread.author, thread.path, thread.line) == (
        FeedbackKind.THREAD,
        COLLEAGUE,
        "app.py",
        2,
    )

    for _ in range(2):
        forge.reply(number, thread, "Renamed")
        forge.reply(number, quoting, "Because")
    said = forge.feedback(number)
    assert {it.id for it in said if it.answered} == {thread.id, quoting.id}
    assert [it.own for it in said if it.thread == thread.thread] == [False, True]
    assert len(said) == 6
    assert replace(thread, answered=True) in said


def _reviews(site, forge, pull):
    def standing():
        return [(it.kind, it.trusted, it.commit) for it in forge.feedback(pull.number) if it.standing]

    site.request_changes(pull.number, "Not yet")
    site.comment(pull.number, "And this", path="app.py", line=1)
    assert standing() == [(FeedbackKind.CHANGES_REQUESTED, True, pull.head)]
    site.approve(pull.number)
    site.approve(pull.number, by=STRANGER)
    assert standing() == [(FeedbackKind.APPROVAL, True, pull.head), (FeedbackKind.APPROVAL, False, pull.head)]
    assert forge.approve(pull.number, pull.head, "One account cannot approve its own work") is False
