"""The protocol: what a session is given, what its listener hears and answers, and how it ends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from helm_tools.policy.model import Policy
from helm_tools.shared.data import Json
from helm_tools.shared.errors import Blocker

SCRIPTED_MODEL = "helm-scripted"  # what the doctor calls its stand-in


@dataclass(frozen=True)
class ResolvedRoute:
    """One model, endpoint and account. It holds no secret. With no field set, it is the caller's login."""

    name: str = "default"
    model: str | None = None
    base_url: str | None = None
    key_env: str | None = None
    account: str | None = None
    config_dir: str | None = None
    payer: str = ""  # the fingerprint under which limits and back-off are kept
    harness: str = "claude"


@dataclass(frozen=True)
class Unavailable:
    """No route can serve now. With no `wake_at` (epoch seconds), waiting cannot help: a person must act."""

    wake_at: float | None
    blocker: Blocker


@dataclass(frozen=True)
class Payer:
    description: str
    fingerprint: str


@dataclass(frozen=True)
class Usage:
    """What was spent since the last report. A correction at a session's end can be negative."""

    model: str  # the model that served the reply
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    usd: float = 0
    estimated: bool = False  # the model's price is not known, or the reply was cut short
    agent: str = ""  # such as "implementation"; the session's own agent if no subagent spent it


class FaultKind(StrEnum):
    USAGE_LIMIT = "usage_limit"
    RESERVE = "reserve"  # the rest of the usage window is kept for the person
    OVERLOADED = "overloaded"  # also a route that is down
    AUTH = "auth"
    BILLING = "billing"
    MODEL_NOT_FOUND = "model_not_found"
    OTHER = "other"


@dataclass(frozen=True)
class Fault:
    """The model's endpoint failed. It is never the work's fault."""

    kind: FaultKind
    message: str
    next_step: str
    resets_at: float | None = None
    line: str = ""  # for a limit on one line of models, such as "opus"

    @property
    def passes(self) -> bool:
        """Whether waiting fixes it."""
        return self.kind in (FaultKind.USAGE_LIMIT, FaultKind.RESERVE, FaultKind.OVERLOADED)


@dataclass(frozen=True)
class Window:
    """One of a subscription's usage windows, as last reported."""

    name: str  # such as "five_hour"
    used_percent: float | None
    resets_at: float | None


class Ending(StrEnum):
    FINISHED = "finished"  # which says nothing about the work
    STOPPED = "stopped"  # by the listener's `stop_reason`
    STALLED = "stalled"
    BUDGET = "budget"
    HOOKS_SILENT = "hooks_silent"
    CRASHED = "crashed"
    FAULT = "fault"


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    reason: str = ""  # a line for a person; for STOPPED, what `stop_reason` gave
    fault: Fault | None = None
    structured_output: Json | None = None
    served_models: tuple[str, ...] = ()
    denied_tools: tuple[str, ...] = ()
    stderr: str = ""  # its last lines
    windows: tuple[Window, ...] = ()
    log: Path | None = None
    hooks_fired: frozenset[str] = frozenset()  # under the program's own names


@dataclass(frozen=True, kw_only=True)
class SessionSpec:
    agent: str  # "lead", "reviewer" or "comments"
    prompt: str
    cwd: Path
    folder: Path  # for the session's log; sessions may share one
    environ: Mapping[str, str]  # the run's variables, from which the session's are chosen
    max_usd: float  # what this session may spend
    extra_env: Mapping[str, str] = field(default_factory=dict)  # unfiltered, but it cannot steer traffic
    route: ResolvedRoute = ResolvedRoute()
    lead_model: str = ""  # in place of the route's, for the lead alone
    stage_model: str = ""  # the same for its subagents
    effort: str | None = None
    has_notebooks: bool = True  # if not, no agent is offered the tool for them
    policy: Policy = field(default_factory=Policy)
    stall_seconds: float = 900
    tool_timeout_seconds: float = 3600
    json_schema: Json | None = None
    # It reads only in the folders given here, and nothing there instructs it. It has no tool that writes.
    # With `writable_dirs` it may ask for commands, and each is put to the listener's `stage`.
    read_only: bool = False
    project_dir: Path | None = None  # in the person's checkout, whose local settings and instructions hold
    readable_dirs: tuple[Path, ...] = ()
    writable_dirs: tuple[Path, ...] = ()  # what the sandbox opens besides `cwd`, such as a temporary folder


@dataclass(frozen=True)
class ToolCall:
    id: str
    tool: str
    input: Json
    cwd: str = ""
    command: str = ""  # if it runs one
    path: str = ""  # if it reads or writes one file


@dataclass(frozen=True)
class Allow:
    command: str = ""  # to run in place of the call's own
    may_queue: bool = True  # so that command gets the session's whole tool timeout


@dataclass(frozen=True)
class Deny:
    reason: str


class StageListener:
    """Hears one stage's agent. Text that it returns reaches that agent."""

    def before_call(self, call: ToolCall) -> Allow | Deny:
        return Deny("No stage is at work.")

    def run(self, command: str, seconds: float, must_stop: Callable[[], bool], longest: int) -> str:
        """For a harness with no shell: run a command that was allowed. It gives the end of the output."""
        return "No stage is at work."

    def after_call(self, call: ToolCall, failed: bool) -> str:
        return ""

    def before_stop(self, messages: list[str], blocked: Mapping[str, str]) -> str:
        """Text sends it back to work. `messages` ended its turns; `blocked` says why a call never ran."""
        return ""

    def before_compaction(self) -> str:
        """Instructions for the summariser."""
        return ""

    def context_lost(self) -> str:
        return ""

    def after_compaction(self, summary: str) -> None:
        pass


class Listener:
    """Called only from the thread that runs the session. An exception ends the session and propagates."""

    stage: StageListener | None = None  # of the stage that is at work

    def start_stage(self, name: str | None) -> str | Deny:
        """Its brief. `name` is None if the lead called any other tool, which it never may."""
        return Deny("This session has no stages.")

    def stage_returned(self, messages: list[str], error: str | None) -> str:
        """What the lead is told. With an `error`, the stage broke off."""
        return ""

    def is_finished(self) -> bool:
        """Asked when a stage has returned. If so, the session ends with no last word from the lead."""
        return False

    def before_end(self) -> str:
        """Text sends the lead back to work."""
        return ""

    def activity(self, text: str) -> None:
        """One short line about what an agent is doing."""

    def spent(self, usage: Usage) -> None:
        pass

    def stop_reason(self) -> str | None:
        """Asked at least twice a second, and after each answer and usage. A reason ends the session."""
        return None


class Harness(Protocol):
    def run(self, spec: SessionSpec, listener: Listener) -> Outcome:
        """Blocks until the session has ended, with every process that it started."""
