"""Real runs, with real Claude Code. Only the model is scripted."""

import json
import os
import signal
import threading

import pytest

from helm_tools.demo.script import hang, say, served
from helm_tools.intake.epics.view import all_epics
from tests.intake.steps import builds_its_part, call, make_epic, plan_of_parts, run_ids, serving
from tests.support import runs
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.repos import git


@pytest.mark.timeout(900)
def test_an_epic_on_gitea_outlives_serve_and_needs_no_daemon(act, tmp_path):
    go, log = threading.Event(), tmp_path / "serve.log"

    def implementation(request):
        return hang(go, then=builds_its_part)

    with (
        project_on("gitea", tmp_path, runs.FILES) as site,
        scripted_model({"implementation": implementation}) as model,
    ):
        parent, numbers = make_epic(site, {"a": [], "b": ["a"], "broken": ["a"], "d": ["b", "broken"]})
        site.edit_issue(parent, body="Merge when clean: yes")
        flags = ["--dir", site.project, "--test-command", runs.TEST_COMMAND, "--accept", "--detach"]
        with act("the epic starts, and serve leaves quietly"):
            with serving(log) as server:
                epic = runs.ask("epic", f"#{parent}", *flags)["id"]
                runs.until(lambda: model.requests_of("implementation") and "serving" in log.read_text())
            assert server.returncode == 0
        with act("the epic revives a run whose supervisor died"):
            [first] = run_ids()
            os.kill(runs.status(first)["supervisor_pid"], signal.SIGKILL)
            runs.until(lambda: "its supervisor was gone" in runs.log_of(first))
        with act("with no daemon it goes on until a child escalates"):
            go.set()

            runs.until(lambda: all_epics()[0].state == "escalated", 600)
            runs.until(lambda: not runs.processes_of())
        with act("the issues say how far it is"):
            assert "2 of 4 children" in site.comments(parent)[0]
            assert "**Merged**" in site.comments(numbers["b"])[0]
        with act("what comes after the escalated child is held"):
            ended = call("epic", epic, code=3)
            assert [child["state"] for child in ended["children"]] == [
                "merged",
                "merged",
                "escalated",
                "held",
            ]
            assert [pull.state for pull in site.pulls()] == ["merged", "merged"]
        with act("only merged children are closed, and each that began has one comment"):
            assert [site.issue_state(n) for n in (parent, *numbers.values())] == [
                "open",
                "closed",
                "closed",
                "open",
                "open",
            ]
            assert [len(site.comments(n)) for n in (parent, *numbers.values())] == [1, 1, 1, 1, 0]
        with act("a child builds on the one before"):
            assert site.read("main", "part_b.py").startswith("import part_a")


@pytest.mark.timeout(900)
def test_a_stacked_plan_borrows_and_outlasts_its_origin_with_nobody_there(tmp_path):
    shop, origin, away = runs.project(tmp_path), tmp_path / "origin.git", tmp_path / "away"

    def implementation(request):
        if "Build part a" not in request.text or request.turn:
            return builds_its_part(request)
        origin.rename(away)
        return served(builds_its_part, model="claude-sonnet-4-5", output_tokens=93_000)  # $1.40

    with scripted_model({"implementation": implementation}) as model:
        plan = plan_of_parts(shop, {"a": "", "b": "a"}, merge="ask", stack=True, budget={"usd": 2})
        name = runs.ask("epic", plan, "--accept", "--detach")["id"]
        runs.reaches(run_ids()[0], "waiting")
        away.rename(origin)
        runs.until(lambda: not runs.processes_of(), 600)
        lower, upper = all_epics()[0].children
        assert (lower.state, upper.state, upper.below) == ("ready", "ready", (lower.run,)), runs.all_logs()
        assert lower.cost_usd > 1.39
        assert {request.visit for request in model.requests_of("implementation")} == {0}
        for child in (upper, lower):
            call(*child.next_action.split()[1:], "--detach")
            runs.until(lambda: not runs.processes_of(), 600)
            assert (child is lower) == ("part_" in git(origin, "ls-tree", "main"))
    assert call("news")[-1]["text"].startswith(f'{name} ("plan") is done: 2 of 2 done')


def test_serve_takes_a_label_to_ready_and_sees_the_merge_by_hand(tmp_path):
    policy = {"watch": [{"project_dir": str(tmp_path / "shop"), "test_command": runs.TEST_COMMAND}]}
    with project_on("github", tmp_path, runs.FILES, policy=policy) as site, scripted_model(runs.HONEST):
        number = site.make_issue("Count the first price", "Merge when clean: no", labels=["helm"])
        with serving(tmp_path / "serve.log", "--interval", "3"):
            [run_id] = runs.until(run_ids)
            assert runs.ask("issue", site.issue_url(number))["state"] == "ready"
            [comment], [pull] = site.comments(number), site.pulls()
            assert "**Ready.**" in comment
            site.merge(pull.number)
            runs.until(lambda: "**Merged**" in site.comments(number)[0])
        assert (runs.status(run_id)["state"], site.issue_state(number)) == ("merged", "closed")


def test_a_scheduled_run_with_nothing_to_do_ends_unchanged(tmp_path):
    shop = runs.project(tmp_path)
    with scripted_model({"implementation": [[say("## Changes\nNothing needed changing.")]]}):
        (tmp_path / "packet.json").write_text(json.dumps(runs.packet(shop, quick=True, allow_no_change=True)))
        call("schedule", "add", tmp_path / "packet.json", "--in", "1s")
        with serving(tmp_path / "serve.log"):
            [run_id] = runs.until(run_ids)
            assert runs.reaches(run_id, "unchanged")["pr_url"] is None
