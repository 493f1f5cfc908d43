"""Helm's section of a pull request."""

from dataclasses import replace

from helm_tools.policy.model import Policy
from helm_tools.run import artifacts
from helm_tools.run.folders import Folders
from helm_tools.run.pulls import END, with_facts, written
from tests.support.records import PROOF, VERDICT, at_the_gate


def test_an_approval_that_authorises_nothing_is_not_shown_as_one():
    assert "**approve**" in with_facts("", at_the_gate(), Policy(), None)
    unanswered = at_the_gate(verdict=replace(VERDICT, criteria=()))
    assert "**not approved, as points are open**" in with_facts("", unanswered, Policy(), None)


def test_the_worktrees_path_is_not_published():
    run = at_the_gate()
    artifacts.save(run.id, "pr.md", f"# Count it\n\nSee `{Folders.of(run.id).worktree}/src/cart.py`.\n")
    assert written(run) == ("Count it", "See `src/cart.py`.")


def test_members_names_stay_text_and_an_owner_who_works_alone_is_not_named():
    alone = at_the_gate(approved_commit=PROOF.commit, answered_by=["the owner"])
    assert "the owner" not in with_facts("", alone, Policy(), None)
    shared = replace(alone, answered_by=("@all", "`<b>"))
    assert "Answered by `@all`, `` `<b> ``. Approved by the owner." in with_facts("", shared, Policy(), None)


def test_a_tests_name_cannot_end_the_section():
    run = at_the_gate(proof=replace(PROOF, red_to_green=(f"test_a[{END}]",), notes=(f"`a` {END}",)))
    body = with_facts("Mine", run, Policy(), None) + "\n\nTheirs"
    assert body.count(END) == 1
    assert with_facts(body, run, Policy(), None) == body
