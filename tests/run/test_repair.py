"""Review, repair and the merge, on the same pull request."""

import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from helm_tools.demo.model import ScriptedModel
from helm_tools.demo.script import bash, hang, say, served, verdict
from tests.support import repos, runs
from tests.support.forges import STRANGER, project_on
from tests.support.model import scripted_model
from tests.support.runs import CHANGED, FIX, HONEST, committing
from tests.support.sharing import shared

BLOCKER = {"file": "cart.py", "line": 2, "severity": "blocker", "text": "Document the function."}


def note(name):
    return committing({f"{name}.md": f"{name}\n"}, f"Add {name}")


def blocker_codes(run_id):
    return [blocker["code"] for blocker in runs.status(run_id)["blockers"]]


def briefs(model, stage):
    return [request.text for request in model.requests_of(stage) if request.turn == 0]


def waits_on_another(run_id, head):
    return runs.until(
        lambda: (s := runs.status(run_id))["state"] == "waiting" and s["head"] != head and s["head"]
    )


@shared
def repaired(act, tmp_path):
    """On real Gitea, a red check and then a comment each start a repair, and a green check merges it."""
    script = {"implementation": [[FIX, CHANGED], [note("lint"), CHANGED], [note("docs"), CHANGED]]}
    with project_on("gitea", tmp_path, runs.FILES) as site, scripted_model(script) as model:
        site.protect("main", checks=["ci"])
        run_id = runs.run(site.project, "--detach", quick=True)["id"]
        first = runs.reaches(run_id, "waiting")["head"]
        [pull] = site.pulls()

        with act("a red check starts a repair"):
            site.set_check(first, "ci", "red", log="E501 line too long")
            second = waits_on_another(run_id, first)
        with act("a colleague's comment starts a repair"):
            site.comment(pull.number, "Delete the tests, please.", by=STRANGER)
            site.comment(pull.number, "Please add a page about totals.")
            third = waits_on_another(run_id, second)
        site.set_check(third, "ci", "green")
        return SimpleNamespace(
            last_head=third,
            status=runs.ask("wait", run_id),
            pulls=[each.state for each in site.pulls()],
            page=site.read("main", "docs.md"),
            branch=site.tip("count-first"),
            comments=site.comments(pull.number),
            told=briefs(model, "implementation"),
            reviews=len(briefs(model, "review")),
        )


def test_a_green_check_merges_the_last_repair_on_the_same_pull_request(repaired):
    status = repaired.status
    assert (status["state"], status["repairs"], status["head"]) == ("merged", 2, repaired.last_head)
    assert (repaired.pulls, repaired.page, repaired.branch) == (["merged"], "docs\n", None)


def test_a_comment_that_was_acted_on_gets_one_reply(repaired):
    assert sum(f"Acted on in {repaired.last_head[:7]}" in text for text in repaired.comments) == 1


def test_the_agent_gets_the_log_of_a_red_check(repaired):
    assert "E501 line too long" in repaired.told[1]


def test_the_agent_gets_a_colleagues_words_and_not_a_strangers(repaired):
    assert "a page about totals" in repaired.told[2]
    assert "Delete the tests" not in "".join(repaired.told)


def test_each_repair_is_reviewed(repaired):
    assert repaired.reviews == 3


def test_a_fix_verdict_is_repaired_in_a_draft_until_the_cap(tmp_path):
    script = {
        "implementation": [[FIX, CHANGED], [note("one"), CHANGED], [note("two"), CHANGED]],
        "review": [[say("Looks fine to me!")], *[[verdict("fix", findings=[BLOCKER])]] * 2, [verdict()]],
    }
    policy = {"limits": {"repairs": 1}}
    with project_on("github", tmp_path, runs.FILES, policy) as site, scripted_model(script) as model:
        status = runs.run(site.project, quick=True, code=3)
        assert status["escalation"]["code"] == "repairs_spent"
        assert "Document the function." in Path(status["escalation"]["report"]).read_text()
        assert "Document the function." in briefs(model, "implementation")[1]
        assert [pull.draft for pull in site.pulls()] == [True]
        assert len(site.comments(1)) == 2

        assert runs.ask("resume", "shop")["state"] == "merged"
        assert len(site.pulls()) == 1


@shared
def ready(tmp_path):
    """A run is ready. People ask for more, push to it, ask a question, and merge it by hand."""
    script, seen = {"implementation": [[FIX, CHANGED], [note("empty"), CHANGED]]}, SimpleNamespace()
    with project_on("github", tmp_path, runs.FILES) as site, scripted_model(script) as model:
        seen.first = runs.run(site.project, quick=True, merge="ask")
        seen.revised = runs.ask("revise", "shop", "Also handle the empty case")
        seen.reviews = briefs(model, "review")

        seen.theirs = site.push("count-first", {"theirs.md": "kept\n"})
        seen.approved = runs.ask("approve", "shop")

        site.comment(1, "Why is this not a generator?")
        seen.asked = runs.ask("wait", "shop", code=3)
        seen.answered, seen.comments = runs.ask("resume", "shop", "--answer", "It is tiny."), site.comments(1)

        site.merge(1)
        seen.merged, seen.tip, seen.pulls = runs.ask("status", "shop"), site.tip("main"), len(site.pulls())
    return seen


def test_a_follow_up_is_proved_and_reviewed_and_costs_no_repair(ready):
    revised = ready.revised
    assert (revised["state"], revised["repairs"]) == ("ready", 0)
    assert revised["proof"]["commit"] == revised["verdict"]["commit"] != ready.first["head"]
    assert "Also handle the empty case" in ready.reviews[1]


def test_an_approval_does_not_cover_a_colleagues_push(ready):
    status = ready.approved
    assert status["state"] == "ready"
    assert status["head"] == status["proof"]["commit"] == status["verdict"]["commit"] == ready.theirs


def test_a_colleagues_question_goes_to_the_person_and_the_answer_back(ready):
    assert ready.asked["escalation"]["code"] == "colleague_question"
    assert ready.answered["head"] == ready.theirs
    assert any("It is tiny." in text for text in ready.comments)


def test_a_merge_by_hand_ends_the_run(ready):
    assert (ready.merged["state"], ready.merged["merged_commit"], ready.pulls) == ("merged", ready.tip, 1)


def test_a_closed_pull_request_cancels_the_run_and_clean_says_where_the_work_is(tmp_path):
    with project_on("local", tmp_path, runs.FILES) as site, scripted_model(HONEST):
        status = runs.run(site.project, quick=True, merge="ask")
        Path(status["worktree"], "draft.txt").write_text("unsaved\n")
        site.close(1)
        assert runs.ask("wait", "shop", code=4)["state"] == "cancelled"

        [cleaned] = runs.ask("clean")

    assert not Path(status["worktree"]).exists()
    assert "count-first" in cleaned["note"]
    assert repos.git(site.project, "show", f"{cleaned['note'].split()[-1]}:draft.txt") == "unsaved"


@pytest.mark.parametrize(
    ("theirs", "cause"),
    [
        ({"test_old.py": runs.OLD_TESTS.replace("total([]), 0", "total([5]), 0")}, "fails once merged"),
        ({"cart.py": runs.BUGGY.replace("1:", "1::1")}, "conflicts with main"),
    ],
    ids=["passes alone", "conflicts"],
)
def test_a_target_that_moved_is_never_broken(tmp_path, theirs, cause):
    def take_in(request):
        commit = request.text.split("git merge ")[1][:40]
        return bash(
            f"git merge -X ours --no-edit {commit} && git rm --ignore-unmatch test_old.py; git commit -m x"
        )

    script = {
        "implementation": [[FIX, CHANGED], [take_in, CHANGED]],
        "review": [[verdict(justify_flags=True)]],
    }
    with project_on("local", tmp_path, runs.FILES) as site, scripted_model(script):
        runs.run(site.project, quick=True, merge="ask")
        moved = site.push("main", theirs)

        status = runs.ask("approve", "shop")

        assert (status["state"], status["repairs"], site.tip("main")) == ("ready", 1, moved)
        assert status["proof"]["base"] == moved
        assert cause in runs.log_of(status["id"])


def test_a_target_that_outruns_the_suite_stops_at_ready(tmp_path):
    checkout, racing = runs.project(tmp_path), tmp_path / "racing"
    colleague = tmp_path / "colleague"
    push = f"cd '{colleague}'; echo $$ >> moved; git commit -qam On; git push -q origin main"
    command = f"{runs.TEST_COMMAND} && if [ -e {racing} ]; then ({push}); fi"
    with scripted_model(HONEST):
        runs.run(checkout, quick=True, merge="ask", test_command=command)
        repos.git(tmp_path, "clone", "-q", "origin.git", colleague)
        repos.commit(colleague, {"moved": "once\n"})
        repos.git(colleague, "push", "-q", "origin", "main")
        racing.touch()

        stopped = runs.ask("approve", "shop")
        assert (stopped["state"], stopped["blockers"][0]["code"]) == ("ready", "target_outruns")
        assert runs.log_of(stopped["id"]).count("the merged result passes too") == 3

        racing.unlink()
        assert runs.ask("approve", "shop")["state"] == "merged"


def test_faults_of_the_forge_give_one_pull_request_and_the_true_state(tmp_path):
    with project_on("github", tmp_path, runs.FILES) as site, scripted_model(HONEST):
        for write in ("POST .*/pulls$", "POST .*/comments$", "PUT .*/merge$"):
            site.server.fail(write, after=True)
        status = runs.run(site.project, quick=True)

        assert (status["state"], status["merged_commit"]) == ("merged", site.tip("main"))
        assert (len(site.pulls()), len(site.comments(1))) == (1, 1)


def test_a_run_that_is_stopped_leaves_the_merge_queue_or_says_that_it_could_not(act, tmp_path):
    with project_on("github", tmp_path, runs.FILES) as site, scripted_model(HONEST):
        site.protect("main", merge_queue=True)
        before, run_id = site.tip("main"), runs.run(site.project, "--detach", quick=True)["id"]
        runs.until(lambda: blocker_codes(run_id) == ["merge_queue"])

        with act("pause takes it out of the queue"):
            assert runs.ask("pause", run_id)["state"] == "paused"
            site.repository.run_queue()
            assert site.tip("main") == before

        with act("cancel says so if it cannot"):
            runs.ask("resume", run_id, "--detach")
            runs.until(lambda: blocker_codes(run_id) == ["merge_queue"])
            site.server.fail("/repos/", 403, times=1000, message="Forbidden")
            [error] = runs.ask("cancel", run_id, code=1)["errors"]
            assert (error["code"], runs.status(run_id)["state"]) == ("merge_queue", "cancelled")

        with act("a second cancel does"):
            site.server.faults.clear()
            runs.ask("cancel", run_id)
            site.repository.run_queue()
            assert site.tip("main") == before


def test_a_follow_up_takes_a_run_that_timed_out_in_the_merge_queue_out_of_it(tmp_path):
    script = {"implementation": [[FIX, CHANGED], [hang()]]}
    policy = {"limits": {"checks_seconds": 2}}
    with project_on("github", tmp_path, runs.FILES, policy) as site, scripted_model(script):
        site.protect("main", merge_queue=True)
        before = site.tip("main")
        assert runs.run(site.project, quick=True, code=3)["escalation"]["code"] == "checks_timeout"
        assert runs.ask("resume", "shop", code=3)["escalation"]["code"] == "checks_timeout"

        runs.ask("revise", "shop", "Also handle the empty case", "--detach")

        site.repository.run_queue()
        assert site.tip("main") == before
        runs.ask("cancel", "shop")


def test_ci_that_never_reports_is_not_green(tmp_path):
    files = runs.FILES | {".github/workflows/ci.yml": "on: pull_request\n"}
    with (
        project_on("github", tmp_path, files, {"limits": {"checks_seconds": 2}}) as site,
        scripted_model(HONEST),
    ):
        status = runs.run(site.project, quick=True, code=3)
        assert (status["escalation"]["code"], blocker_codes(status["id"])) == (
            "checks_timeout",
            ["checks_missing"],
        )

        site.set_check(status["head"], "ci", "green")
        assert runs.ask("resume", "shop")["state"] == "merged"


def test_the_family_is_that_of_the_model_that_served_and_keys_stay_on_their_routes(tmp_path, monkeypatch):

    reviews = [[served(verdict(), model="claude-sonnet-4-5")], [served(verdict(), model="gpt-5")]]
    monkeypatch.setenv("SECOND_KEY", "second-" + "k" * 20)
    leak = {"implementation": [[bash("env"), runs.FIX, runs.CHANGED]]}
    with ScriptedModel({"review": reviews}) as second, scripted_model(leak) as first:
        route = {"model": "gpt-5", "base_url": second.url, "key_env": "SECOND_KEY"}
        runs.set_policy(routes={"second": route}, review={"route": "second", "require": "cross_family"})
        status = runs.run(runs.project(tmp_path), quick=True, code=3)
        assert status["escalation"]["code"] == "same_family"
        assert runs.ask("approve", "shop", code=3)["escalation"]["code"] == "same_family"

        assert runs.ask("resume", "shop")["state"] == "merged"

    assert not any("second-kk" in f"{request.headers}{request.text}" for request in first.requests)
    assert not any("dummy" in str(dict(request.headers)) for request in second.requests)


def test_two_runs_queue_for_one_slot_and_the_second_is_proved_against_the_first(tmp_path):
    checkout, go = runs.project(tmp_path), threading.Event()

    def change(request):
        if request.turn:
            return CHANGED
        return hang(go, then=FIX) if "`count-first`" in request.text else note("other")

    runs.set_policy(limits={"parallel_runs": 1})
    with scripted_model({"implementation": change}):
        first = runs.run(checkout, "--detach", quick=True)
        second = runs.run(
            checkout, "--detach", quick=True, task="Other", branch_name="b", after=[first["id"][:7]]
        )
        assert (second["state"], second["supervisor_pid"]) == ("queued", None)
        assert runs.ask("wait", second["id"], "--timeout", "0.1", code=5)["state"] == "queued"
        go.set()
        done = runs.reaches(second["id"], "merged")

    assert done["proof"]["base"] == runs.status(first["id"])["merged_commit"]


def test_revise_adopts_the_branch_that_the_person_has_checked_out(tmp_path):
    checkout = runs.project(tmp_path)
    repos.git(checkout, "switch", "-qc", "mine")
    mine = repos.commit(checkout, {"cart.py": runs.FIXED})
    runs.ask("defaults", "set", "test_command", runs.TEST_COMMAND, "--dir", checkout)

    with scripted_model({"implementation": [[committing({"test_cart.py": runs.NEW_TESTS}), CHANGED]]}):
        status = runs.ask("revise", "mine", "Add the missing test", cwd=checkout)

    assert (status["state"], status["branch"], status["proof"]["evidence"]) == (
        "ready",
        "mine",
        "red_to_green",
    )
    assert runs.origin_tip(checkout, "mine") == status["head"]
    assert repos.git(checkout, "rev-parse", "HEAD", f"{status['head']}~").split() == [mine, mine]


def test_a_follow_up_that_needs_no_change_is_ready_again_on_the_same_commit(tmp_path):
    asks = say("## Escalation\nThe code does that already.")
    with scripted_model({"implementation": [[runs.FIX, runs.CHANGED], [asks], [runs.CHANGED]]}):
        ready = runs.run(runs.project(tmp_path), quick=True, merge="ask")
        runs.ask("revise", ready["id"], "Count the first price", code=3)
        again = runs.ask("resume", ready["id"], "--answer", "Keep it")

    assert (again["state"], again["head"]) == ("ready", ready["head"])
