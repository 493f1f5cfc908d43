"""Judges one tool call of a run's agent. docs/guards.md lists the rules."""

import os
from collections.abc import Mapping
from pathlib import Path

from helm_tools.guards.bounds import Bounds
from helm_tools.guards.places import real, write_refusal
from helm_tools.guards.shell_rules import OUTLIVES, shell_refusal
from helm_tools.guards.suite import is_whole_suite
from helm_tools.guards.tools import PATH_FIELDS, tool_refusal
from helm_tools.shared.text import readable

__all__ = ["Bounds", "is_whole_suite", "judge"]


def judge(tool_name: str, tool_input: Mapping[str, object], cwd: str | Path, bounds: Bounds) -> str | None:
    """The refusal, with what to do instead, or None if the call may go on. It changes nothing."""
    if refusal := tool_refusal(tool_name, bounds):
        return refusal
    folder = bounds.worktree / _text(str(cwd))
    if tool_name == "Bash":
        if tool_input.get("run_in_background"):
            return OUTLIVES
        return shell_refusal(_text(tool_input.get("command")), folder, bounds)
    if field := PATH_FIELDS.get(tool_name):
        path = folder / os.path.expanduser(_text(tool_input.get(field)).strip())
        # After a link, `..` leads one way for the system and another for a tool that tidies the path first.
        return write_refusal(real(path), bounds) or write_refusal(real(os.path.normpath(path)), bounds)
    return None


def _text(value: object) -> str:
    """Without what no path can hold."""
    return readable(value.replace("\0", "")) if isinstance(value, str) else ""
