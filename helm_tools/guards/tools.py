"""Which tools each agent of a run may use, with those that the policy adds."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from helm_tools.guards.bounds import Bounds
from helm_tools.policy.model import StagePolicy
from helm_tools.shared.paths import plugin_root
from helm_tools.shared.stage import AGENT_STAGES, WRITING_STAGES, Stage

# The tools that change a file, and the field that names it.
PATH_FIELDS = {"Edit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}


def granted_tools(policy: StagePolicy) -> list[str]:
    """`mcp__NAME` stands for all the tools of that server."""
    return [
        *(["WebFetch", "WebSearch"] if policy.web else []),
        *(["Skill"] if policy.skills else []),
        *(f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', server)}" for server in policy.mcp_servers),
    ]


def tools_of(bounds: Bounds) -> list[str]:
    if bounds.stage is None:
        return ["Agent"]
    return [
        *("Read", "Grep", "Glob"),
        *([*PATH_FIELDS, "Bash"] if bounds.stage in WRITING_STAGES else []),
        *(["StructuredOutput"] if bounds.stage is Stage.REVIEW else []),
        *granted_tools(bounds.policy),
    ]


def tool_refusal(name: str, bounds: Bounds) -> str | None:
    tools = tools_of(bounds)
    if name in tools or any(tool.startswith("mcp__") and name.startswith(f"{tool}__") for tool in tools):
        return None
    if bounds.stage is None:
        return f"The lead only delegates, and may not use {name}. Call Agent for the stage that Helm named."
    return (
        f"The {bounds.stage} stage may not use {name}. Work with {', '.join(tools)}, "
        "and say in your final message what you could not do."
    )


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
