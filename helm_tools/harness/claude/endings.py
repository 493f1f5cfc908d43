"""Decides when a session must end, and names how it did."""

import time
from dataclasses import dataclass

from helm_tools.harness.claude.allowance import into_reserve
from helm_tools.harness.claude.fields import items, text
from helm_tools.harness.claude.stream import Stream
from helm_tools.harness.model import Ending, Fault, SessionSpec
from helm_tools.shared.secrets import redact

_SILENT = "Claude Code did not run Helm's hooks, so nothing would have guarded the session"
_NO_PLUGIN = "Claude Code did not load Helm's agents and hooks, as happens with --bare or --safe-mode"


@dataclass(frozen=True)
class End:
    ending: Ending
    reason: str = ""
    fault: Fault | None = None


def cut_short(spec: SessionSpec, stream: Stream, hooks_fire: bool, stop_reason: str | None) -> End | None:
    """Why a session that still runs must not go on."""
    if end := _unusable(stream, hooks_fire):
        return end
    if stop_reason:
        return End(Ending.STOPPED, stop_reason)
    if stream.meter.usd >= spec.max_usd:
        return _over_budget(spec)
    if reserve := into_reserve(stream.faults.windows.values(), spec.policy.limits, time.time()):
        return End(Ending.FAULT, reserve.message, reserve)
    if not stream.watchdog.stalled():
        return None
    if retrying := stream.faults.retrying:
        return End(Ending.FAULT, retrying.message, retrying)
    return End(Ending.STALLED, f"the session made no progress for {spec.stall_seconds:g} s")


def on_exit(spec: SessionSpec, stream: Stream, hooks_fire: bool, code: int, stderr: str) -> End:
    if end := _unusable(stream, hooks_fire):
        return end
    if stream.result is None and f"--agent 'helm:{spec.agent}' not found" in stderr:
        return End(Ending.HOOKS_SILENT, _NO_PLUGIN)
    if stream.result is None:
        last = f": {stderr.splitlines()[-1]:.300}" if stderr else ""
        return End(Ending.CRASHED, f"Claude Code exited with code {code} and no result{last}")
    kind = text(stream.result, "subtype")
    if kind == "error_max_budget_usd":
        return _over_budget(spec)
    if stream.result.get("is_error"):
        said = text(stream.result, "result") or "; ".join(map(str, items(stream.result, "errors"))) or kind
        return End(Ending.CRASHED, f"Claude Code reported an error: {redact(said):.300}")
    return End(Ending.FINISHED) if hooks_fire else End(Ending.HOOKS_SILENT, _SILENT)


def _unusable(stream: Stream, hooks_fire: bool) -> End | None:
    if stream.started and not hooks_fire:
        return End(Ending.HOOKS_SILENT, _SILENT)
    fault = stream.faults.fault
    return End(Ending.FAULT, fault.message, fault) if fault else None


def _over_budget(spec: SessionSpec) -> End:
    return End(Ending.BUDGET, f"the session has spent the ${spec.max_usd:.2f} that it was given")
