"""Runs against CI as it really behaves: Helm waits for what can start, and repairs what failed."""

from dataclasses import replace

import pytest

from helm_tools.draft.cautions import forge_cautions
from helm_tools.forge.model import Arrival
from helm_tools.run import control, start
from tests.forge.steps import error_of, propose
from tests.support.forges import OWNER, eventually
from tests.support.forges.github import SKIPS_DRAFTS
from tests.support.github.server import ALWAYS
from tests.support.played import codes
from tests.support.repos import git

CI = ".github/workflows/ci.yml"
PLAIN = "on: pull_request\njobs: {test: {}}\n"
MATRIX = "on: pull_request\njobs: {test: {strategy: {matrix: {part: [1, 2, 3, 4]}}}}\n"


def with_ci(played, workflow, result=lambda *_: "success", late=1, **others):
    files = {f".github/workflows/{name}.yml": text for name, text in others.items()}
    played.site.push("main", {CI: workflow} | files)
    played.site.repository.actions.start(result, late)
    return played.site.repository.actions


@pytest.mark.parametrize(("late", "required"), [(0, False), (5, True)])
def test_ci_that_skips_drafts_runs_before_the_merge(played, late, required):
    actions = with_ci(played, SKIPS_DRAFTS, late=late, lint=PLAIN.replace("test", "lint"))
    if required:  # which the skipped jobs of the draft satisfy
        played.site.protect("main", checks=["test (1)"])
    run = played.run()
    assert run.state == "merged"
    assert [it.conclusion for it in actions.runs if it.path == CI] == ["skipped", "success"]
    assert ("checks_missing" in played.waits) == bool(late)


def test_a_failure_that_the_draft_hid_is_repaired(played):
    played.site.late_ci(lambda *_: "success" if played.repairs else "failure")
    run = played.run()
    assert (run.state, run.repairs) == ("merged", 1)
    assert played.site.repository.actions.passed(run.head)


def test_an_approval_of_something_else_does_not_pass_over_ci(played, monkeypatch):
    played.site.late_ci(late=4)
    with monkeypatch.context() as patch:  # the draft stays one until the person approves
        patch.setattr("helm_tools.run.pulls._verdict", lambda *_: None)
        run = played.run(merge="ask")
    assert codes(run) == ["draft", "needs_approval"]
    assert played.approve(run).state == "merged"
    assert played.site.repository.actions.passed(run.head)


def test_no_draft_is_opened_if_marking_it_ready_would_start_nothing(played):
    workflow = "on: pull_request\njobs: {test: {if: '!github.event.pull_request.draft'}}\n"
    actions = with_ci(played, workflow)
    run = played.run()
    assert run.state == "merged" and actions.passed(run.head)


def test_a_draft_that_ci_has_skipped_for_good_goes_to_the_person(played, monkeypatch):
    with_ci(played, "on: pull_request\njobs: {test: {if: '!github.event.pull_request.draft'}}\n")
    monkeypatch.setattr(type(played.site.forge()), "_ci_skips_a_draft", lambda *_: False)
    run = played.run()
    assert (run.hold.escalation.code, "skipped the draft" in run.hold.escalation.message) == (
        "checks_stuck",
        True,
    )
    assert played.approve(run).state == "merged"


def test_an_agent_cannot_skip_ci_with_its_commit_message(played):
    with_ci(played, PLAIN)
    run = played.run({"a.py": "", "MESSAGE": "Add it [skip ci]"})
    assert (run.state, codes(run)) == ("escalated", ["checks_stuck"])


def test_of_a_matrix_the_agent_gets_the_job_that_failed(played):
    with_ci(played, MATRIX, lambda _, job, __: "failure" if "1" in job and not played.repairs else "success")
    assert played.run().state == "merged"
    [repair] = played.repairs
    assert repair.cause == "checks failed: test (1)"
    assert "test (1) ended in failure" in repair.text and "canceled" not in repair.text


def test_a_job_that_may_fail_starts_no_repair(played):
    workflow = "on: pull_request\njobs: {nightly: {continue-on-error: true}, test: {}}\n"
    with_ci(played, workflow, lambda _, job, __: "failure" if job == "nightly" else "success", late=2)
    assert (played.run().state, played.repairs) == ("merged", [])


def test_a_cancelled_run_is_run_again_once_if_allowed_and_never_repaired(played):
    cancelled = {1}
    actions = with_ci(
        played, PLAIN, lambda _, __, attempt: "cancelled" if attempt in cancelled else "success"
    )
    assert played.run().state == "merged"

    cancelled.add(2)
    played.site.server.fail("rerun", 403, times=2, message="Resource not accessible by integration")
    run = played.run()
    assert "may not run them again" in run.hold.escalation.message
    control.resume(run.id)
    run = played.drive(run.id)
    assert (run.hold.escalation.code, [it.attempt for it in actions.runs]) == ("checks_stuck", [2, 2])
    assert (played.approve(run).state, played.repairs) == ("merged", [])


@pytest.mark.parametrize("whole_run", [True, False])
def test_a_run_that_awaits_approval_asks_and_then_goes_on(played, whole_run):
    actions = with_ci(played, PLAIN, lambda *_: "waiting")
    actions.needs_approval = whole_run
    played.site.protect("main", checks=["test"])
    run = played.run()
    assert (run.state, codes(run)) == ("ready", ["checks_held"])
    actions.runs[0].held, actions.result = False, lambda *_: "success"
    assert (played.look(run).state, played.repairs) == ("merged", [])


def test_it_waits_for_no_workflow_that_cannot_start(played):
    jobs = "\njobs: {job: {}}\n"
    actions = with_ci(
        played,
        PLAIN,
        tags="on: {push: {tags: ['v*']}}" + jobs,
        deploy="on: {push: {branches: [main]}}" + jobs,
        docs="on: {pull_request: {paths: ['docs/**']}, push: {paths: ['docs/**']}}" + jobs,
    )
    actions.disabled.add(CI)
    played.site.push("main", {"other": ""})
    actions.finish()
    assert (played.run().state, played.waits) == ("merged", [])

    actions.late = 3
    run = played.run({"docs/a.md": ""})
    assert run.state == "merged"
    assert sorted(it.event for it in actions.runs if it.commit == run.head and it.conclusion) == [
        "pull_request",
        "push",
    ]


def test_a_required_check_that_a_filter_keeps_from_starting_is_named_at_once(played):
    with_ci(played, "on: {pull_request: {paths: ['web/**']}}\njobs: {test: {}}\n")
    played.site.protect("main", checks=["test"])
    run = played.run()
    assert (run.hold.escalation.code, played.waits) == ("checks_stuck", [])
    assert f"test is a job of {CI}" in run.hold.escalation.message


@pytest.mark.parametrize("lag", [0, 4])
def test_a_required_check_that_ends_between_two_reads_needs_no_approval(played, lag):
    site = played.site
    site.repository.still_blocked = lag
    site.protect("main", checks=["ci"])
    respond = site.server.respond

    def end_the_check(verb, target, *rest):
        if "check-runs" in target and played.waits:
            site.set_check(site.repository.pull(1).head, "ci", "green")
        return respond(verb, target, *rest)

    site.server.respond = end_the_check
    assert played.run().state == "merged"


def test_the_rule_that_blocks_is_named(played):
    site = played.site
    site.protect("main", approvals=1)
    run = played.run()
    site.comment(1, "nit: a shorter name", path="feature-1.py", line=1)
    assert "wants 1 approval" in run.hold.blockers[0].message
    for ruleset in (False, True):
        site.protect("main", conversations=True, ruleset=ruleset)
        assert "wants every conversation resolved" in played.look(run).hold.blockers[0].message
        site.protect("main", signatures=True, ruleset=ruleset)
        assert "wants signed commits" in played.look(run).hold.blockers[0].message
    site.server.fail("/rules/", 403, ALWAYS)
    assert "a rule that Helm cannot see" in played.look(run).hold.blockers[0].message


def test_a_token_that_cannot_do_the_job_is_found_before_the_run(played, monkeypatch):
    site = played.site
    monkeypatch.setattr("helm_tools.run.backend.check_machine", lambda *_: None)
    packet = replace(played.run().packet, branch_name="next", task=f"Cache the packages in {CI}")
    (site.project / ".github/workflows").mkdir(parents=True)
    assert start.checked(packet) and not forge_cautions(str(site.project))

    site.server.scopes[OWNER] = "gist, read:org, repo"
    assert "lacks the `workflow` scope" in error_of(start.checked, packet).message
    assert start.checked(replace(packet, task="Fix it")) and forge_cautions(str(site.project))
    git(site.project, "remote", "set-url", "--push", "origin", site.repository.path)  # as with ssh, no token
    assert start.checked(packet)

    site.server.fine_grained.add(OWNER)
    assert "cannot read the checks" in error_of(start.checked, packet).message


@pytest.mark.parametrize(
    "name", ["Copilot", "copilot-pull-request-reviewer[bot]", "copilot-pull-request-reviewer"]
)
def test_either_name_of_copilot_trusts_both_its_logins(make_site, name):
    site = make_site("github", policy={"review": {"trusted_bots": [name]}})
    pull = propose(site, site.forge())
    site.comment(pull.number, "Overview", by="copilot-pull-request-reviewer[bot]")
    site.comment(pull.number, "Close the file", by="Copilot", path="app.py", line=2)
    assert [said.trusted for said in site.forge().feedback(pull.number)] == [True, True]


def test_on_real_gitea_ci_is_expected_only_if_a_workflow_starts(make_site):
    site = make_site("gitea")
    forge, jobs = site.forge(), "\njobs: {test: {runs-on: any, steps: [{run: 'true'}]}}\n"
    workflows = {"tags": "on: {push: {tags: ['v*']}}", "docs": "on: {pull_request: {paths: ['docs/**']}}"}
    target = site.push("main", {f".gitea/workflows/{name}.yml": on + jobs for name, on in workflows.items()})

    def opened(branch, files):
        site.push(branch, files)
        git(site.project, "fetch", "-q", site.checkout(branch), "HEAD")
        return forge.open_pull(branch, "main", "Fix", "")

    code, docs = opened("code", {"a.py": ""}), opened("docs", {"docs/a.md": ""})
    early = forge.ci(docs, target, Arrival("opened", ""))
    assert early.expected or early.checks
    [check] = eventually(lambda: forge.checks(docs.head), 60)
    assert check.state == "running" and forge._is_of_a_workflow(check)
    none = forge.ci(code, target, Arrival("opened", ""))
    assert not none.expected and not none.checks
