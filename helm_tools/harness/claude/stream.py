"""What Claude Code's stream of events has shown so far."""

from helm_tools.harness.claude.environment import default_command_seconds
from helm_tools.harness.claude.faults import Faults
from helm_tools.harness.claude.fields import blocks, items, mapping, number, text
from helm_tools.harness.claude.final_messages import FinalMessages
from helm_tools.harness.claude.meter import Meter
from helm_tools.harness.claude.watchdog import Watchdog
from helm_tools.harness.model import Json, Listener, SessionSpec
from helm_tools.shared.secrets import redact

_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "subagent_type", "skill")
_LINE = 120


class Stream:
    def __init__(self, spec: SessionSpec, listener: Listener) -> None:
        self.meter = Meter(spec.policy, spec.agent, listener.spent)
        self.faults = Faults(spec.route)
        self.watchdog = Watchdog(spec.stall_seconds)
        self.messages = FinalMessages()
        self.started = False  # past the point where SessionStart fires
        self.result: Json | None = None
        self.denied: dict[str, None] = {}
        self.returned: set[str] = set()  # Agent calls whose subagent has ended
        self.blocked: dict[str, str] = {}  # by call id, what a hook said as it blocked the call
        self._spec = spec
        self._listener = listener
        self._open_reply = ""
        self._subagents: dict[str, str] = {}  # by the id of the Agent call

    def take(self, event: Json) -> None:
        match text(event, "type"):
            case "assistant":
                self._assistant(event)
            case "user":
                self._tool_results(event)
            case "stream_event":
                self._partial(mapping(event, "event"))
            case "system":
                self._system(event)
            case "tool_progress" if retry := mapping(event, "subagent_retry"):
                self._retry(retry)
            case "rate_limit_event":
                self.faults.note_limits(mapping(event, "rate_limit_info"))
            case "result":
                self._result(event)

    def _assistant(self, event: Json) -> None:
        self.started = True
        self.watchdog.progress()
        self.faults.note_message(event)
        self.meter.count(mapping(event, "message"), text(event, "subagent_type").removeprefix("helm:"))
        for block in blocks(event, "text"):
            self.messages.said(self._agent(event), text(block, "text"))
        for call in blocks(event, "tool_use"):
            self.messages.used_tool(self._agent(event))
            if text(call, "name") != "Agent":  # a subagent shows its own progress
                self.watchdog.call_started(text(call, "id"), self._timeout(call))
            self._listener.activity(self._describe(call))

    def _agent(self, event: Json) -> str:
        """Older versions of Claude Code name only the call that started the subagent."""
        return text(event, "agent_id") or self._subagents.get(text(event, "parent_tool_use_id"), "")

    def _timeout(self, call: Json) -> float:
        longest = self._spec.tool_timeout_seconds
        if text(call, "name") != "Bash":
            return longest
        return min(
            longest, (number(call, "input", "timeout") or 0) / 1000 or default_command_seconds(longest)
        )

    def _describe(self, call: Json) -> str:
        subject = next(filter(None, (text(call, "input", key) for key in _SUBJECTS)), "")
        subject = redact(subject[:4000]).replace(f"{self._spec.cwd}/", "")
        line = " ".join(f"{text(call, 'name')} {subject}".split())
        return line if len(line) <= _LINE else line[: _LINE - 1] + "…"

    def _tool_results(self, event: Json) -> None:
        self.watchdog.progress()
        for result in blocks(event, "tool_result"):
            self.watchdog.call_ended(text(result, "tool_use_id"))
            self.messages.used_tool(self._agent(event))
            if result.get("is_error") and (said := text(result, "content")).startswith("PreToolUse:"):
                self.blocked[text(result, "tool_use_id")] = " ".join(redact(said[:4000]).split())[:300]

    def _partial(self, part: Json) -> None:
        """Only the main agent's replies come in parts."""
        kind = text(part, "type")
        if kind != "ping":
            self.watchdog.progress()
        if kind == "message_start":
            self._open_reply = text(part, "message", "id")
            self.meter.count(mapping(part, "message"))
        elif kind == "message_delta":
            self.meter.settle(self._open_reply, mapping(part, "usage"))

    def _system(self, event: Json) -> None:
        match text(event, "subtype"):
            case "init":
                self.started = True
                self.watchdog.progress()
            case "api_retry":
                self._retry(event)
            case "task_started" if call := text(event, "tool_use_id"):
                self._subagents[call] = text(event, "task_id")
            case "task_notification":
                self.returned.add(text(event, "tool_use_id"))

    def _retry(self, retry: Json) -> None:
        self.faults.note_retry(retry)
        if self.faults.retrying:
            self._listener.activity(f"retrying: {self.faults.retrying.message}")

    def _result(self, event: Json) -> None:
        self.result = event
        self.watchdog.progress()
        self.denied |= dict.fromkeys(text(each, "tool_name") for each in items(event, "permission_denials"))
        self.meter.reconcile(event)
