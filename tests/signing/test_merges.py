"""Runs that merge, on real git, with plain functions in place of the models."""

import sys

import pytest

from helm_tools.git.repo import Repo
from helm_tools.run import follow, news, registry, signed_proof, start, storage
from helm_tools.signing import notes
from helm_tools.signing.verify import verify
from helm_tools.store import facts
from tests.support import runs
from tests.support.forges import project_on
from tests.support.played import Played
from tests.support.repos import git, script

TWO = ({"a": "1\n"}, {"b": "2\n"})


@pytest.fixture
def played(request, key, tmp_path, monkeypatch):
    monkeypatch.setattr("helm_tools.run.backend.check_machine", lambda *_: None)
    with project_on(getattr(request, "param", "local"), tmp_path, runs.FILES) as site:
        hosts = (
            {site.server.host: {"kind": "github", "token_env": "GH_ENTERPRISE_TOKEN"}}
            if site.kind == "github"
            else {}
        )
        site.write_policy({"sign": {"key": "~/.ssh/helm"}} | ({"forges": hosts} if hosts else {}))
        yield Played(site, monkeypatch)


@pytest.fixture
def check(played, signers):
    """From a colleague's clone."""

    def checked(asked="HEAD"):
        clone = played.site.checkout("main")
        git(clone, "config", "remote.origin.url", played.site._person_origin)
        return verify(Repo(clone), asked, signers)

    return checked


@pytest.mark.parametrize("played", ["github"], indirect=True)
def test_a_merge_queue_that_brings_other_work_is_said_to(played, check):
    site = played.site
    site.protect("main", merge_queue=True)

    def the_queue_moves(run):
        site.push("main", {"theirs": ""})
        site.repository.run_queue()

    played.while_waiting = the_queue_moves
    played.run()
    [found] = check().commits
    assert (found.proved, found.statement.tested, found.statement.merged_by) == (True, "change", "queue")


def test_a_fast_forward_and_its_revert_each_have_a_proof_of_their_own(played, check):
    start_of_main = played.site.tip("main")
    run = played.run(*TWO)
    played.approve(played.drive(start.submit(start.reverting(run.id)).id))
    report = check(f"{start_of_main}..HEAD")
    assert (report.verified, [each.match for each in report.commits]) == (True, ["commit", "commit", "part"])
    assert (report.commits[0].statement.reverts, report.commits[0].statement.verdict) == (run.id, None)


def test_a_refused_note_is_reported_once_and_pushed_later_with_no_second_merge(played, check, key):
    site = played.site
    hook = site.bare / "hooks" / "update"
    script(hook, 'case $1 in refs/notes/*) echo "no notes here"; exit 1; esac')
    run = played.run()
    assert (run.state, check().verified) == ("merged", False)
    [told] = news.untold()
    assert "merged, but its signed proof is not on origin" in told.text and "no notes here" in told.text
    assert (follow.watch_targets(), news.untold()) == ([told.text], [])
    line = facts.get(registry.UNSIGNED, run.id)["line"]

    hook.unlink()
    key.unlink()  # it is signed already
    assert follow.watch_targets() == [] and facts.in_scope(registry.UNSIGNED) == {}
    assert (check().verified, git(site.bare, "notes", "--ref=helm", "show", "main")) == (True, line)
    assert (site.tip("main"), storage.load(run.id)) == (run.merged_commit, run)


def test_crashes_between_the_merge_and_the_note_leave_one_note(played, check, monkeypatch):
    steps = [
        (signed_proof, "seal", played.run),
        (notes, "publish", follow.refresh),
        (signed_proof, "_settle", follow.refresh),
    ]
    for module, step, go_on in steps:
        with monkeypatch.context() as crashing, pytest.raises(SystemExit):
            crashing.setattr(module, step, lambda *_: sys.exit(9))
            go_on()
    assert (follow.refresh(), check().verified) == ([], True)
    assert len(git(played.site.bare, "notes", "--ref=helm", "show", "main").split("\n")) == 1


def test_a_proof_is_owed_until_it_is_no_longer_wanted(played, key):
    key.unlink()
    run = played.run()
    assert "there is no file" in follow.watch_targets()[0]
    played.site.write_policy({})
    assert (follow.watch_targets(), facts.in_scope(registry.UNSIGNED)) == ([], {})
    assert "gave up on its signed proof" in runs.log_of(run.id)


def test_with_no_forge_the_note_stays_here(played, signers):
    shop = played.site.project
    git(shop, "remote", "remove", "origin")
    run = played.run()
    git(shop, "merge", "-q", "--ff-only", run.head)
    assert played.look(run).state == "merged"
    assert (verify(Repo(shop), "HEAD", signers).verified, git(shop, "for-each-ref", "refs/notes")) == (
        True,
        "",
    )
