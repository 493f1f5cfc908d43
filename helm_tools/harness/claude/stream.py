"""What Claude Code's stream of events has shown so far."""

import math
import re
from collections import defaultdict

from helm_tools.harness.catalog import line_of
from helm_tools.harness.claude.environment import DEFAULT_COMMAND_SECONDS
from helm_tools.harness.claude.meter import Meter
from helm_tools.harness.model import Fault, FaultKind, Listener, ResolvedRoute, SessionSpec, Window
from helm_tools.harness.monitor import Watchdog, believable_reset
from helm_tools.shared.data import Json, items, mapping, number, text
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import one_line

_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "subagent_type", "skill")
_LINE = 120
_KINDS = {
    "authentication_failed": FaultKind.AUTH,
    "oauth_org_not_allowed": FaultKind.AUTH,
    "cloud_credential_error": FaultKind.AUTH,
    "billing_error": FaultKind.BILLING,
    "account_on_hold": FaultKind.BILLING,
    "model_not_found": FaultKind.MODEL_NOT_FOUND,
    "overloaded": FaultKind.OVERLOADED,
    "rate_limit": FaultKind.OVERLOADED,
    "server_error": FaultKind.OVERLOADED,
}
# Claude Code asks the model to go on by itself.
_HARMLESS = ("", "max_output_tokens")
# The first retry may renew a login. More of them only put off the message for minutes.
_LOGIN_RETRIES = 2
# In the debug log. Nothing else shows a subagent's reply before a whole block of it has arrived.
_REQUESTED = re.compile(r"\[API REQUEST\] \S+ source=(\S+)")
_BEGAN = "Stream started - received first chunk"
_CUT = re.compile(r"Stream \w+: \w+$|Stream .* retrying|Error streaming")
_SUBAGENT = "agent:custom:helm:"
# Claude Code gives up on a stream that falls silent. This bounds one that only ever trickles.
LONGEST_REPLY_SECONDS = 3600


class Stream:
    def __init__(self, spec: SessionSpec, listener: Listener) -> None:
        self.meter = Meter(spec.policy, spec.agent, listener.spent)
        self.watchdog = Watchdog(spec.stall_seconds)
        self.started = False  # past the point where SessionStart fires
        self.result: Json | None = None
        self.denied: set[str] = set()
        self.returned: set[str] = set()  # Agent calls whose subagent has ended
        self.blocked: dict[str, str] = {}  # by call id, what a hook said as it blocked the call
        self.fault: Fault | None = None  # read from fields only: what a model says is never one
        self.retrying: Fault | None = None  # what Claude Code is retrying now
        self.windows: dict[str, Window] = {}
        self._rejection: Json | None = None
        self._spec = spec
        self._listener = listener
        self._open_reply = ""
        self._source = ""  # of the latest request
        self._streaming = False  # a reply that does not come in parts is on its way
        self._unseen = ""  # the stage whose reply that is, until the meter has seen it
        # By the id of the call that started a subagent: its words since it last used a tool, and its turns.
        self._speaking: defaultdict[str, list[str]] = defaultdict(list)
        self._ended: defaultdict[str, list[str]] = defaultdict(list)

    def take(self, event: Json) -> None:
        kind = text(event, "type")
        match text(event, "subtype") if kind == "system" else kind:
            case "assistant":
                self._assistant(event)
            case "user":
                self._tool_results(event)
            case "stream_event":
                self._partial(mapping(event, "event"))
            case "init":
                self.started = True
                self.watchdog.progress()
            case "api_retry":
                self._note_retry(event)
            case "task_notification":
                self.returned.add(text(event, "tool_use_id"))
            case "tool_progress" if retry := mapping(event, "subagent_retry"):
                self._note_retry(retry)
            case "rate_limit_event":
                self._note_limits(mapping(event, "rate_limit_info"))
            case "result":
                self.result = event
                self.watchdog.progress()
                self.denied |= {text(each, "tool_name") for each in items(event, "permission_denials")}
                self.meter.reconcile(event)

    def take_debug(self, line: str) -> None:
        entry = line.partition("] ")[2].strip()
        if request := _REQUESTED.match(entry):
            self.reply_ended()
            self._source = request[1]
        elif entry == _BEGAN and self._source != "sdk":
            self._streaming = True
            self._unseen = self._source.partition(_SUBAGENT)[2]
            self.watchdog.call_started("reply", LONGEST_REPLY_SECONDS)
        elif _CUT.match(entry):
            self.reply_ended(cut=True)

    def reply_ended(self, *, cut: bool = False) -> None:
        if cut and self._unseen:
            self.meter.count_lost(self._unseen)
        if self._streaming:
            self.watchdog.call_ended("reply")
            self.watchdog.progress()
        self._streaming, self._unseen = False, ""

    def has_said(self, call: str, last_block: str) -> bool:
        return "".join(self._speaking[call]).endswith(last_block.strip())

    def end_turn(self, call: str, last_block: str = "") -> list[str]:
        """Each whole message with which the call's subagent ended a turn. Hooks get only a last block."""
        if not self.has_said(call, last_block):
            self._speaking[call].append(last_block.strip())
        if said := self._speaking.pop(call):
            self._ended[call].append("\n\n".join(said))
        return list(self._ended[call])

    def _assistant(self, event: Json) -> None:
        self.started, self.retrying, self._unseen = True, None, ""
        self.watchdog.progress()
        said = [words for block in _blocks(event, "text") if (words := text(block, "text").strip())]
        if (error := text(event, "error")) not in _HARMLESS:
            self.fault = self.fault or self._fault(error, " ".join(said) or error)
        self.meter.count(mapping(event, "message"), text(event, "subagent_type").removeprefix("helm:"))
        speaking = self._speaking[text(event, "parent_tool_use_id")]
        speaking += said
        for call in _blocks(event, "tool_use"):
            speaking.clear()
            if text(call, "name") != "Agent":  # a subagent shows its own progress
                self.watchdog.call_started(text(call, "id"), self._timeout(call))
            subject = next(filter(None, (text(call, "input", key) for key in _SUBJECTS)), "")
            subject = redact(subject[:4000]).replace(f"{self._spec.cwd}/", "")
            self._listener.activity(one_line(f"{text(call, 'name')} {subject}", _LINE))

    def _timeout(self, call: Json) -> float:
        asked = (number(call, "input", "timeout") or 0) / 1000 or DEFAULT_COMMAND_SECONDS
        return min(self._spec.tool_timeout_seconds, asked if text(call, "name") == "Bash" else math.inf)

    def _tool_results(self, event: Json) -> None:
        self.watchdog.progress()
        for result in _blocks(event, "tool_result"):
            self.watchdog.call_ended(text(result, "tool_use_id"))
            self._speaking[text(event, "parent_tool_use_id")].clear()
            if result.get("is_error") and (said := text(result, "content")).startswith("PreToolUse:"):
                self.blocked[text(result, "tool_use_id")] = one_line(redact(said[:4000]), 300)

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

    def _note_retry(self, retry: Json) -> None:
        status = number(retry, "error_status")
        said = f"the model's endpoint answered HTTP {status}" if status else "the model's endpoint is silent"
        self.retrying = self._fault("authentication_failed" if status == 401 else "overloaded", said)
        if status == 401 and (number(retry, "attempt") or 0) >= _LOGIN_RETRIES:
            self.fault = self.fault or self.retrying
        self._listener.activity(f"retrying: {said}")

    def _note_limits(self, info: Json) -> None:
        self._rejection = info if text(info, "status") == "rejected" else None
        reported = mapping(info, "unifiedWindows")
        if not reported and number(info, "utilization") is not None:
            reported = {text(info, "rateLimitType") or "usage": info}
        for name, window in reported.items():
            if (used := number(window, "utilization")) is not None:
                reset = believable_reset(number(window, "resetsAt"))
                self.windows[name] = Window(name, round(used * 100, 1), reset)

    def _fault(self, error: str, said: str) -> Fault:
        message = redact(" ".join(said.split()))[:500]
        if error == "rate_limit" and self._rejection:
            next_step = "the run goes on by itself when the limit resets"
            line = line_of(text(self._rejection, "rateLimitType"))
            reset = believable_reset(number(self._rejection, "resetsAt"))
            return Fault(FaultKind.USAGE_LIMIT, message, next_step, reset, line)
        kind = _KINDS.get(error, FaultKind.OTHER)
        return Fault(kind, message, _next_step(kind, self._spec.route))


def _blocks(event: Json, kind: str) -> list[Json]:
    """The content blocks of one type in a stream event's message."""
    return [mapping(block) for block in items(event, "message", "content") if text(block, "type") == kind]


def _next_step(kind: FaultKind, route: ResolvedRoute) -> str:
    match kind:
        case FaultKind.OVERLOADED:
            return "Helm tries again by itself"
        case FaultKind.AUTH if route.key_env:
            return f"put a working key in {route.key_env}, then resume"
        case FaultKind.AUTH if route.config_dir:
            return f"log in with `CLAUDE_CONFIG_DIR={route.config_dir} claude auth login`, then resume"
        case FaultKind.AUTH if route.base_url:
            return f"give routes.{route.name} a key_env in the policy, then resume"
        case FaultKind.AUTH:
            return "log in with `claude auth login`, or fix the key in your environment, then resume"
        case FaultKind.BILLING:
            return "add credit to the account that pays, then resume"
        case FaultKind.MODEL_NOT_FOUND:
            return f"set routes.{route.name}.model in the policy to a model that it serves, then resume"
    return "read the session's log, then resume"
