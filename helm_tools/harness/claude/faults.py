"""Reads faults of the model's endpoint from the stream's fields. What a model says is never one."""

import time

from helm_tools.harness.claude.fields import blocks, mapping, number, text
from helm_tools.harness.model import Fault, FaultKind, Json, ResolvedRoute, Window
from helm_tools.shared.secrets import redact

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
_LONGEST_WINDOW_SECONDS = 366 * 24 * 3600


class Faults:
    def __init__(self, route: ResolvedRoute) -> None:
        self.fault: Fault | None = None
        self.retrying: Fault | None = None  # what Claude Code is retrying now
        self.windows: dict[str, Window] = {}
        self._route = route
        self._rejection: Json | None = None

    def note_message(self, event: Json) -> None:
        self.retrying = None
        if (error := text(event, "error")) not in _HARMLESS:
            said = " ".join(text(block, "text") for block in blocks(event, "text"))
            self.fault = self.fault or self._fault(error, said or error)

    def note_retry(self, retry: Json) -> None:
        status = number(retry, "error_status")
        said = f"the model's endpoint answered HTTP {status}" if status else "the model's endpoint is silent"
        self.retrying = self._fault("authentication_failed" if status == 401 else "overloaded", said)
        if status == 401 and (number(retry, "attempt") or 0) >= _LOGIN_RETRIES:
            self.fault = self.fault or self.retrying

    def note_limits(self, info: Json) -> None:
        self._rejection = info if text(info, "status") == "rejected" else None
        reported = mapping(info, "unifiedWindows")
        if not reported and number(info, "utilization") is not None:
            reported = {text(info, "rateLimitType") or "usage": info}
        for name, window in reported.items():
            if (used := number(window, "utilization")) is not None:
                self.windows[name] = Window(name, round(used * 100, 1), _reset(window))

    def _fault(self, error: str, said: str) -> Fault:
        message = redact(" ".join(said.split()))[:500]
        if error == "rate_limit" and self._rejection:
            next_step = "the run goes on by itself when the limit resets"
            return Fault(FaultKind.USAGE_LIMIT, message, next_step, _reset(self._rejection))
        kind = _KINDS.get(error, FaultKind.OTHER)
        return Fault(kind, message, _next_step(kind, self._route))


def _reset(window: object) -> float | None:
    """A gateway may count in milliseconds. Believed, that would close the route to every run for good."""
    moment = number(window, "resetsAt")
    return moment if moment and moment < time.time() + _LONGEST_WINDOW_SECONDS else None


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
