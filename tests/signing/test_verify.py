"""Statements that are signed by hand, on real repositories, and what a clone makes of them."""

import base64
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from helm_tools.forge.pushing import Pusher
from helm_tools.git.repo import Repo
from helm_tools.history.why import why
from helm_tools.run.record import Landed
from helm_tools.run.signed_proof import change_of
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.signing import notes, statement
from helm_tools.signing.keys import Signers
from helm_tools.signing.verify import verify
from tests.support.keys import allowing, new_key
from tests.support.programs import helmctl
from tests.support.repos import commit, git, new_repo, with_origin

TOP = "".join(f"top_{number} = {number}\n" for number in range(8))
OLD = TOP + "def total(prices):\n    for price in prices:\n        add(price)\n"
NEW = OLD + "    save()\n"
PINNED = "457ef36247e6ff405b86ac0f003716354655fddfc662361b0d2509e004e268bb"


@pytest.fixture
def shop(tmp_path):
    folder = new_repo(tmp_path / "shop", {"cart.py": OLD})
    with_origin(folder, tmp_path / "origin.git")
    git(folder, "tag", "start")
    return folder


def sealed(shop, key, before="HEAD^", **fields):
    repo = Repo(shop)
    last = repo.head()
    said = {"run": "shop-0001", "task": "Save", "target": "main", "tested": "tree", "passed": True} | fields
    change = change_of(repo, Landed("", repo.commit(before), last))
    return statement.seal(
        statement.Statement(commit=last, tree=repo.tree(last), change=change, **said), str(key)
    )


def publish(shop, line, on="HEAD"):
    repo = Repo(shop)
    notes.publish(repo, repo.commit(on), line, partial(Pusher().advance, repo))


@pytest.fixture
def proved(shop, key):
    made = commit(shop, {"cart.py": NEW}, "Save the total")
    publish(shop, sealed(shop, key))
    git(shop, "push", "-q", "origin", "main")
    return made


@pytest.fixture
def check(shop, signers):
    return lambda ref="HEAD", folder=shop: verify(Repo(folder), ref, signers).commits[0]


def clone(shop, *options):
    git(shop.parent, "clone", "-q", *options, (shop.parent / "origin.git").as_uri(), "clone")
    return shop.parent / "clone"


def note_of(shop, commit):
    return git(shop.parent / "origin.git", "notes", "--ref=helm", "show", commit)


def test_a_note_is_an_in_toto_statement_that_ssh_keygen_alone_can_check(shop, key, proved, tmp_path):
    envelope = json.loads(note_of(shop, proved))
    payload = base64.b64decode(envelope["payload"])
    body = json.loads(payload)
    assert body.keys() == {"_type", "subject", "predicateType", "predicate"}
    assert body["_type"] == "https://in-toto.io/Statement/v1"
    assert body["subject"][0]["digest"] == {"gitCommit": proved, "gitTree": Repo(shop).tree(proved)}
    (tmp_path / "sig").write_bytes(base64.b64decode(envelope["signatures"][0]["sig"]))
    signed = f"DSSEv1 28 {envelope['payloadType']} {len(payload)} ".encode() + payload
    options = ["-f", allowing(key), "-I", "me@example.org", "-n", "helm", "-s", tmp_path / "sig"]
    assert subprocess.run(["ssh-keygen", "-Y", "verify", *options], input=signed).returncode == 0


@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_a_fresh_clone_verifies_with_no_store(shop, key, proved, options):
    fresh = clone(shop, *options)
    done = helmctl(
        "audit", "verify", "--commit", "HEAD", "--signers", allowing(key), "--dir", fresh, "--json"
    )
    report = json.loads(done.stdout)
    [found] = report["commits"]
    assert (done.returncode, report["verified"], report["warnings"]) == (0, True, [])
    assert (found["match"], found["signer"], found["statement"]["run"]) == (
        "commit",
        "me@example.org",
        "shop-0001",
    )
    assert not Path(os.environ["HELMCTL_HOME"], "helm.db").exists()


def test_a_range_lists_the_commits_that_have_no_proof(shop, key, signers, proved):
    by_hand = commit(shop, {"notes": "x\n"}, "By hand")
    first = commit(shop, {"a": "1\n"})
    commit(shop, {"a": "2\n"})
    publish(shop, sealed(shop, key, "HEAD~2"))
    report = verify(Repo(shop), "start..", signers)
    assert ([each.match for each in report.commits], report.unproved) == (
        ["commit", "part", None, "commit"],
        [by_hand],
    )
    done = helmctl("audit", "verify", "--commit", "start..main", "--signers", allowing(key), cwd=shop)
    assert (done.returncode, f"NO PROOF  {by_hand:.7}  By hand" in done.stdout) == (1, True)
    assert verify(Repo(shop), f"{by_hand}..main", signers).verified
    for alone in (first, f"{by_hand}..{first}"):
        assert "only a part of what merged" in verify(Repo(shop), alone, signers).commits[0].reason


@pytest.mark.parametrize(
    "asked", ["main..start", "start...main", "nowhere", "--all", "a\0b", "start..nowhere"]
)
def test_what_names_no_commit_is_bad_input(shop, signers, asked):
    with pytest.raises(BadInput, match="--commit"):
        verify(Repo(shop), asked, signers)


def test_a_wrong_key_is_refused(shop, proved):
    [found] = verify(Repo(shop), "HEAD", Signers.read(str(allowing(new_key("other"))))).commits
    assert (found.proved, found.signer, "does not allow" in found.reason) == (False, None, True)


def edited(line):
    envelope = json.loads(line)
    payload = base64.b64decode(envelope["payload"]).replace(b'"Save"', b'"Lose"')
    return json.dumps(envelope | {"payload": base64.b64encode(payload).decode()})


def test_an_edited_statement_is_refused_here_or_on_origin(shop, proved, check):
    forged = edited(note_of(shop, proved))
    git(shop, "notes", "--ref=helm", "add", "-m", forged)
    assert "edited" in check().reason
    git(shop, "push", "-qf", "origin", notes.REF)
    assert "edited" in check(folder=clone(shop)).reason


def test_a_note_copied_to_another_commit_is_refused(shop, proved, check):
    other = commit(shop, {"cart.py": NEW + "steal()\n"})
    git(shop, "notes", "--ref=helm", "add", "-m", note_of(shop, proved), other)
    found = check()
    assert (found.proved, f"its note is that of {proved:.7}" in found.reason) == (False, True)
    assert check(proved).proved


def test_garbage_beside_a_good_note_is_passed_over(shop, key, check):
    commit(shop, {"cart.py": NEW})
    good = sealed(shop, key)
    odd = [
        json.dumps(json.loads(good) | each)
        for each in ({"signatures": []}, {"signatures": 1}, {"payload": 7})
    ]
    publish(shop, "\n".join(["hello", "[]", "null", "\udcff\0", "[" * 9000, good[:-9], *odd]))
    assert not check().proved
    for line in (edited(good), sealed(shop, new_key("other")), good):
        publish(shop, line)
    assert check().proved


@pytest.mark.parametrize("fields", [{"passed": False}, {"tested": "nothing"}])
def test_a_signed_statement_of_no_proof_is_no_proof(shop, key, check, fields):
    commit(shop, {"cart.py": NEW})
    publish(shop, sealed(shop, key, **fields))
    found = check()
    assert (found.proved, found.signer, "its statement says" in found.reason) == (
        False,
        "me@example.org",
        True,
    )


def test_with_origin_away_the_notes_that_are_here_count(shop, signers, proved, check):
    assert check().proved
    (shop.parent / "origin.git").rename(shop.parent / "away")
    report = verify(Repo(shop), "HEAD", signers)
    assert (report.verified, "cannot fetch" in report.warnings[0]) == (True, True)
    assert "\n" not in report.warnings[0]


def test_with_no_notes_at_all_it_says_how_a_fork_gets_them(shop, signers):
    [found] = verify(Repo(shop), "HEAD", signers).commits
    assert "git fetch ORIGINAL refs/notes/helm:refs/notes/helm" in found.reason


def on_another_base(shop):
    git(shop, "switch", "-qc", "rewritten", "start")
    commit(shop, {"cart.py": "first = 1\n" + OLD})


def test_a_reworded_commit_is_found_by_its_tree(shop, proved, check):
    git(shop, "commit", "-q", "--amend", "-m", "Other words")
    found = check()
    assert (found.proved, found.match, found.statement.commit) == (True, "tree", proved)


def test_a_squash_of_several_runs_is_found_by_the_last_tree(shop, key, proved, check):
    commit(shop, {"more": "1\n"})
    publish(shop, sealed(shop, key, run="shop-0002"))
    git(shop, "reset", "-q", "--soft", "start")
    commit(shop, {}, "Both")
    found = check()
    assert (found.proved, found.match, found.statement.run) == (True, "tree", "shop-0002")


def test_a_rebased_commit_is_found_by_its_change(shop, proved, check):
    on_another_base(shop)
    git(shop, "cherry-pick", proved)
    found = check()
    assert (found.proved, found.match, "no test ran on these files" in found.shows) == (
        True,
        "change",
        True,
    )


def test_a_rebased_series_is_found_whole_or_squashed(shop, key, signers, check):
    commit(shop, {"cart.py": NEW})
    commit(shop, {"more": "1\n"})
    publish(shop, sealed(shop, key, "start"))
    on_another_base(shop)
    git(shop, "cherry-pick", "start..main")
    found = verify(Repo(shop), "start..HEAD", signers).commits
    assert [(each.proved, each.match) for each in found] == [(True, "change"), (True, "part"), (False, None)]
    assert why("cart.py:13", shop).run == "shop-0001"
    git(shop, "reset", "-q", "--soft", "HEAD~2")
    commit(shop, {}, "Squashed")
    found = check()
    assert (found.proved, found.match) == (True, "change")


def test_a_change_that_only_looks_alike_borrows_nothing(shop, signers, proved):
    on_another_base(shop)
    indented = {"cart.py": "first = 1\n" + OLD + "        save()\n"}  # the same to `git patch-id`
    moved = {"cart.py": "first = 1\n" + OLD.replace("    for", "    save()\n    for")}
    for files in (indented, moved, {"cart.py": "first = 1\n" + NEW, "also": ""}):
        commit(shop, files)
        commit(shop, {"cart.py": "first = 1\n" + OLD})
    assert [each.match for each in verify(Repo(shop), "start..", signers).commits] == [None] * 7


@pytest.mark.parametrize("rewritten", ["reworded", "rebased"])
def test_an_empty_commit_or_a_step_back_borrows_nothing(shop, proved, signers, rewritten):
    if rewritten == "reworded":
        git(shop, "commit", "-q", "--amend", "-m", "Other words")
    else:
        on_another_base(shop)
        git(shop, "cherry-pick", proved)
    copy = git(shop, "rev-parse", "HEAD")
    empty = commit(shop, {})
    commit(shop, {"fix": "of a hole\n"})
    back = commit(shop, {"fix": None})
    git(shop, "revert", "--no-edit", copy)
    commit(shop, {"later": "1\n"})
    git(shop, "cherry-pick", copy)
    found = {each.commit: each for each in verify(Repo(shop), "start..", signers).commits}
    assert [name for name, each in found.items() if each.proved] == [copy]
    assert "it repeats" in found[Repo(shop).head()].reason
    # On another base, neither has the tree that was proved.
    reasons = ("changes nothing", "it goes back") if rewritten == "reworded" else ("no statement names",) * 2
    assert reasons[0] in found[empty].reason and reasons[1] in found[back].reason


def test_a_shallow_clone_does_not_guess(shop, signers, proved, check):
    commit(shop, {})
    git(shop, "push", "-q", "origin", "main")
    assert "--unshallow" in check(folder=clone(shop, "--depth=1")).reason


def test_a_shallow_clone_does_not_say_that_a_change_has_no_proof(shop, signers, proved, check):
    commit(shop, {"later": ""})
    git(shop, "push", "-q", "origin", "main")
    assert "a shallow clone lacks its change" in check(folder=clone(shop, "--depth=1")).reason


def test_the_digest_tells_binary_files_and_modes_apart_and_follows_no_setting(shop):
    repo, digests = Repo(shop), []
    for content, mode in ((b"\0a", 0o644), (b"\0b", 0o644), (b"\0a", 0o755)):
        (shop / "é.bin").write_bytes(content)
        (shop / "é.bin").chmod(mode)
        digests.append(statement.change_digest(repo, "start", commit(shop, {"cart.py": NEW})))
    assert len(set(digests)) == 3
    for setting in (
        "core.quotePath=false",
        "diff.noprefix=true",
        "diff.context=9",
        "core.bigFileThreshold=1",
    ):
        git(shop, "config", *setting.split("="))
    (shop / ".gitattributes").write_text("*.py -diff\n")
    # Statements hold this value for good.
    assert statement.change_digest(repo, "start", "HEAD") == digests[2] == PINNED


def test_several_writers_lose_no_note_and_repeat_none(shop, proved):
    def write(number):
        folder = shop.parent / f"writer-{number}"
        git(shop.parent, "clone", "-q", "origin.git", folder)
        for line in (f"line {number}", f"line {number}"):
            publish(folder, line)

    git(shop.parent / "origin.git", "update-ref", "-d", notes.REF)
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "123"))
    assert sorted(note_of(shop, proved).split("\n")) == [f"line {it}" for it in "123"]


def test_notes_that_git_has_put_in_folders_are_read_and_added_to(shop, key, proved, check):
    origin = Repo(shop.parent / "origin.git")
    blob = origin.git("hash-object", "-w", "--stdin", stdin=f"{note_of(shop, proved)}\n")
    inner = origin.git("mktree", stdin=f"100644 blob {blob}\t{proved[2:]}\n")
    tree = origin.git("mktree", stdin=f"040000 tree {inner}\t{proved[:2]}\n")
    origin.git("update-ref", notes.REF, origin.git("commit-tree", "-m", "Spread", tree))
    publish(shop, "another")
    assert (check().proved, len(note_of(shop, proved).split())) == (True, 2)


def test_the_persons_own_notes_are_left_as_they_were(shop, key, check):
    git(shop, "config", "--add", "remote.origin.fetch", "+refs/notes/*:refs/notes/*")
    for ref in ("helm", "commits"):
        git(shop, "notes", f"--ref={ref}", "add", "-m", "Mine")
    before = git(shop, "for-each-ref", "refs/notes")
    commit(shop, {"cart.py": NEW})
    publish(shop, sealed(shop, key))
    assert (check().proved, git(shop, "for-each-ref", "refs/notes")) == (True, before)


def test_why_reads_the_note_and_says_whether_it_was_verified(shop, signers, proved):
    fresh = clone(shop)
    shown = helmctl("why", "cart.py:12", cwd=fresh).stdout
    assert "shop-0001" in shown and "NOT VERIFIED: its signature was not checked" in shown
    found = why("HEAD", fresh, signers=signers)
    assert (found.run, found.verified, found.signer) == ("shop-0001", True, "me@example.org")
    commit(fresh, {})
    for theirs in ("cart.py:1", "HEAD"):
        with pytest.raises(HelmError, match="no run"):
            why(theirs, fresh)


@pytest.mark.parametrize("name", ["--all", "a\0", "a" * 40 + "\n"])
def test_a_statement_that_names_no_commit_is_not_read(key, name):
    said = {"run": "a", "task": "b", "target": "main", "tested": "tree", "passed": True}
    change = statement.Change("b" * 40, "")
    lines = [
        statement.seal(statement.Statement(commit=each, tree="c" * 40, change=change, **said), str(key))
        for each in ("a" * 40, name)
    ]
    assert [bool(statement.parse(line)) for line in lines] == [True, False]
