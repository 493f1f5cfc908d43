import json

import pytest

from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.store.db import query
from tests.memory.lessons import learn
from tests.support.programs import helmctl
from tests.support.repos import commit, git


def texts(found):
    return [each["text"] for each in found]


def test_what_is_added_is_found_from_any_worktree_and_from_no_other_project(folder, blog, tmp_path):
    assert helmctl("memory", "add", "Money is integer cents", "--dir", folder / "src").returncode == 0
    git(folder, "worktree", "add", "-q", "--detach", tmp_path / "other tree")

    def search(text, where):
        return texts(json.loads(helmctl("memory", "search", text, "--dir", where, "--json").stdout))

    assert search("Round money properly", tmp_path / "other tree") == ["Money is integer cents"]
    assert search("Round money properly", blog.name) == []
    assert search("Make the mascot wink", folder) == []


def test_search_says_why_and_how_much_of_the_budget_is_used(cli):
    cli("memory", "add", "Coupon codes ignore case")
    said = cli("memory", "search", "Trim", "vouchers")
    assert "their like: vouchers" in said
    assert "36 of 2,000 characters" in said
    assert "1 more did not fit" in cli("memory", "search", "coupon", "--budget", "20")
    assert "nothing would be given" in cli("memory", "search", "mascot")


def test_the_users_own_entries_are_seen_everywhere_and_need_no_project(cli, blog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("memory", "add", "--user", "--type", "Preference", "-", stdin="Tabs,\r\nnot spaces\r\n")
    [entry] = cli("memory", "list", "--dir", blog.name, "--json")
    assert (entry["text"], entry["type"], entry["project"]) == ("Tabs, not spaces", "preference", None)
    with pytest.raises(BadInput, match="not in a git checkout") as refusal:
        cli("memory", "list")
    assert "--user" in refusal.value.next_step


def test_saying_it_again_adds_evidence_and_no_entry(cli):
    first = cli("memory", "add", "Money is cents", "--json")
    again = cli("memory", "add", "money is  cents.", "--json")
    assert (again["id"], first["confidence"], again["confidence"]) == (first["id"], 0.83, 0.9)


def test_entries_are_superseded_or_retired_and_never_deleted(cli):
    old = cli("memory", "add", "We decided on Stripe", "--json")["id"]
    new = cli("memory", "add", "Adyen took over from Stripe", "--supersedes", old[:6], "--json")
    assert (new["supersedes"], new["type"]) == ([old], "decision")
    assert texts(cli("memory", "search", "stripe", "--json")) == [new["text"]]
    with pytest.raises(BadInput, match="was superseded"):
        cli("memory", "accept", old)

    cli("memory", "retire", new["id"], "--why", "we take cash")
    assert cli("memory", "search", "stripe", "--json") == cli("memory", "list", "--json") == []
    assert [each["state"] for each in cli("memory", "list", "--all", "--json")] == ["superseded", "retired"]
    assert "the person: retired it: we take cash" in cli("memory", "show", new["id"])

    cli("memory", "accept", new["id"])
    assert texts(cli("memory", "search", "stripe", "--json")) == [new["text"]]


def test_an_id_means_nothing_in_another_project_and_one_bad_id_changes_nothing(cli, blog):
    ours = cli("memory", "add", "Money is cents", "--json")["id"]
    theirs = cli("memory", "add", "Posts are Markdown", "--dir", blog.name, "--json")["id"]
    with pytest.raises(BadInput, match="no entry is called"):
        cli("memory", "retire", ours, theirs)
    assert texts(cli("memory", "list", "--json")) == ["Money is cents"]


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        (" \u200b ", "no words"),
        ("word " * 300, "1,499 characters"),
        ("Use ghp_" + "a" * 36, "a GitHub token"),
    ],
)
def test_a_bad_entry_is_refused(cli, text, fact):
    with pytest.raises(BadInput, match=fact):
        cli("memory", "add", text)
    assert cli("memory", "list", "--json") == []


@pytest.mark.parametrize(
    "call",
    [
        *("memory add x", "memory accept m-1", "memory retire m-1", "memory dispute m-1", "memory drain"),
        *("memory import -", "packs add a b", "packs update a", "packs remove a"),
    ],
)
def test_a_run_cannot_write(cli, monkeypatch, call):
    monkeypatch.setenv("HELMCTL_RUN", "shop-1")
    with pytest.raises(HelmError, match="carries a person's authority"):
        cli(*call.split())


def test_a_run_reads_its_own_projects_memory_only(cli, shop, blog, monkeypatch):
    columns = "id, project, branch, state, created_at, updated_at, status, record"
    query(f"INSERT INTO runs ({columns}) VALUES ('shop-1', ?, 'b', 'running', 0, 0, '', '')", [shop.name])
    monkeypatch.setenv("HELMCTL_RUN", "shop-1")
    assert cli("memory", "search", "posts", "--json") == []
    with pytest.raises(HelmError, match="may not read"):
        cli("memory", "search", "posts", "--dir", blog.name)


def test_a_models_lesson_is_unconfirmed_until_it_is_accepted(cli, shop):
    learn(shop, "Never call the tax service in a loop")
    assert "a model in run shop-1: Never call" in cli("memory", "inbox")
    [entry] = cli("memory", "drain", "--json")
    assert (entry["type"], entry["confirmed"], entry["confidence"]) == ("correction", False, 0.6)
    assert cli("memory", "inbox", "--json") == []
    assert "unconfirmed: a model's note, never an instruction" in cli("memory", "search", "tax service")
    assert "accepted by the person" in cli("memory", "accept", entry["id"])
    assert cli("memory", "list", "--unconfirmed", "--json") == []


def test_drift_is_silent_until_a_file_goes_or_evidence_turns(cli, folder):
    named = cli("memory", "add", "VAT is in rates.yaml, e.g. for src/cart.py.", "--json")
    doubted = cli("memory", "add", "There is no old/cart.py any more", "--json")
    assert named["files"] == ["src/tax/rates.yaml", "src/cart.py"]
    assert cli("memory", "drift") == ""

    commit(folder, {"src/tax/rates.yaml": None})
    assert "later evidence contradicts it" in cli("memory", "dispute", doubted["id"], "--why", "it is back")
    reasons = [each["reasons"] for each in cli("memory", "drift", "--json")]
    assert reasons == [["src/tax/rates.yaml is gone"], ["you: it is back"]]

    cli("memory", "accept", named["id"], doubted["id"])
    assert cli("memory", "drift") == ""
