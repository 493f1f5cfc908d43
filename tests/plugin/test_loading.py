"""What real Claude Code makes of the plugin's files. Only the model is scripted."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from helm_tools.demo.script import delegate, say, together
from helm_tools.harness.claude.plugins import agent_overrides, read_prompt
from helm_tools.policy.model import StagePolicy
from helm_tools.shared.stage import AGENT_STAGES
from tests.support.model import scripted_model
from tests.support.programs import claude_program

CHARACTERS_PER_TOKEN = 3  # prose has about four; lists of names have fewer


def claude(*args, prompt=""):
    env = {**os.environ, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}
    done = subprocess.run(
        [claude_program(), *args], input=prompt, cwd=Path.home(), env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def lead(plugin, stages, *args):
    calls = together(*(delegate(stage, f"Helm stage: {stage}") for stage in stages))
    with scripted_model({"lead": [[calls, say("Done.")]]}) as model:
        options = ["--plugin-dir", plugin, "--agent", "helm:lead", "--permission-mode", "dontAsk", *args]
        claude("-p", *options, prompt="/helm:bootstrap Next stage: planning")
    return model


def tools(request):
    return set(request.tools) - {"DeferredToolPlaceholder"}


@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_the_plugin_validates(plugin, manifest):
    claude("plugin", "validate", plugin / ".claude-plugin" / manifest)


def test_an_unrelated_session_gains_under_500_tokens(plugin):
    with scripted_model() as model:
        claude("-p", prompt="Hello")
        claude("-p", "--plugin-dir", plugin, prompt="Hello")
    without, with_helm = (json.dumps(request.body) for request in model.requests_of("plain"))
    assert "helm:orchestrator" in with_helm and "helm:prove" not in with_helm
    assert (len(with_helm) - len(without)) / CHARACTERS_PER_TOKEN < 500


def test_the_lead_and_each_stage_get_their_prompts_and_tools(plugin):
    model = lead(plugin, AGENT_STAGES)
    first = model.requests_of("lead")[0]
    assert tools(first) == {"Agent"}
    assert "Next stage: planning" in first.text.partition("a person has invoked this by hand")[2]
    for stage in AGENT_STAGES:
        [request] = model.requests_of(stage)
        front, text = read_prompt(plugin / "agents" / f"{stage}.md")
        listed = set(front["tools"].split(", "))
        left_to_bash = {"Grep", "Glob"} if "Bash" in listed else set()  # as Claude Code has it
        assert tools(request) == listed - left_to_bash
        assert text.strip() in request.system


def test_the_policy_gives_one_stage_more_tools(plugin):
    overrides = agent_overrides({"discovery": StagePolicy(web=True, skills=True), "pr": StagePolicy("cheap")})
    assert list(overrides) == ["helm:discovery"]
    model = lead(plugin, ["discovery", "pr"], "--agents", json.dumps(overrides))
    [discovery], [pr] = model.requests_of("discovery"), model.requests_of("pr")
    assert tools(discovery) - tools(pr) == {"Bash", "WebFetch", "WebSearch", "Skill"}
    assert "You are the discovery stage" in discovery.system
