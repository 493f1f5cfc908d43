"""Claude Code's format: `projects/FOLDER/SESSION.jsonl`, and `SESSION/subagents/agent-ID.jsonl` beside it."""

import os

from helm_tools.history.transcripts.model import Record, Role, call_text, content_text, joined, moment, string
from helm_tools.shared.data import Json, mapping

FOLDERS = ("projects",)
_SUMMARIES = {"ai-title": "aiTitle", "summary": "summary"}
_BLOCK_ROLES = {"tool_use": Role.CALL, "tool_result": Role.RESULT, "thinking": Role.THINKING}
_BOOKKEEPING = frozenset(
    {
        *("agent-color", "agent-name", "agent-setting", "last-prompt", "tag"),
        *("api-request", "api-request-blob", "api-request-route", "api-request-shape"),
        *("atis-latch", "attribution-snapshot", "bridge-session", "cost-state", "file-history-snapshot"),
        *("mode", "permission-mode", "pr-link", "progress", "queue-operation", "system", "tools-used"),
        "worktree-state",
    }
)


def names(relative: str) -> tuple[str, str]:
    """The session and the subagent of a file, by its path under `projects/`."""
    parts = relative.removesuffix(".jsonl").split(os.sep)
    return (parts[1], parts[-1].removeprefix("agent-")) if len(parts) > 2 else (parts[-1], "")


def parse(line: Json) -> Record | None:
    """None for a type that is not known."""
    kind = string(line.get("type"))
    if kind == "custom-title":
        return Record(title=string(line.get("customTitle")))
    if kind == "relocated":
        return Record(cwd=string(line.get("relocatedCwd")), moved=True)
    if kind in _SUMMARIES:
        return Record(summary=string(line.get(_SUMMARIES[kind])))
    if kind in ("user", "assistant"):
        role, text = _message(Role(kind), mapping(line.get("message")).get("content"))
    elif kind == "attachment":
        role, text = Role.USER, _typed_meanwhile(mapping(line.get("attachment")))
    else:
        return Record() if kind in _BOOKKEEPING else None
    if line.get("isMeta") or line.get("isCompactSummary"):
        role = Role.CONTEXT
    branch = string(line.get("gitBranch"))
    at, cwd = moment(line.get("timestamp")), string(line.get("cwd"))
    return Record(role, text, at, cwd, branch="" if branch == "HEAD" else branch)


def _typed_meanwhile(attachment: Json) -> str:
    """What a person sends while the model works is stored only as an attachment."""
    return content_text(attachment.get("prompt")) if attachment.get("type") == "queued_command" else ""


def _message(speaker: Role, content: object) -> tuple[Role, str]:
    if not isinstance(content, list):
        return speaker, string(content)
    blocks = [mapping(block) for block in content]
    roles = {_BLOCK_ROLES.get(string(block.get("type")), speaker) for block in blocks}
    return roles.pop() if len(roles) == 1 else speaker, joined(map(_block_text, blocks))


def _block_text(block: Json) -> str:
    match block.get("type"):
        case "tool_use":
            return call_text(block.get("name"), block.get("input"))
        case "tool_result":
            return content_text(block.get("content"))
        case "thinking":
            return string(block.get("thinking"))
    return string(block.get("text"))
