"""Gives a stage's agent the tools that the policy adds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from helm_tools.guards.tools import granted_tools
from helm_tools.policy.model import StagePolicy
from helm_tools.shared.paths import plugin_root
from helm_tools.shared.stage import AGENT_STAGES


def read_prompt(file: Path) -> tuple[dict[str, Any], str]:
    """The front matter and the text of an agent or a skill."""
    _, front, text = file.read_text(encoding="utf-8").split("---\n", 2)
    return yaml.safe_load(front), text


def agent_overrides(stages: Mapping[str, StagePolicy]) -> dict[str, dict[str, Any]]:
    """For Claude Code's `--agents`, as JSON; empty if the policy adds nothing.

    An agent has only the tools that its file lists, and that list takes no pattern for MCP servers.
    """
    overrides = {}
    for stage in AGENT_STAGES:
        if granted := granted_tools(stages.get(stage, StagePolicy())):
            front, text = read_prompt(plugin_root() / "agents" / f"{stage}.md")
            overrides[f"helm:{stage}"] = {
                "description": front["description"],
                "prompt": text,
                "tools": [*front["tools"].split(", "), *granted],
                "skills": front["skills"],
            }
    return overrides
