"""Judges one tool call of a run's agent. docs/guards.md lists the rules."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from helm_tools.hooks.places import real, write_refusal
from helm_tools.hooks.scope import Scope
from helm_tools.hooks.shell_rules import OUTLIVES, shell_refusal
from helm_tools.hooks.suite import is_whole_suite
from helm_tools.shared.stage import WRITING_STAGES, Stage

__all__ = ["Scope", "is_whole_suite", "judge", "tools_of"]

_READING = ("Read", "Grep", "Glob")
_PATH_FIELDS = {"Edit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}


def judge(tool_name: str, tool_input: Mapping[str, object], cwd: str | Path, scope: Scope) -> str | None:
    """The refusal, with what to do instead, or None if the call may go on. It changes nothing."""
    if not _may_use(tool_name, scope):
        return _tool_refusal(tool_name, scope)
    folder = scope.worktree / _text(str(cwd))
    if tool_name == "Bash":
        if tool_input.get("run_in_background"):
            return OUTLIVES
        return shell_refusal(_text(tool_input.get("command")), folder, scope)
    if field := _PATH_FIELDS.get(tool_name):
        path = folder / os.path.expanduser(_text(tool_input.get(field)).strip())
        # After a link, `..` leads one way for the system and another for a tool that tidies the path first.
        return write_refusal(real(path), scope) or write_refusal(real(os.path.normpath(path)), scope)
    return None


def tools_of(scope: Scope) -> list[str]:
    """Beside those of its MCP servers."""
    if scope.stage is None:
        return ["Agent"]
    return [
        *_READING,
        *([*_PATH_FIELDS, "Bash"] if scope.stage in WRITING_STAGES else []),
        *(["StructuredOutput"] if scope.stage is Stage.REVIEW else []),
        *(["WebFetch", "WebSearch"] if scope.policy.web else []),
        *(["Skill"] if scope.policy.skills else []),
    ]


def _text(value: object) -> str:
    """Without what no path can hold."""
    return value.replace("\0", "").encode(errors="replace").decode() if isinstance(value, str) else ""


def _may_use(tool_name: str, scope: Scope) -> bool:
    servers = () if scope.stage is None else scope.policy.mcp_servers
    prefixes = tuple(f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', server)}__" for server in servers)
    return tool_name in tools_of(scope) or tool_name.startswith(prefixes)


def _tool_refusal(tool_name: str, scope: Scope) -> str:
    if scope.stage is None:
        return (
            f"The lead only delegates, and may not use {tool_name}. Call Agent for the stage that Helm named."
        )
    return (
        f"The {scope.stage} stage may not use {tool_name}. Work with {', '.join(tools_of(scope))}, "
        "and say in your final message what you could not do."
    )
