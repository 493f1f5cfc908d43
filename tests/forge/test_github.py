"""What only GitHub has, and what goes wrong there."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from helm_tools.forge.hosted import api
from helm_tools.forge.model import CheckState, ForgeUnavailable, Mergeable, MergeOutcome, PullState, Rules
from tests.forge.steps import BRANCH, error_of, propose, work
from tests.support.forges import OWNER, STRANGER
from tests.support.github.description import checked_reply
from tests.support.github.server import ALWAYS
from tests.support.repos import git


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(api, "READ_PAUSES", (0, 0))


def sent(site, pattern):
    return [request for request in site.server.requests if pattern in request.line]


@pytest.mark.parametrize(("status", "after"), [(502, True), (None, True), (503, False)])
def test_a_write_with_an_unclear_reply_takes_effect_once(github, status, after):
    forge = github.forge()

    def despite(pattern, call):
        github.server.fail(pattern, status, after=after)
        try:
            return call()
        except ForgeUnavailable as error:
            assert error.retry_at > time.time() - 60
            return call()

    commit = work(github)
    despite("POST .*receive-pack", lambda: forge.push(github.repo, commit, BRANCH))
    pull = despite("POST .*/pulls$", lambda: forge.open_pull(BRANCH, "main", "Fix", ""))
    despite("POST .*/comments", lambda: forge.comment(pull.number, "verdict", "Fine"))
    result = despite("PUT .*/merge", lambda: forge.merge(pull.number, commit, "Fix"))
    assert (result.outcome, result.merged_commit) == (MergeOutcome.MERGED, github.tip("main"))
    assert (len(github.pulls()), len(github.comments(pull.number))) == (1, 1)
    assert git(github.repository.path, "log", "--format=%s", "main") == "Fix (#1)\nStart"
    assert not any(fault.times for fault in github.server.faults)


def test_threads_that_open_and_comment_at_once_leave_one_of_each(github):
    forge = github.forge()
    forge.push(github.repo, work(github), BRANCH)
    with ThreadPoolExecutor(3) as pool:
        numbers = set(pool.map(lambda _: forge.open_pull(BRANCH, "main", "Fix", "").number, range(3)))
        list(pool.map(lambda text: forge.comment(1, "status", text), "abc"))
    assert (numbers, len(github.comments(1))) == ({1}, 1)


@pytest.mark.parametrize("secondary", [False, True])
def test_a_rate_limit_says_when_to_come_back_and_is_not_hammered(github, secondary):
    github.server.rate_limit(3000, ALWAYS, secondary)
    before = time.time()
    error = error_of(github.forge().rules, "main")
    assert isinstance(error, ForgeUnavailable) and before + 2998 < error.retry_at < time.time() + 3001
    assert len(github.server.requests) == 1


def test_a_read_outlasts_a_moment_of_trouble_and_reports_an_outage(github):
    github.server.fail("GET", 502, times=2)
    assert github.forge().rules("main") == Rules()
    github.server.fail("GET", None, times=ALWAYS)
    assert isinstance(error_of(github.forge().rules, "main"), ForgeUnavailable)


def test_an_idle_poll_costs_only_304s_even_from_a_new_client(github):
    pull = propose(github, github.forge())
    github.set_check(pull.head, "ci", "running")
    github.comment(pull.number, "Hello", by=STRANGER)
    issue = github.make_issue("Task", labels=["helm"])

    def poll():
        forge, issues = github.forge(), github.issues()
        of_pull = (
            forge.pull(pull.number),
            forge.rules("main"),
            forge.checks(pull.head),
            forge.feedback(pull.number),
        )
        return of_pull, issues.labelled("helm"), issues.labelling(issue, "helm")

    first = poll()
    github.server.requests.clear()
    assert poll() == first
    assert {request.status for request in github.server.requests} == {304}
    github.set_check(pull.head, "ci", "red")
    assert poll() != first


def test_a_page_that_fills_up_does_not_hide_the_next_behind_a_304(github):
    forge, commit = github.forge(), github.tip("main")
    number = github.make_issue("Busy")
    said = github.repository.issue(number).comments
    said += [{"id": index, "body": "+1", "user": None} for index in range(100)]
    forge.comment(number, "status", "One")
    forge.comment(number, "status", "Two")
    assert len(said) == 101
    for index in range(101):
        github.repository.add_status(commit, f"status {index}", "success" if index < 100 else "error")
    assert [check.name for check in forge.checks(commit) if check.state is CheckState.RED] == ["status 100"]


def test_slow_answers_read_as_unknown(github):
    forge = github.forge()
    pull = propose(github, forge)
    github.set_check(pull.head, "ci", "green")
    github.repository.null_mergeable = github.repository.late_checks = 1
    assert [forge.pull(pull.number).mergeable for _ in range(2)] == [Mergeable.UNKNOWN, Mergeable.CLEAN]
    assert [len(forge.checks(pull.head)) for _ in range(2)] == [0, 1]

    github.repository.stale_heads = ALWAYS
    theirs = github.push(BRANCH, {"theirs.py": ""})
    lagging = forge.pull(pull.number)
    assert (lagging.head, lagging.mergeable) == (theirs, Mergeable.UNKNOWN)


def test_a_push_between_the_look_and_the_merge_is_not_merged(github, monkeypatch):
    forge = github.forge()
    pull = propose(github, forge)
    monkeypatch.setattr(forge, "rules", lambda _: github.push(BRANCH, {"late.py": ""}) and Rules())
    assert forge.merge(pull.number, pull.head, "Fix").outcome is MergeOutcome.HEAD_MOVED
    assert sent(github, "PUT")[0].status == 409


def test_a_rerun_replaces_its_job_but_not_another_workflows_job_of_that_name(github):
    commit, add = github.tip("main"), github.repository.add_check_run
    add(commit, "test", "failure", suite=1, workflow=10)
    add(commit, "test", "cancelled", suite=2, workflow=20)
    add(commit, "test", "success", suite=3, workflow=20)
    add(commit, "docs", "skipped", suite=3, workflow=20)
    forge = github.forge()
    assert [check.summary for check in forge.checks(commit)] == ["failure", "success", "skipped"]
    assert [check.state for check in forge.checks(commit)] == ["red", "green", "green"]
    assert forge.check_log(forge.checks(commit)[0]) == "failure"
    github.server.fail("actions/runs", 403, ALWAYS)
    assert [check.state for check in forge.checks(commit)] == ["red", "cancelled", "green", "green"]
    github.server.fail("check-runs", 403, ALWAYS)
    assert error_of(forge.checks, commit).code == "forge_access"


@pytest.mark.parametrize("missing", [None, "merge-async", "graphql", "rules/branches"])
def test_a_merge_queue_is_joined_once_and_read_back(github, missing):
    github.protect("main", checks=["ci"], merge_queue=True)
    if missing:
        github.server.fail(missing, 404, ALWAYS)
    forge = github.forge()
    pull = propose(github, forge)
    assert forge.merge(pull.number, pull.head, "Fix").outcome is MergeOutcome.REFUSED
    github.set_check(pull.head, "ci", "green")
    assert forge.merge(pull.number, pull.head, "Fix").outcome is MergeOutcome.QUEUED
    github.server.requests.clear()
    assert github.forge().merge(pull.number, pull.head, "Fix").outcome is MergeOutcome.QUEUED
    assert forge.pull(pull.number).in_queue and not sent(github, "PUT")
    github.repository.run_queue()
    assert forge.pull(pull.number).merged_commit == github.tip("main")


def test_the_merge_uses_a_method_that_the_repository_and_its_rules_allow(github):
    github.repository.methods = ("merge", "rebase")
    github.protect("main", ruleset=True, methods=("squash", "merge"))
    pull = propose(github, github.forge())
    github.write_policy({"forges": {github.server.host: {"kind": "github", "merge_method": "rebase"}}})
    assert "does not allow merging by rebase" in github.forge().merge(pull.number, pull.head, "Fix").reason
    github.write_policy({})
    assert github.forge().merge(pull.number, pull.head, "Fix").outcome is MergeOutcome.MERGED
    assert git(github.repository.path, "rev-parse", "main^2") == pull.head


def test_without_drafts_it_opens_an_ordinary_pull_request(github):
    github.repository.drafts = False
    assert not propose(github, github.forge(), draft=True).draft


def test_without_the_optional_routes_a_pull_request_still_merges(github):
    github.protect("main", checks=["ci"])
    github.server.fail("graphql|/rules/|/protection|/permission|sub_issues|dependencies", 403, ALWAYS)
    forge = github.forge()
    pull = propose(github, forge, draft=True)
    assert not pull.draft  # nothing could have marked it ready
    assert forge.rules("main") == Rules(required_checks=("ci",))
    github.comment(pull.number, "Mine", by=OWNER, path="app.py", line=2)
    github.comment(pull.number, "Who knows")
    assert {said.text: said.trusted for said in forge.feedback(pull.number)} == {
        "Mine": True,
        "Who knows": False,
    }
    assert github.issues().children(1) == github.issues().blocked_by(1) == ()
    github.set_check(pull.head, "ci", "green")
    assert forge.merge(pull.number, pull.head, "Fix").outcome is MergeOutcome.MERGED


def test_resolved_threads_and_dismissed_reviews(github):
    forge = github.forge()
    number = propose(github, forge).number
    for line in (1, 2):
        github.comment(number, "Here", path="app.py", line=line)
    github.request_changes(number, "No")
    record = github.repository.pull(number)
    record.resolved.add(record.line_comments[1]["id"])
    record.reviews[-1]["state"] = "DISMISSED"
    said = forge.feedback(number)
    assert {item.line: item.resolved for item in said if item.thread} == {1: False, 2: True}
    assert not any(item.standing for item in said)


def test_in_a_fork_the_pull_request_stays_in_the_fork_and_a_strangers_is_not_adopted(github):
    server, fork = github.server, github.repository
    fork.parent = server.add_repository("upstream/shop", github.project, {})
    theirs = server.add_repository("stranger/shop", github.project, {STRANGER: "admin"}, parent=fork)
    git(github.project, "push", "-q", theirs.path, f"{work(github, {'evil.py': ''})}:refs/heads/{BRANCH}")
    fork.open_pull(STRANGER, theirs, BRANCH, "main", "Same branch name")
    forge = github.forge()
    assert forge.find_pull(BRANCH, "main") is None
    pull = propose(github, forge)
    assert (pull.number, pull.state, fork.parent.issues) == (2, PullState.OPEN, {})
    assert forge.pull(1).head == theirs.tip(BRANCH)


def test_refusals_give_the_cause(github):
    forge = github.forge()
    forge.push(github.repo, github.tip("main"), BRANCH)
    assert "No commits between" in error_of(forge.open_pull, BRANCH, "main", "Empty", "").message
    assert error_of(forge.pull, 7).code == "not_found"
    forge.push(github.repo, work(github), BRANCH)
    assert forge.open_pull(BRANCH, "main", "x" * 999, "@a " * 99_999).body.endswith("[cut short]")


def test_the_stand_in_fails_on_unknown_routes_and_on_what_github_would_not_say(github):
    headers = {"Authorization": f"token {github.server.token(OWNER)}"}
    requests.get(f"{github.server.api_url}/repos/owner/shop/tags", headers=headers, timeout=60)
    assert "does not know this route" in github.server.problems.pop()
    with pytest.raises(AssertionError, match="no fields"):
        checked_reply("GET /repos/{owner}/{repo}", 200, '{"invented": 1}')
    with pytest.raises(Exception, match="is not of type 'boolean'"):
        checked_reply("GET /repos/{owner}/{repo}", 200, '{"fork": "no"}')
