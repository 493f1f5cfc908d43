"""Real runs, with real Claude Code. Only the model is scripted."""

import json
import os
import signal
import threading
from types import SimpleNamespace

import pytest

from helm_tools.demo.script import hang, say, served
from helm_tools.intake.epics.view import all_epics
from tests.intake.steps import builds_its_part, call, make_epic, plan_of_parts, run_ids, serving
from tests.support import runs
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.repos import git
from tests.support.sharing import shared

pytestmark = pytest.mark.timeout(900)


@shared
def epic(act, tmp_path):
    """On real Gitea, an epic outlives `serve` and a supervisor, and goes on until a child escalates."""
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
        with act("the epic starts"), serving(log) as server:
            epic_id = runs.ask("epic", f"#{parent}", *flags)["id"]
            runs.until(lambda: model.requests_of("implementation") and "serving" in log.read_text())
        with act("the epic revives a run whose supervisor died"):
            [first] = run_ids()
            os.kill(runs.status(first)["supervisor_pid"], signal.SIGKILL)
            runs.until(lambda: "its supervisor was gone" in runs.log_of(first))
        with act("with no daemon it goes on until a child escalates"):
            go.set()

            runs.until(lambda: all_epics()[0].state == "escalated", 600)
            runs.until(lambda: not runs.processes_of())
        issues = {"parent": parent} | numbers
        return SimpleNamespace(
            serve_exit_code=server.returncode,
            comments={name: site.comments(number) for name, number in issues.items()},
            children=[child["state"] for child in call("epic", epic_id, code=3)["children"]],
            pulls=[pull.state for pull in site.pulls()],
            closed=[name for name, number in issues.items() if site.issue_state(number) == "closed"],
            comment_counts=[len(site.comments(number)) for number in issues.values()],
            part_b=site.read("main", "part_b.py"),
        )


def test_serve_leaves_quietly_while_an_epic_is_at_work(epic):
    assert epic.serve_exit_code == 0


def test_an_epics_issues_say_how_far_it_is_with_nobody_there(epic):
    assert "2 of 4 children" in epic.comments["parent"][0]
    assert "**Merged**" in epic.comments["b"][0]


def test_what_comes_after_an_escalated_child_is_held(epic):
    assert epic.children == ["merged", "merged", "escalated", "held"]
    assert epic.pulls == ["merged", "merged"]


def test_only_merged_children_are_closed(epic):
    assert epic.closed == ["a", "b"]


def test_the_parent_and_each_child_that_began_have_one_comment(epic):
    assert epic.comment_counts == [1, 1, 1, 1, 0]


def test_a_child_builds_on_the_one_before(epic):
    assert epic.part_b.startswith("import part_a")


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
