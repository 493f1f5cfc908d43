"""The JSON of Claude Code's hooks: their events, and the answers that they print."""

import os

from helm_tools.harness.model import ToolCall
from helm_tools.shared.data import Json, items, mapping, parse, text

PURPOSES = {
    "SessionStart": "the brief after a compaction",
    "PreToolUse": "the order of the stages, and the guards",
    "PostToolUse": "chat, claims, and the checks after a stage",
    "PostToolUseFailure": "chat after a failed call, and a stage that breaks off",
    "SubagentStop": "reports, and chat before a stop",
    "Stop": "no early stop",
    "PreCompact": "asking for a handoff",
    "PostCompact": "saving a handoff",
}
# A user may have turned compaction off, and runs work without it.
OPTIONAL = ("PreCompact", "PostCompact")
_MOMENTS = {"PreToolUse": "call", "UserPromptSubmit": "prompt", "PostToolBatch": "reply", "Stop": "reply"}
_TRANSCRIPT_TAIL = 256 * 1024


class HookEvent:
    def __init__(self, raw: Json) -> None:
        self.raw = raw
        self.name = text(raw, "hook_event_name")
        self.session_id = text(raw, "session_id")
        self.agent_id = text(raw, "agent_id")  # empty for the main agent
        self.transcript = text(raw, "transcript_path")
        self.last_block = text(raw, "last_assistant_message")
        compacted = self.name == "SessionStart" and raw.get("source") == "compact"
        self.moment = "compacted" if compacted else _MOMENTS.get(self.name)
        given = mapping(raw, "tool_input")
        path = text(given, "file_path") or text(given, "notebook_path")
        call, tool, cwd = (text(raw, field) for field in ("tool_use_id", "tool_name", "cwd"))
        self.call = ToolCall(call, tool, given, cwd, text(given, "command"), path)

    def tell(self, words: str) -> Json:
        """The answer that brings these words to the agent. At a stop, they send it back to work."""
        if not words:
            return {}
        if self.name in ("Stop", "SubagentStop"):
            return {"decision": "block", "reason": words}
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": words}}

    def returned(self) -> list[str]:
        """What a subagent's call returned, for when the stream has not shown it."""
        said = "\n\n".join(text(block, "text") for block in items(self.raw, "tool_response", "content"))
        return [said] if said.strip() else []

    def without_report(self, answer: Json) -> Json:
        """`answer`, and the lead is not shown what the stage said: it would only pay for it, or obey it."""
        shown = mapping(self.raw, "tool_response") | {"content": [{"type": "text", "text": "Helm has it."}]}
        own = {"hookEventName": self.name, "updatedToolOutput": shown}
        return answer | {"hookSpecificOutput": mapping(answer, "hookSpecificOutput") | own}

    def doing(self) -> str:
        """The last call of a reply."""
        for call in items(self.raw, "tool_calls")[-1:]:
            details = (text(call, "tool_input", key) for key in ("description", "file_path", "command"))
            return f"{text(call, 'tool_name')} {next(filter(None, details), '')}"
        return "idle"

    def model(self) -> str:
        """The model that served the last reply. Events do not name it."""
        try:
            with open(self.transcript, "rb") as transcript:
                transcript.seek(max(0, os.fstat(transcript.fileno()).st_size - _TRANSCRIPT_TAIL))
                lines = transcript.readlines()
        except OSError:
            return ""
        models = (text(parse(line), "message", "model") for line in reversed(lines))
        return next((model for model in models if model not in ("", "<synthetic>")), "")


def decide(decision: str, reason: str = "", changed_input: Json | None = None) -> Json:
    answer = {
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
        "updatedInput": changed_input,
    }
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **{k: v for k, v in answer.items() if v}}}
