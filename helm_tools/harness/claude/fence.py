"""Read, Grep and Glob run outside Claude Code's sandbox, so a hook keeps them from what it hides."""

import os
import re
from functools import cached_property
from pathlib import Path

from helm_tools.harness.claude.fields import text
from helm_tools.harness.claude.sandbox import hidden_paths
from helm_tools.harness.model import Json, SessionSpec

_PATH_FIELD = {"Read": "file_path", "Grep": "path", "Glob": "path"}


def paths_read(event: Json, cwd: Path) -> set[Path]:
    """Where a call of Read, Grep or Glob would look, with links followed. Empty for any other tool."""
    tool = text(event, "tool_name")
    if tool not in _PATH_FIELD:
        return set()
    path = cwd / text(event, "cwd") / _expanded(text(event, "tool_input", _PATH_FIELD[tool]))
    if tool == "Glob":  # a pattern that is absolute, or climbs, takes the place of the path
        path /= re.split(r"[*?{\[]", _expanded(text(event, "tool_input", "pattern")))[0]
    # Claude Code drops `..` before it follows links, and the system after.
    return {Path(os.path.realpath(each)) for each in (path, os.path.normpath(path))}


def saved_output(event: Json) -> list[Path]:
    """The folder where Claude Code leaves this session's long tool results, for the model to read."""
    transcript = text(event, "transcript_path")
    return [Path(transcript).resolve().with_suffix("") / "tool-results"] if transcript else []


def decide(decision: str, reason: str) -> Json:
    answer = {"permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **answer}}


class Fence:
    def __init__(self, spec: SessionSpec, private: Path) -> None:
        self._spec, self._private = spec, private

    @cached_property
    def _hidden(self) -> list[Path]:
        # /proc has Claude Code's own variables, and so its key.
        return [Path("/proc"), *(path.resolve() for path in hidden_paths(self._spec, self._private))]

    def denial(self, event: Json) -> Json | None:
        """The hook's answer, if this call would read what the policy's sandbox hides."""
        if not self._spec.policy.sandbox or text(event, "hook_event_name") != "PreToolUse":
            return None
        for path in paths_read(event, self._spec.cwd):
            if not self._is_open(path, event):
                return decide("deny", f"The sandbox hides {path}, or something in it. Keep to the worktree.")
        return None

    def _is_open(self, path: Path, event: Json) -> bool:
        given = [self._spec.cwd, *self._spec.readable_dirs, *self._spec.writable_dirs, *saved_output(event)]
        if any(path.is_relative_to(folder.resolve()) for folder in given):
            return True
        return not any(path.is_relative_to(each) or each.is_relative_to(path) for each in self._hidden)


def _expanded(path: str) -> str:
    return os.path.expanduser(path.replace("\0", "").strip())
