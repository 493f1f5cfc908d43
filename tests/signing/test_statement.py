"""What is stated of a run's record, for each way in which its branch can be merged."""

from dataclasses import replace

import pytest

from helm_tools.git.repo import Repo
from helm_tools.proof.model import Cell, Flag, FlagCode, Receipt
from helm_tools.run.signed_proof import public, statement_of
from tests.support.records import PACKET, PROOF, VERDICT, at_the_gate
from tests.support.repos import commit, git, new_repo


@pytest.fixture
def stated(tmp_path):
    """A branch of two commits is merged after a colleague's commit, which is tagged `theirs`."""
    shop = new_repo(tmp_path / "shop", {"a": ""})
    base = git(shop, "rev-parse", "HEAD")
    theirs = commit(shop, {"theirs": ""})
    git(shop, "switch", "-qc", "work", base)
    commit(shop, {"a": "1\n"}, "One")
    head = commit(shop, {"b": "2\n"}, "Two")

    def merged(method="squash", slipped_in=None, proof=PROOF, tried=False, **fields):
        if slipped_in:
            commit(shop, slipped_in)
        git(shop, "switch", "-q", "main")
        if method == "rebase":
            git(shop, "cherry-pick", f"{base}..work")
        else:
            git(shop, "merge", "-q", "--squash" if method == "squash" else "--no-commit", "work")
            commit(shop, {}, "Merge")
        judged = {"proof": replace(proof, commit=head), "verdict": replace(VERDICT, commit=head)}
        judged |= {"approved_commit": head, "merge_proved": [theirs, head] if tried else None}
        run = at_the_gate(
            base=base, head=head, merged_commit=git(shop, "rev-parse", "HEAD"), **judged, **fields
        )
        return statement_of(Repo(shop), run), theirs

    return merged


@pytest.mark.parametrize(
    ("method", "commits", "length"), [("squash", 1, 1), ("merge", 3, 2), ("rebase", 2, 2)]
)
def test_the_change_is_all_that_the_run_added_and_no_more(stated, method, commits, length):
    said, theirs = stated(method, tried=True)
    assert (said.change.before, len(said.change.commits), said.change.length) == (theirs, commits, length)
    assert (said.tested, said.lack) == ("tree", "")


def test_it_names_who_wrote_reviewed_answered_and_approved(stated):
    said, _ = stated(approver="ann", answered_by=["bo"], plan_approved_by="cy")
    assert (said.written_by, said.reviewed_by) == (("claude-opus-4-1",), ("claude-sonnet-4-5",))
    assert (said.approved_by, said.answered_by, said.plan_approved_by) == ("ann", ("bo",), "cy")
    assert (said.tested, said.merged_by) == ("change", "unknown")


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_person_who_merges_more_than_helm_judged_gets_no_proof(stated, method):
    said, _ = stated(method, slipped_in={"more": ""})
    assert (said.tested, said.verdict, said.approved_by, "no tests" in said.lack) == (
        "nothing",
        None,
        None,
        True,
    )


def test_a_run_with_no_test_command_gets_no_proof(stated):
    said, _ = stated(proof=replace(PROOF, untested=True))
    assert (said.verdict, "no tests" in said.lack) == ("approve", True)


def test_it_holds_no_secret_path_output_or_test_name(stated, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "private-variable")
    command = "DB=private /private/bin/python -m unittest private-variable private-of-the-packet"
    receipt = Receipt("r", Cell.MUST_PASS, command, "c", "t", 0, 1, 0, "/private/log", "", passed=2)
    flag = Flag("flaky:test_a.py", FlagCode.FLAKY, "private words", ("test[private]",))
    said, _ = stated(
        proof=replace(PROOF, receipts=(receipt,), flags=(flag,), red_to_green=flag.tests),
        packet=replace(PACKET, task="Read /private/notes", env={"PLAIN": "private-of-the-packet"}),
        merge_flags=["once merged with main, new_skips:test_b.py: private, too"],
    )
    [result] = said.results
    assert (result.command, result.passed) == (
        "DB=[redacted] [path]/python -m unittest [redacted] [redacted]",
        2,
    )
    assert (said.flags, "private" in repr(said)) == (("flaky:test_a.py", "new_skips:test_b.py"), False)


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
