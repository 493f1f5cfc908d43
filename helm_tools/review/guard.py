"""The reviewer's hook: it may read its checkout and its brief's files, and give its answer."""

import os
from collections.abc import Sequence
from pathlib import Path

from helm_tools.claude.model import Json

_PATH_FIELD = {"Read": "file_path", "Grep": "path", "Glob": "path"}


def answer_hook(event: Json, checkout: Path, supplied: Path) -> Json:
    if event.get("hook_event_name") != "PreToolUse":
        return {}
    reason = _refusal(str(event.get("tool_name")), event.get("tool_input") or {}, (checkout, supplied))
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny" if reason else "allow",
        "permissionDecisionReason": reason or "a review may do this",
    }
    return {"hookSpecificOutput": decision}


def _refusal(tool: str, given: Json, roots: Sequence[Path]) -> str | None:
    if tool == "StructuredOutput":
        return None
    if tool not in _PATH_FIELD:
        return f"A review only reads, so {tool} is refused. Use Read, Grep and Glob, then StructuredOutput."
    path = roots[0] / _expanded(given.get(_PATH_FIELD[tool]))
    # An absolute pattern, or one that climbs, takes the place of the path.
    pattern = _expanded(given.get("pattern")) if tool == "Glob" else ""
    if _inside(path, roots) and _inside(path / pattern, roots):
        return None
    return f"A review reads only in {roots[0]} and {roots[1]}, and follows no link out of them."


def _expanded(value: object) -> str:
    return os.path.expanduser(str(value or "").strip().replace("\0", ""))


def _inside(path: Path, roots: Sequence[Path]) -> bool:
    # Claude Code drops `..` before it follows links, and the system after.
    readings = (os.path.realpath(path), os.path.realpath(os.path.normpath(path)))
    return all(any(Path(real).is_relative_to(root) for root in roots) for real in readings)
