"""Codex's format: `sessions/YYYY/MM/DD/rollout-TIME-SESSION.jsonl`, which it may later compress to `.zst`."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace

from helm_tools.history.transcripts.model import Record, Role, call_text, content_text, moment, string
from helm_tools.shared.data import Json, mapping

FOLDERS = ("sessions", "archived_sessions")
# A reverted session goes on in a new file, whose name adds `_` and an id of its own.
_FILE_NAME = re.compile(r"(?:.*/)?(?:rollout-[\dT-]{19}-)?([^_.]*)", re.DOTALL)
# Codex sends these in the user's name.
_INJECTED = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>")
_BOOKKEEPING = frozenset(
    {
        *("inter_agent_communication", "inter_agent_communication_metadata", "realtime_item"),
        *("retained_context", "security_risk_score", "token_usage_record", "turn_context", "world_state"),
    }
)
_ITEMS_WITHOUT_TEXT = frozenset(
    {"compaction", "ghost_snapshot", "image_generation_call", "tool_search_call", "tool_search_output"}
)


def names(relative: str) -> tuple[str, str]:
    """The session of a file. Only its first record tells whether it is a subagent's."""
    found = _FILE_NAME.match(relative)
    return found[1] if found else relative, ""


def titles(home: str) -> dict[str, str]:
    """The names that a person gave to sessions. They are in a file of their own, where the last one holds."""
    named = {}
    with (
        suppress(OSError),
        open(os.path.join(home, "session_index.jsonl"), encoding="utf-8", errors="replace") as file,
    ):
        for line in file:
            entry = mapping(_decoded(line))
            named[string(entry.get("id"))] = string(entry.get("thread_name"))
    return named


def parse(line: Json) -> Record | None:
    """None for a type that is not known."""
    record = _record(string(line.get("type")), mapping(line.get("payload")))
    return record and replace(record, at=moment(line.get("timestamp")))


def _record(kind: str, payload: Json) -> Record | None:
    match kind:
        case "session_meta":
            return _meta(payload)
        case "response_item":
            return _item(string(payload.get("type")), payload)
        case "compacted":
            return Record(Role.CONTEXT, string(payload.get("message")))
        case "event_msg":  # the messages among these repeat a response item
            return Record(title=string(payload.get("thread_name")))
    return Record() if kind in _BOOKKEEPING else None


def _meta(payload: Json) -> Record:
    git = mapping(payload.get("git"))
    spawn = mapping(payload, "source", "subagent", "thread_spawn")
    return Record(
        cwd=string(payload.get("cwd")),
        branch=string(git.get("branch")),
        origin=string(git.get("repository_url")),
        parent=string(payload.get("parent_thread_id") or spawn.get("parent_thread_id")),
    )


def _item(kind: str, item: Json) -> Record | None:
    match kind:
        case "message":
            text = content_text(item.get("content"))
            return Record(_speaker(item.get("role"), text), text)
        case "reasoning":
            return Record(Role.THINKING, content_text(item.get("summary")))
        case "function_call":
            return Record(Role.CALL, call_text(item.get("name"), _decoded(string(item.get("arguments")))))
        case "custom_tool_call":
            return Record(Role.CALL, call_text(item.get("name"), item.get("input")))
        case "local_shell_call" | "web_search_call":
            return Record(Role.CALL, call_text(kind.removesuffix("_call"), item.get("action")))
        case "function_call_output" | "custom_tool_call_output":
            return Record(Role.RESULT, content_text(item.get("output")))
    return Record() if kind in _ITEMS_WITHOUT_TEXT else None


def _speaker(role: object, text: str) -> Role:
    if role == "assistant":
        return Role.ASSISTANT
    return Role.USER if role == "user" and not text.lstrip().startswith(_INJECTED) else Role.CONTEXT


def _decoded(text: str) -> object:
    """The text itself, if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
