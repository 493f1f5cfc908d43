"""Receipts, the cache of cells, and the checkout that they run in."""

from pathlib import Path

import msgspec
import pytest

from helm_tools.git.repo import Repo
from helm_tools.proof.model import Proof, Stopped, Suite
from helm_tools.proof.receipts import receipt_problem, receipts_of, results_of
from helm_tools.proof.report import receipts_text
from helm_tools.run.events import BaselineTaken
from helm_tools.run.machine import advance
from helm_tools.store.db import query
from tests.support.records import new_run
from tests.support.repos import commit, git, new_repo
from tests.support.shop import (
    UNIT_FIX,
    UNIT_SHOP,
    UNITTEST,
    flags,
)


@pytest.fixture
def folder(tmp_path):
    shop = new_repo(tmp_path / "shop", UNIT_SHOP)
    commit(shop, UNIT_FIX)
    return shop


def lines(path):
    return path.read_text().splitlines()


def test_a_file_that_the_suite_makes_on_the_target_stays_out_of_the_commits(folder, prover_for):
    commit(folder, {".gitignore": "built\n"})
    with prover_for(folder, f"{UNITTEST} && touch Cargo.lock built && echo >>shop.py") as prover:
        run, _ = advance(new_run(), BaselineTaken(prover.baseline("HEAD")))
    assert run.checkout.litter == ("Cargo.lock",)


def test_a_receipt_binds_what_ran_and_says_when_it_no_longer_resolves(folder, prover_for):
    repo = Repo(folder)
    with prover_for(folder, f"{UNITTEST} && echo >>shop.py", run="shop-1") as prover:
        proof = prover.prove("HEAD~", "HEAD")
    first, receipt, last = receipts_of("shop-1")
    assert proof.receipts == (first, receipt, last)
    assert (receipt.commit, receipt.tree) == (repo.head(), repo.tree("HEAD"))
    assert (receipt.changes_before, receipt.changes_after) == ((), ("shop.py",))
    assert receipt.versions["python"].startswith("3.")
    assert len(results_of(receipt).cases) == 3
    assert msgspec.json.decode(msgspec.json.encode(proof), type=Proof) == proof
    assert [receipt_problem(repo, each) for each in proof.receipts] == [None] * 3

    Path(receipt.log).write_text("OK\n")
    Path(first.log).unlink()
    query("UPDATE receipts SET results = '{}' WHERE id = ?", [last.id])
    text = receipts_text(repo, proof.receipts)
    assert text.count("NO LONGER RESOLVES") == 3
    assert "has been changed" in receipt_problem(repo, receipt)


def test_no_tree_runs_twice_even_in_another_run_or_under_another_commit(folder, prover_for, tmp_path):
    command = f"git rev-parse HEAD^{{tree}} >>{tmp_path}/trees; {UNITTEST}"
    with prover_for(folder, command, run="one") as prover:
        prover.baseline("HEAD~")
        first = prover.prove("HEAD~", "HEAD")
        assert prover.prove("HEAD~", "HEAD") == first
    git(folder, "commit", "-q", "--amend", "-m", "Reworded")
    with prover_for(folder, command, run="two") as prover:
        second = prover.prove("HEAD~", "HEAD")
    assert len(lines(tmp_path / "trees")) == len(set(lines(tmp_path / "trees"))) == 3
    assert (second.red_to_green, second.receipts[1].commit) == (first.red_to_green, second.commit)
    assert all(receipt.reused for receipt in receipts_of("two"))


def test_other_variables_share_a_baseline_and_nothing_else(folder, prover_for, monkeypatch):
    for port in ("1", "2"):
        monkeypatch.setenv("PORT", port)
        with prover_for(folder, "true") as prover:
            reused = [prover.baseline("HEAD~").receipt.reused, prover.prove_merged("HEAD").receipts[0].reused]
    assert reused == [True, False]


def test_a_suite_that_could_not_start_is_tried_again(folder, prover_for, tmp_path):
    for expected in (True, False):
        with prover_for(folder, f"bash {tmp_path}/runner") as prover:
            assert prover.baseline("HEAD").cannot_start is expected
        (tmp_path / "runner").write_text("true\n")


def test_build_output_and_bytecode_do_not_survive_a_cell(prove):
    before = {".gitignore": "out/\n", "shop.py": "N = 1\n"}
    command = "[ -d out ] || { mkdir out; cp shop.py out/built.py; }"
    command += " && python -c 'import shop; from out import built; assert 1 in (shop.N, built.N)'"
    assert not prove(before, {"shop.py": "N = 2\n"}, command).passed


def test_dependencies_survive_and_set_up_runs_again_when_a_lock_file_changes(folder, prover_for, tmp_path):
    setup = f"mkdir node_modules && echo >>{tmp_path}/setups"
    with prover_for(folder, Suite(f"[ -d node_modules ] && {UNITTEST}", setup, probes=False)) as prover:
        assert prover.prove("HEAD~", "HEAD").clean
        assert len(lines(tmp_path / "setups")) == 1
        assert prover.prove_merged(commit(folder, {"package-lock.json": "{}"})).passed
    assert len(lines(tmp_path / "setups")) == 2


def test_a_set_up_that_builds_runs_for_each_cell(folder, prover_for):
    suite = Suite(f"cd build && {UNITTEST}", "mkdir node_modules build && cp *.py build", probes=False)
    with prover_for(folder, suite) as prover:
        assert prover.prove("HEAD~", "HEAD").evidence == "red_to_green"


def test_each_cell_is_populated_and_confined(folder, prover_for):
    options = {
        "populate_checkout": lambda checkout: (checkout / ".env").write_text("A=1\n"),
        "confine": lambda argv, cwd: ["env", "CONFINED=yes", *argv],
    }
    check = '[ -f .env ] && [ "$CONFINED" = yes ]'
    with prover_for(folder, Suite(f"{check} && {UNITTEST}", check, probes=False), **options) as prover:
        proof = prover.prove("HEAD~", "HEAD")
    assert [receipt.passed for receipt in proof.receipts] == [2, 3, 2]


@pytest.mark.parametrize("damage", ["git checkout -q other", "rm -r .git"])
def test_a_suite_that_damages_its_checkout_harms_nothing_else(folder, prover_for, damage):
    git(folder, "branch", "other", "HEAD~")
    with prover_for(folder, f"{UNITTEST} && {damage}") as prover:
        assert prover.prove("HEAD~", "HEAD").evidence == "red_to_green"
    assert git(folder, "rev-parse", "other") == git(folder, "rev-parse", "HEAD~")
    assert len(git(folder, "worktree", "list").splitlines()) == 1


def test_a_stopped_proof_leaves_no_receipt_and_can_be_repeated(folder, prover_for, tmp_path):
    started = tmp_path / "started"
    command = f"[ -f {started} ] || {{ touch {started}; sleep 600; }}; {UNITTEST}"
    with pytest.raises(Stopped):
        prover_for(folder, command, run="one", stop=started.exists).prove("HEAD~", "HEAD")
    assert receipts_of("one") == []
    with prover_for(folder, command) as prover:
        assert prover.prove("HEAD~", "HEAD").clean


def test_odd_paths_are_mixed_faithfully(prove):
    before = UNIT_SHOP | {"tests/data": "a file\n", "tests/gone \u00e9\n.txt": "x"}
    after = UNIT_FIX | {
        "tests/data": None,
        "tests/data/a b.txt": "now a folder\n",
        "tests/gone \u00e9\n.txt": None,
    }
    proof = prove(before, after, UNITTEST)
    assert (flags(proof), proof.evidence) == ([], "red_to_green")
