"""What Codex's notifications have shown so far: the cost, the model, the limits, a fault and the answer."""

from collections import Counter
from dataclasses import replace

from helm_tools.harness.catalog import priced
from helm_tools.harness.claude.meter import CHARACTERS_PER_TOKEN
from helm_tools.harness.model import Fault, FaultKind, Listener, SessionSpec, Usage, Window
from helm_tools.harness.monitor import Watchdog, believable_reset
from helm_tools.shared.data import Json, mapping, number, text
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import one_line

_TOKENS = ("inputTokens", "outputTokens", "cachedInputTokens", "cacheWriteInputTokens")
_WINDOWS = {300: "five_hour", 10_080: "seven_day"}  # by their minutes
_KINDS = {
    "unauthorized": FaultKind.AUTH,
    "modelNotFound": FaultKind.MODEL_NOT_FOUND,
    **dict.fromkeys(
        ("apiKeySpendLimitExceeded", "projectSpendLimitExceeded", "organizationSpendLimitExceeded"),
        FaultKind.BILLING,
    ),
    **dict.fromkeys(
        ("rateLimitExceeded", "serverOverloaded", "internalServerError", "policyCapacityUnavailable"),
        FaultKind.OVERLOADED,
    ),
}
# Codex files these under "other".
_UNNAMED = {"stream disconnected": FaultKind.OVERLOADED, "model is not supported": FaultKind.MODEL_NOT_FOUND}
_STATUSES = {401: FaultKind.AUTH, 402: FaultKind.BILLING, 403: FaultKind.AUTH, 404: FaultKind.MODEL_NOT_FOUND}


class Stream:
    def __init__(self, spec: SessionSpec, listener: Listener, login_step: str) -> None:
        self.watchdog = Watchdog(spec.stall_seconds)
        self.model = ""  # the one that Codex asks for, until it reports a rerouting
        self.served: list[str] = []
        self.usd = 0.0
        self.windows: dict[str, Window] = {}
        self.fault: Fault | None = None
        self.retrying: Fault | None = None  # what Codex is retrying now
        self.answer = ""  # the message that ends this turn
        self._spec, self._listener, self._login_step = spec, listener, login_step
        self._counted: Counter[str] = Counter()
        self._prompt_tokens = len(spec.prompt) // CHARACTERS_PER_TOKEN  # of the latest request
        self._written: int | None = None  # the characters of a reply that has begun and is not counted

    def begin_turn(self, model: str) -> None:
        """Codex reports a rerouting once in each turn."""
        self.model, self.answer = model, ""

    def take(self, method: str, params: Json) -> None:
        kind = text(params, "item", "type")
        match method:
            case "error":
                self._note_error(params)
            case "model/rerouted":
                self.model = text(params, "toModel") or "unnamed"
                self._listener.activity(one_line(f"Codex was rerouted to {self.model}", 120))
            case "account/rateLimits/updated":
                self._note_limits(mapping(params, "rateLimits"))
            # The first comes as a reply ends. The totals come only after its tools, but are Codex's promise.
            case "rawResponse/completed":
                self._count_reply(_tokens(mapping(params, "usage")))
            case "thread/tokenUsage/updated":
                self._count(_tokens(mapping(params, "tokenUsage", "total")) - self._counted)
            case "item/started" if kind in ("reasoning", "agentMessage"):
                self._written = self._written or 0
            case "item/completed" if kind == "agentMessage" and not text(params, "item", "delivery"):
                # The schema binds remarks along the way too, so they look like verdicts.
                is_remark = text(params, "item", "phase") == "commentary"
                self.answer = "" if is_remark else text(params, "item", "text")
                self._note_served()
            case "item/started" if kind == "dynamicToolCall":
                self.answer = ""
            case _ if self._written is not None:
                self._written += len(text(params, "delta"))
        if method.startswith(("item/", "turn/", "rawResponse/")):
            self.retrying = None
            self.watchdog.progress()

    def _count_reply(self, tokens: Counter[str]) -> None:
        if tokens:
            self._prompt_tokens = tokens["inputTokens"]
            self._count(tokens)
        else:  # an endpoint that gives no figures
            self._written = self._written or len(self.answer)
            self.guess_the_rest()

    def _count(self, tokens: Counter[str]) -> None:
        if tokens:
            self._counted += tokens
            given, written, read, cached = (tokens[name] for name in _TOKENS)
            self._spend(Usage(self.model, max(given - read - cached, 0), written, read, cached))

    def guess_the_rest(self) -> None:
        """A reply that began and was cut off may be billed. The last prompt stands in for its own."""
        if self._written is not None:
            written = self._written // CHARACTERS_PER_TOKEN
            self._spend(Usage(self.model, self._prompt_tokens, written, estimated=True))

    def _spend(self, usage: Usage) -> None:
        known = priced(usage, self._spec.policy, self._prompt_tokens)
        self.usd += known.usd
        self._written = None
        self._note_served()
        self._listener.spent(
            replace(known, estimated=known.estimated or usage.estimated, agent=self._spec.agent)
        )

    def _note_served(self) -> None:
        if self.model not in self.served:
            self.served.append(self.model)

    def _note_limits(self, limits: Json) -> None:
        for window in filter(None, (mapping(limits, "primary"), mapping(limits, "secondary"))):
            minutes, reset = int(number(window, "windowDurationMins") or 0), number(window, "resetsAt")
            name = _WINDOWS.get(minutes, f"{minutes}_minute" if minutes else "current")
            self.windows[name] = Window(name, number(window, "usedPercent"), believable_reset(reset))

    def _note_error(self, params: Json) -> None:
        self.guess_the_rest()
        fault = self.fault_in(mapping(params, "error"))
        if params.get("willRetry"):
            self.retrying = fault
            self._listener.activity(one_line(f"retrying: {fault.message}", 120))
        else:
            self.fault = self.fault or fault

    def fault_in(self, error: Json) -> Fault:
        said = one_line(redact(text(error, "additionalDetails") or text(error, "message")), 500)
        kind, route = _kind(error, said), self._spec.route
        next_step = {
            FaultKind.USAGE_LIMIT: "the run goes on by itself when the limit resets",
            FaultKind.OVERLOADED: "Helm tries again by itself",
            FaultKind.AUTH: f"{self._login_step}, then resume",
            FaultKind.BILLING: "add credit to the account that pays for Codex, then resume",
            FaultKind.MODEL_NOT_FOUND: f"set routes.{route.name}.model to one that it serves, then resume",
        }.get(kind, "read the session's log, then resume")
        full = [each.resets_at or 0 for each in self.windows.values() if (each.used_percent or 0) >= 100]
        resets_at = max(full, default=0) if kind is FaultKind.USAGE_LIMIT else None
        return Fault(kind, f"Codex: {said}", next_step, resets_at or None)


def _tokens(usage: Json) -> Counter[str]:
    return +Counter({name: int(number(usage, name) or 0) for name in _TOKENS})


def _kind(error: Json, said: str) -> FaultKind:
    """Codex gives a name, or for a request that failed, a name with its HTTP status."""
    name = text(error, "codexErrorInfo")
    if name == "usageLimitExceeded":  # also for a key with no credit, and a plan without Codex
        return FaultKind.USAGE_LIMIT if "usage limit" in said else FaultKind.BILLING
    for details in mapping(error, "codexErrorInfo").values():
        status = int(number(details, "httpStatusCode") or 503)
        passes = status in (408, 429) or status >= 500
        return FaultKind.OVERLOADED if passes else _STATUSES.get(status, FaultKind.OTHER)
    by_words = (kind for words, kind in _UNNAMED.items() if words in said)
    return _KINDS.get(name) or next(by_words, FaultKind.OTHER)
