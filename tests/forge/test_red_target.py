"""A target that is red, or goes red on Helm's merge, and the revert of that merge."""

import pytest

from helm_tools.run import control, follow, news, registry, start, storage
from helm_tools.store import facts
from tests.forge.steps import error_of
from tests.support import runs
from tests.support.forges import project_on
from tests.support.played import Played, codes
from tests.support.programs import helmctl
from tests.support.repos import git

CI = {".github/workflows/ci.yml": "on: {push: {branches: [main]}, pull_request: }\njobs: {test: {}}\n"}


@pytest.fixture(autouse=True)
def needs_no_claude(monkeypatch):
    monkeypatch.setattr("helm_tools.run.backend.check_machine", lambda *_: None)


def with_ci(played, fails):
    """`fails` gets a commit's files, and whether it is on main."""
    repository = played.site.repository

    def result(commit, *_):
        files = git(repository.path, "ls-tree", "--name-only", commit).split()
        return "failure" if fails(files, repository.contains("main", commit)) else "success"

    repository.actions.start(result)
    played.site.push("main", CI)
    repository.actions.finish()


def revert(played, run):
    return played.drive(start.submit(start.reverting(run.id)).id)


def test_a_check_that_is_red_on_the_target_too_is_not_repaired(played):
    with_ci(played, lambda files, _: "fixed" not in files)
    run, other = played.run(), played.run()
    assert (run.state, codes(run)) == ("ready", ["checks_red_on_target"])
    assert played.approve(other).state == "merged"
    assert follow.watch_targets() == follow.red_targets() == []  # it was red before
    fix = played.site.push("main", {"fixed": ""})
    run = played.look(run)
    assert (run.state, run.base, played.repairs) == ("merged", fix, [])


def test_a_merge_that_turns_the_target_red_holds_the_others_until_its_revert(played):
    with_ci(played, lambda files, on_main: on_main and "bad" in files)
    bad = played.run({"bad": ""})
    held, approved = played.run(), played.run()
    assert (bad.state, held.state, codes(held)) == ("merged", "ready", ["target_red"])
    assert f"helmctl revert {bad.id}" in held.hold.blockers[0].next_step
    assert sum("Helm holds its other merges" in each.text for each in news.untold()) == 1
    assert played.approve(approved).state == "merged"
    assert follow.watch_targets() == [] and len(follow.red_targets()) == 1
    assert not any("went red" in each.text for each in news.untold())

    undo = revert(played, bad)
    assert (undo.state, codes(undo)) == ("ready", ["needs_approval"])
    assert codes(played.look(held))[0] == "target_red"
    assert played.approve(undo).state == played.look(held).state == "merged"
    assert follow.watch_targets() == follow.red_targets() == []
    assert facts.in_scope(registry.WATCHED) == {}


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_revert_undoes_the_whole_change_and_nothing_else(played, method):
    site = played.site
    site.repository.methods = (method,)
    run = played.run({"app.py": "1\ntwo\nthree\n"}, {"a": "a\n"}, {"b": "b\n"}, merge="ask")
    site.push("main", {"before": ""})
    run = played.approve(run)
    site.push("main", {"app.py": "1\ntwo\nthree\nfour\n"})
    undo = revert(played, run)
    assert (undo.state, undo.spent.cost_usd, site.pulls()[1].draft) == ("ready", 0, False)
    assert "already reverts" in error_of(start.reverting, run.id).message
    assert "no merge to revert" in error_of(start.reverting, undo.id).message
    assert "no agent" in error_of(control.revise, undo.id, "More").message
    assert played.approve(undo).state == "merged"
    assert git(site.repository.path, "ls-tree", "--name-only", "main").split() == ["app.py", "before"]
    assert site.read("main", "app.py") == "one\ntwo\nthree\nfour\n"
    assert "already undone" in error_of(start.reverting, run.id).message


def test_a_revert_that_needs_an_agent_goes_to_the_person(played):
    site = played.site
    first, second = played.run({"a": "1\n"}), played.run({"b": "1\n"})
    site.push("main", {"a": "2\n"})
    assert "conflicts with later changes to a" in error_of(start.reverting, first.id).message
    undo = revert(played, second)
    site.set_check(undo.head, "ci", "red", log="b is missing")
    stop = played.look(undo).hold.escalation
    assert (stop.code, "b is missing" in stop.evidence) == ("revert_stuck", True)
    site.set_check(undo.head, "ci", "green")
    control.resume(undo.id)
    assert played.drive(undo.id).state == "ready"


def test_through_the_command_line_with_a_real_proof(tmp_path, monkeypatch):
    with project_on("local", tmp_path, runs.FILES) as site:
        site.set_check(site.tip("main"), "ci", "green")
        with monkeypatch.context() as patch:
            played = Played(site, patch)
            played.while_waiting = lambda run: site.set_check(run.head, "ci", "green")
            change = {"cart.py": runs.FIXED}, {"test_cart.py": runs.NEW_TESTS}
            run = played.run(*change, test_command=runs.TEST_COMMAND)
        site.set_check(run.merged_commit, "ci", "red")
        assert f"main went red when {run.id} merged" in helmctl("status").stderr
        assert [helmctl("news").stdout.count("went red") for _ in range(2)] == [1, 0]

        undo = runs.ask("revert", run.id, "--detach")["id"]
        site.set_check(runs.reaches(undo, "waiting")["head"], "ci", "green")
        status = runs.ask("wait", undo)
        assert (status["state"], status["proof"]["passed"], status["proof"]["flags"]) == ("ready", True, [])
        assert "test_cart.py" in status["proof"]["notes"][-1]
        assert runs.ask("approve", undo)["state"] == "merged"
        assert (site.read("main", "cart.py"), storage.load(undo).spent.cost_usd) == (runs.BUGGY, 0)
        assert "went red" not in helmctl("status").stderr
