"""Runs that merge in every way, on real git, with plain functions in place of the models."""

import base64
import json
import sys

import pytest

from helm_tools.git.repo import Repo
from helm_tools.run import follow, news, registry, signed_proof, start, storage
from helm_tools.run.signed_proof import public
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


on_github = pytest.mark.parametrize("played", ["github"], indirect=True)


@on_github
@pytest.mark.parametrize(
    ("method", "matches"),
    [("squash", ["commit"]), ("merge", ["commit", "part", "part"]), ("rebase", ["commit", "part"])],
)
def test_every_merge_method_is_covered_and_a_colleagues_commit_is_not(played, check, method, matches):
    played.site.repository.methods = (method,)
    start_of_main = played.site.tip("main")
    run = played.run(*TWO, merge="ask")
    theirs = played.site.push("main", {"theirs": ""})
    run = played.approve(run)
    report = check(f"{start_of_main}..HEAD")
    assert ([each.match for each in report.commits if each.proved], report.unproved) == (matches, [theirs])
    said = report.commits[0].statement
    assert (said.commit, said.tested, said.merged_by) == (run.merged_commit, "tree", "helm")
    assert (said.verdict, said.approved_by, said.change.before) == ("approve", "owner", theirs)


@on_github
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


@on_github
def test_a_persons_merge_is_a_proof_only_of_what_helm_tested(played, check):
    for more, proved in (({}, True), ({"slipped": "in\n"}, False)):
        run = played.run(merge="ask")
        if more:
            played.site.push(run.packet.branch_name, more)
        played.site.merge(run.published.pull.number)
        played.look(run)
        [found] = check().commits
        assert (found.proved, found.signer, found.statement.merged_by) == (
            proved,
            "me@example.org",
            "unknown",
        )
        assert (found.statement.verdict, found.statement.approved_by) == ("approve" if proved else None, None)


def test_a_fast_forward_and_its_revert_each_have_a_proof_of_their_own(played, check):
    start_of_main = played.site.tip("main")
    run = played.run(*TWO)
    played.approve(played.drive(start.submit(start.reverting(run.id)).id))
    report = check(f"{start_of_main}..HEAD")
    assert (report.verified, [each.match for each in report.commits]) == (True, ["commit", "commit", "part"])
    assert (report.commits[0].statement.reverts, report.commits[0].statement.verdict) == (run.id, None)


def test_a_run_with_no_tests_is_signed_as_unproved(played, check):
    played.approve(played.run(test_command="none", merge="ask"))
    assert "ran no tests" in check().commits[0].reason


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


def test_a_key_that_is_gone_by_the_merge_is_waited_for_until_it_is_no_longer_wanted(played, check, key):
    away = key.rename(key.with_name("away"))
    played.run()
    assert "there is no file" in follow.watch_targets()[0]
    away.rename(key)
    assert (follow.watch_targets(), check().verified) == ([], True)
    key.unlink()
    run = played.run()
    played.site.write_policy({})
    assert (follow.watch_targets(), facts.in_scope(registry.UNSIGNED)) == ([], {})
    assert "gave up on its signed proof" in runs.log_of(run.id)


@pytest.mark.parametrize(
    ("module", "step"), [(signed_proof, "seal"), (notes, "publish"), (signed_proof, "_settle")]
)
def test_a_crash_between_the_merge_and_the_note_leaves_one_note(played, check, monkeypatch, module, step):
    with monkeypatch.context() as crashing, pytest.raises(SystemExit):
        crashing.setattr(module, step, lambda *_: sys.exit(9))
        played.run()
    assert (follow.refresh(), check().verified) == ([], True)
    assert len(git(played.site.bare, "notes", "--ref=helm", "show", "main").split("\n")) == 1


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


def test_a_real_proof_is_stated_without_its_secrets_and_paths(played, check, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "from-the-environment")
    played.real_proofs = True
    command = f"DB=hunter2 {runs.TEST_COMMAND} && : from-the-environment {tmp_path}/x of-the-packet"
    files = {"cart.py": runs.FIXED, "test_cart.py": runs.NEW_TESTS}
    played.run(files, test_command=command, probes=False, env={"PLAIN": "of-the-packet"})
    said = check().commits[0].statement
    assert {each.command for each in said.results} == {
        "DB=[redacted] [path]/python -m unittest && : [redacted] [path] [redacted]"
    }
    assert (said.evidence, {(it.cell, it.failed) for it in said.results} >= {("new_tests_old_code", 1)}) == (
        "red_to_green",
        True,
    )
    note = json.loads(git(played.site.bare, "notes", "--ref=helm", "show", "main"))
    payload = base64.b64decode(note["payload"]).decode()
    assert not [word for word in ("hunter2", str(tmp_path), "test_counts", sys.prefix) if word in payload]


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("go test -race ./... && .venv/bin/pytest -p no:warnings tests/unit --maxfail=1", None),
        ("cd web/app && npm test -- --passWithNoTests --ci", None),
        ("PGPASSWORD='a b' make test DB=x;echo", "PGPASSWORD=[redacted] make test DB=[redacted];echo"),
        (
            "t --password hunter2 --api-key=abc -Ddb.pass=x",
            "t --password [redacted] --api-key=[redacted] -Ddb.pass=[redacted]",
        ),
        (
            "mysql -phunter2; curl -u me:x -H 'X-Key: y'",
            "mysql -p[redacted]; curl -u [redacted] -H [redacted]",
        ),
        ("t --db postgres://db.internal/shop", "t --db [redacted]"),
        ("t 9f86d081884c7d659a2feaa0c55ad015", "t [redacted]"),
        ("'/Users/ann lee/.venv/bin/python' ~/x $HOME/y", "[path]/python [path] [path]"),
        ("t --rootdir=/home/ann -I/home/ann/inc >/tmp/ann", "t --rootdir=[path] -I[path] >[path]"),
        ('sh -c "cd /home/ann && make"', 'sh -c "cd [path] && make"'),
    ],
)
def test_a_command_is_shown_without_what_is_private(command, shown):
    assert public(command) == (shown or command)
