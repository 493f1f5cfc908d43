"""Which model, and how much effort, each role of a run gets. The requests are real Claude Code's."""

import re
from pathlib import Path
from types import SimpleNamespace

from helm_tools.demo.script import http_error, tool
from helm_tools.harness.catalog import line_of
from helm_tools.run import storage
from tests.support import runs
from tests.support.model import Heard, scripted_model
from tests.support.sharing import shared


def lines(heard, stage):
    return [line_of(request.body["model"]) for request in heard.requests_of(stage)]


def read_the_guide(request):
    return tool("Read", file_path=re.search(r"read the guide: (.*)", request.text)[1])


@shared
def usual(tmp_path):
    """Five stages, for a person whose settings choose Sonnet."""
    (Path.home() / ".claude").mkdir(exist_ok=True)
    (Path.home() / ".claude/settings.json").write_text('{"model": "sonnet"}')
    runs.set_policy(stages={"testing": {"effort": "low"}}, review={"effort": "max"})
    with scripted_model(runs.HONEST | {"planning": [[read_the_guide]]}) as model:
        status = runs.run(runs.project(tmp_path))
    return SimpleNamespace(heard=Heard(model), authors=storage.load(status["id"]).authors)


def test_the_lead_and_the_pr_stage_are_small_and_the_rest_keep_the_persons_model(usual):
    small = {each.stage for each in usual.heard.requests if line_of(each.body["model"]) != "sonnet"}
    assert small == {"lead", "pr"}
    assert {*lines(usual.heard, "lead"), *lines(usual.heard, "pr")} == {"haiku"}


def test_a_model_that_only_delegates_or_writes_prose_is_no_author(usual):
    assert [line_of(each) for each in usual.authors] == ["sonnet"]


def test_the_lead_makes_one_request_for_each_stage(usual):
    assert len(usual.heard.requests_of("lead")) == 5


def test_an_effort_reaches_only_its_own_stage(usual):
    effort = {each.stage: each.body.get("output_config", {}).get("effort") for each in usual.heard.requests}
    assert (effort["testing"], effort["review"]) == ("low", "max")
    assert effort["implementation"] not in ("low", "max")


def test_a_stage_starts_with_the_reports_and_the_diff_that_it_needs(usual):
    assert "> A small project." in usual.heard.requests_of("planning")[0].text
    assert "> 1. Make the change, with a test." in usual.heard.requests_of("implementation")[0].text
    assert "> +    return sum(prices)\n" in usual.heard.requests_of("pr")[0].text


def test_the_guide_to_escalating_comes_only_when_it_is_read(usual):
    assert ["# Stopping for a person" in each.text for each in usual.heard.requests_of("planning")] == [
        False,
        True,
    ]


def test_a_project_without_notebooks_is_offered_no_tool_for_them(usual):
    offered = usual.heard.requests_of("implementation")[0].tools
    assert ("Edit" in offered, "NotebookEdit" in offered) == (True, False)


def test_an_account_without_the_small_model_loses_no_attempt(tmp_path):
    def no_haiku(request):
        return http_error(404, "model: not found") if "haiku" in request.body["model"] else None

    runs.set_policy(limits={"attempts": 1})
    checkout = runs.project(tmp_path, runs.FILES | {"prices.ipynb": "{}\n"})
    with scripted_model(runs.HONEST | {"lead": no_haiku, "pr": no_haiku}) as model:
        status = runs.run(checkout, quick=True)
    assert status["state"] == "merged"
    assert runs.log_of(status["id"]).count("going on without the model haiku") == 1
    assert (lines(model, "lead")[-2:], lines(model, "pr")) == (["opus", "opus"], ["opus"])
    assert "NotebookEdit" in model.requests_of("implementation")[0].tools
