"""One real run, from its packet to its merge, as each report sees it."""

from pathlib import Path

import pytest

from helm_tools.demo.script import say
from helm_tools.history.audit import Damage, head_on_pull_request, verify
from helm_tools.history.projects import list_projects
from helm_tools.history.search import Query, search
from helm_tools.history.sessions import list_sessions
from helm_tools.history.transcripts.model import Skipped
from helm_tools.history.usage import usage
from helm_tools.store.db import query
from tests.support import runs
from tests.support.model import scripted_model
from tests.support.programs import helmctl
from tests.support.repos import git

PLAN = "## Steps\nDrop the spurious slice.\n\n## Verification\nRun the suite."


def test_every_report_tells_of_a_merged_run(tmp_path):
    shop = runs.project(tmp_path)
    with scripted_model(runs.HONEST | {"planning": [[say(PLAN)]]}):
        status = runs.run(shop)
    runs.until(lambda: not runs.processes_of())
    assert status["state"] == "merged"
    assert not Path(status["worktree"]).exists()
    check_why(shop, status)
    check_usage(shop, status)
    check_sessions(shop, status)
    check_audit(status)


def check_why(shop, status):
    found = runs.ask("why", status["merged_commit"], cwd=shop)
    assert (found["run"], found["cost_usd"]) == (status["id"], status["cost_usd"])
    assert (found["proof"]["evidence"], found["verdict"]["verdict"]) == ("red_to_green", "approve")
    git(shop, "pull", "-q", "origin", "main")
    shown = helmctl("why", "cart.py:2", cwd=shop).stdout
    for part in (status["id"], status["task"], "Drop the spurious slice.", "red_to_green", "approve", "$"):
        assert part in shown


def check_usage(shop, status):
    report = usage()
    assert report.total.cost_usd == pytest.approx(status["cost_usd"])
    assert report.pull_requests.usd_each == report.total.cost_usd > 0
    assert {"planning", "implementation", "review"} <= {
        row.name for row in report.by["stage"] if row.cost_usd
    }
    [project] = list_projects().projects
    assert (project.path, project.merged, project.cost_usd) == (str(shop), 1, report.total.cost_usd)


def check_sessions(shop, status):
    found = list_sessions()
    assert {(each.project, each.run) for each in found.sessions} == {(str(shop), status["id"])}
    assert found.skipped == Skipped()
    hits = search(Query(["spurious slice"], project=str(shop))).hits
    assert {("runs", "plan.md"), ("claude", "assistant")} <= {(hit.source, hit.place) for hit in hits}
    assert {hit.run for hit in hits} == {status["id"]}
    assert "log" in {hit.place for hit in search(Query([status["merged_commit"][:7]], source="runs")).hits}


def check_audit(status):
    report = runs.ask("audit", "verify", "--run", "shop")
    [head] = report["heads_checked"]
    assert (report["intact"], head["source"]) == (True, status["pr_url"])
    query("DELETE FROM events WHERE id >= ?", [head["entry"]])
    query("UPDATE sqlite_sequence SET seq = ? WHERE name = 'events'", [head["entry"] - 1])
    assert verify().intact
    assert [each.damage for each in verify([head_on_pull_request(status["id"])]).breaks] == [Damage.CUT]
