"""Logins, the worker account, and protection, on the two servers."""

import os
from dataclasses import replace

import pytest

from helm_tools.forge.model import FeedbackKind, Mergeable, MergeOutcome
from helm_tools.shared import process
from helm_tools.shared.secrets import redact
from helm_tools.store.db import store_file
from tests.forge.steps import BRANCH, error_of, merge, mergeable, propose, work
from tests.support.forges import COLLEAGUE, HOSTED, OWNER, STRANGER, WORKER, eventually
from tests.support.repos import git


@pytest.mark.parametrize("kind", HOSTED)
def test_the_worker_opens_and_the_main_account_approves_a_protected_merge(make_site, kind):
    site = make_site(kind, worker=True)
    site.protect("main", checks=["ci"], up_to_date=True, approvals=1)
    forge = site.forge()
    forge.preflight()
    rules = forge.rules("main")
    assert (rules.required_checks, rules.up_to_date, rules.approvals) == (("ci",), True, 1)
    pull = propose(site, forge)
    assert site.pulls()[0].author == WORKER
    site.set_check(pull.head, "ci", "green")
    assert mergeable(forge, pull.number) is Mergeable.BLOCKED
    assert merge(forge, pull).outcome is MergeOutcome.REFUSED

    assert not forge.approve(pull.number, "1" * 40, "Not the head")
    assert forge.approve(pull.number, pull.head, "Reviewed") and forge.approve(
        pull.number, pull.head, "Again"
    )
    [approval] = forge.feedback(pull.number)
    assert (approval.kind, approval.author, approval.own) == (FeedbackKind.APPROVAL, OWNER, True)
    assert mergeable(forge, pull.number) is Mergeable.CLEAN

    site.push("main", {"other.py": ""})
    eventually(lambda: forge.pull(pull.number).mergeable is Mergeable.BEHIND)
    assert merge(forge, pull).outcome is MergeOutcome.BEHIND

    site.request_changes(pull.number, "The person behind the main account objects", by=OWNER)
    assert not forge.approve(pull.number, pull.head, "This would erase the objection")


def test_a_branch_that_must_be_up_to_date_is_not_offered_for_merging_while_behind(make_site):
    site = make_site("github")
    site.protect("main", checks=["ci"], up_to_date=True)
    forge = site.forge()
    pull = propose(site, forge)
    site.set_check(pull.head, "ci", "green")
    site.push("main", {"other.py": ""})
    eventually(lambda: forge.pull(pull.number).mergeable is Mergeable.BEHIND)

    assert merge(forge, pull).outcome is MergeOutcome.BEHIND
    assert not [request for request in site.server.requests if request.line.endswith("/merge")]


@pytest.mark.parametrize("kind", HOSTED)
def test_preflight_names_what_is_wrong_with_each_token(make_site, kind):
    site = make_site(kind, worker=True)
    host = site.server.host
    main = "GITEA_TOKEN" if kind == "gitea" else "GH_ENTERPRISE_TOKEN"

    def fault():
        return error_of(site.forge().preflight).message

    os.environ["WORKER_TOKEN"] = site.server.token(COLLEAGUE)
    assert "WORKER_TOKEN belongs to colleague, not to worker" in fault()
    site.policy.forges[host] = replace(site.policy.forges[host], worker_login=None)
    os.environ["WORKER_TOKEN"] = site.server.token(OWNER)
    assert "both belong to owner" in fault()
    os.environ["WORKER_TOKEN"] = site.server.token(STRANGER)
    assert f"stranger may not push to {site.full_name}" in fault()
    os.environ["WORKER_TOKEN"] = "two\nlines"
    assert "WORKER_TOKEN is not one line" in fault()
    os.environ[main] = "0" * 40
    assert "refused the token" in fault()
    del os.environ[main]
    assert f"no login for {host}" in fault()


def test_gitea_tells_a_mere_writer_who_else_may_write(make_site):
    site = make_site("gitea")
    name = site.full_name.partition("/")[2]
    server = site.server
    server.token("reader")
    site.call(OWNER, "PUT", "/collaborators/reader", permission="read")
    numbers = [site.make_issue("From", by=login) for login in (OWNER, COLLEAGUE, "reader", STRANGER)]
    os.environ["GITEA_TOKEN"] = server.token(WORKER)

    def trusted():
        return [site.issues().issue(number).trusted for number in numbers]

    assert trusted() == [True, True, False, False]

    server.call(OWNER, "POST", "/orgs", {"username": f"{name}-team"})
    site.call(OWNER, "POST", "/transfer", new_owner=f"{name}-team")
    git(site.project, "remote", "set-url", "origin", f"{server.url}/{name}-team/{name}.git")
    for access, members in {"write": [WORKER, COLLEAGUE], "read": ["reader"]}.items():
        units = {"repo.code": access, "repo.pulls": access, "repo.issues": access}
        team = {"name": access, "units_map": units, "includes_all_repositories": True}
        made = server.call(OWNER, "POST", f"/orgs/{name}-team/teams", team)
        for login in members:
            server.call(OWNER, "PUT", f"/teams/{made['id']}/members/{login}")
    assert trusted()[1:] == [True, False, False]


def test_the_token_is_in_no_command_line_reply_or_store(github, monkeypatch, scratch_home):
    token = os.environ.pop("GH_ENTERPRISE_TOKEN")
    hosts = scratch_home / ".config/gh/hosts.yml"
    hosts.parent.mkdir(parents=True)
    hosts.write_text(f"'{os.environ.pop('GH_HOST')}':\n  user: owner\n  oauth_token: {token}\n")
    commands, run = [], process.run
    monkeypatch.setattr(process, "run", lambda argv, **more: commands.append(argv) or run(argv, **more))
    forge = github.forge()
    pull = propose(github, forge)
    forge.comment(pull.number, "log", f"It printed {token}")
    github.comment(pull.number, f"Is this yours? {token}")
    seen = [commands, github.comments(pull.number)[0], forge.feedback(pull.number), redact(token)]
    assert "push" in str(commands) and token not in str(seen) and "Basic" not in str(commands)
    assert all(token.encode() not in file.read_bytes() for file in store_file().parent.glob("helm.db*"))


def test_the_worker_pushes_with_its_token_where_the_person_uses_ssh(make_site):
    site = make_site("github", worker=True)
    git(site.project, "config", "url.git@127.0.0.1:.pushInsteadOf", f"{site.server.url}/")
    git(site.project, "config", "core.sshCommand", "false")
    commit = work(site)
    site.forge().push(site.repo, commit, BRANCH)
    assert site.tip(BRANCH) == commit
    assert site.server.requests[-1].login == WORKER

    as_owner = f"http://owner:{site.server.token(OWNER)}@{site.server.host}/{site.full_name}"
    git(site.project, "remote", "set-url", "origin", as_owner)
    site.forge().delete_branch(BRANCH, commit)
    assert (site.tip(BRANCH), site.server.requests[-1].login) == (None, WORKER)


def test_an_apps_token_works_though_it_has_no_user(github):
    github.repository.permissions["helm[bot]"] = "write"
    os.environ["GH_ENTERPRISE_TOKEN"] = github.server.token("helm[bot]")
    forge = github.forge()
    forge.preflight()
    pull = propose(github, forge)
    forge.comment(pull.number, "status", "One")
    forge.comment(pull.number, "status", "Two")
    assert [said.own for said in forge.feedback(pull.number)] == [True]


def test_only_the_bots_that_the_policy_lists_are_trusted(make_site):
    site = make_site("github", policy={"review": {"trusted_bots": ["Linter"]}})
    pull = propose(site, site.forge())
    for login in ("linter[bot]", "other[bot]"):
        site.comment(pull.number, "Change this", by=login)
    assert [said.trusted for said in site.forge().feedback(pull.number)] == [True, False]
