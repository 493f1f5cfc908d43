"""Runs one fresh Claude Code session to its end."""

import json
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

import psutil

from helm_tools.harness.claude import launch, settings
from helm_tools.harness.claude.hooks import HookEvent, decide
from helm_tools.harness.claude.link import Link, private_folder
from helm_tools.harness.claude.meter import Tail
from helm_tools.harness.claude.sandbox import Fence
from helm_tools.harness.claude.stream import Stream
from helm_tools.harness.model import Allow, Deny, Ending, Listener, Outcome, SessionSpec, StageListener
from helm_tools.harness.monitor import (
    TICK_SECONDS,
    SessionLog,
    failed,
    if_stalled,
    log_path,
    must_end,
    over_budget,
)
from helm_tools.shared.data import Json, items, mapping, parse, text
from helm_tools.shared.process import Tree
from helm_tools.shared.secrets import redact

CATCH_UP_SECONDS = 3.0
EXIT_SECONDS = 3.0  # from the result to the exit
_SILENT = "Claude Code did not run Helm's hooks, so nothing would have guarded the session"
_NO_PLUGIN = "Claude Code did not load Helm's agents and hooks, as happens with --bare or --safe-mode"


def run(spec: SessionSpec, listener: Listener) -> Outcome:
    outcome = _Session(spec, listener).run(sideload=True)
    if outcome.ending is Ending.CRASHED and "disableSideloadFlags" in outcome.stderr:
        return _Session(spec, listener).run(sideload=False)
    return outcome


class _Session:
    link: Link
    fence: Fence
    debug: Tail

    def __init__(self, spec: SessionSpec, listener: Listener) -> None:
        self.id = str(uuid.uuid4())
        self.spec = spec
        self.listener = listener
        self.stream = Stream(spec, listener)
        self.log = SessionLog(log_path(spec, self.id))
        self.fired: set[str] = set()
        self.stage_call = self.stage_type = ""  # of the last subagent that the listener let start
        self.end: Outcome | None = None
        self.opening: launch.Opening | None = None

    def run(self, *, sideload: bool) -> Outcome:
        with (
            private_folder() as private,
            closing(Link(private / launch.SOCKET)) as self.link,
            tempfile.TemporaryFile(dir=private) as prompt,
        ):
            self.fence, self.debug = Fence(self.spec, private), Tail(private / launch.DEBUG_LOG)
            argv, env = launch.prepare(self.spec, self.id, private, sideload=sideload)
            prompt.write(self.spec.prompt.encode(errors="replace"))
            prompt.seek(0)
            stdin = subprocess.PIPE if launch.needs_opening(self.spec) else prompt
            with Tree(argv, cwd=self.spec.cwd, env=env, stdin=stdin, stderr=subprocess.PIPE) as tree:
                self.link.attach(tree)
                if tree.keeper.stdin:
                    pinned = settings.variables([settings.read(private / launch.SETTINGS)])
                    self.opening = launch.Opening(self.spec, tree.keeper.stdin, env, pinned)
                while not self._over():
                    if self.link.calls:
                        self._take_call(*self.link.calls.popleft())
                    else:
                        self._read(TICK_SECONDS)
                code = self._end(tree)
        stderr = redact(self.link.stderr.decode(errors="replace")).strip()[-4000:]
        return replace(
            self.end or on_exit(self.spec, self.stream, bool(self.fired), code, stderr),
            served_models=tuple(self.stream.meter.models),
            denied_tools=tuple(sorted(self.stream.denied)),
            stderr=stderr,
            windows=tuple(self.stream.windows.values()),
            log=self.log.path,
            hooks_fired=frozenset(self.fired),
        )

    def _end(self, tree: Tree) -> int:
        if self.opening:
            self.opening.close()
        self.stream.reply_ended(cut=self.stream.result is None)
        if self.stream.meter.lost and self.stream.result is None:
            # Only Claude Code knows how large they were. Interrupted, it gives its totals.
            with suppress(psutil.Error):
                for child in psutil.Process(tree.keeper.pid).children():
                    child.send_signal(signal.SIGINT)
            deadline = time.monotonic() + EXIT_SECONDS
            while self.stream.result is None and not self.link.output_ended and time.monotonic() < deadline:
                self._read(TICK_SECONDS)
        code = tree.end()
        while self._read(0):
            pass
        self.stream.meter.guess_the_rest()
        return code

    def _over(self) -> bool:
        if self.stream.result is None and not self.end:
            self.end = cut_short(self.spec, self.stream, bool(self.fired), self.listener.stop_reason())
        lingers = self.stream.result is not None and self.stream.watchdog.idle_seconds() > EXIT_SECONDS
        return bool(self.end) or self.link.output_ended or lingers

    def _read(self, seconds: float) -> bool:
        anything = self.link.pump(seconds)
        for entry in self.debug.new_lines():
            self.stream.take_debug(entry.decode(errors="replace"))
        while self.link.lines:
            line = self.link.lines.popleft()
            event = parse(line)
            if text(event, "type") == "control_response" and self.opening:
                self.opening.take(event)  # it holds the person's settings, so it stays out of the log
            elif text(event, "type") != "stream_event":
                self.log.write(line)
            self.stream.take(event)
        self.stream.meter.read_transcripts()
        return anything

    def _take_call(self, data: bytes, connection: socket.socket) -> None:
        """A hook stays unanswered when the session is to end, so that nothing more can start."""
        event = HookEvent(parse(data))
        if event.session_id != self.id:  # a Claude Code that something in the session started
            return self.link.answer(connection, "")
        self.fired.add(event.name)
        self.stream.meter.follow(event.transcript, event.agent_id)
        self._catch_up(event)
        self.stream.reply_ended()
        if self._over():
            return None
        if event.name == "PreCompact":  # it takes no JSON: what it prints reaches the summariser
            printed = (self.listener.stage or StageListener()).before_compaction()
        else:
            reply = self._judge(event) if event.name == "PreToolUse" else event.tell(self._hear(event))
            if event.name == "PostToolUse" and event.call.id == self.stage_call:
                reply = event.without_report(reply) | (
                    {"continue": False} if self.listener.is_finished() else {}
                )
            printed = json.dumps(reply) if reply else ""
        self.stream.watchdog.progress()
        return None if self._over() else self.link.answer(connection, printed)

    def _judge(self, event: HookEvent) -> Json:
        call, asked = event.call, text(event.call.input, "subagent_type")
        name = asked.removeprefix("helm:") if asked.startswith("helm:") else ""
        answer: Allow | Deny | str
        if refusal := self.fence.refusal(event):
            answer = Deny(refusal)
        elif self.spec.read_only and call.tool != "Bash":
            answer = Allow()
        elif event.agent_id or self.spec.read_only:
            answer = (self.listener.stage or StageListener()).before_call(call)
        else:
            answer = self.listener.start_stage(name if call.tool in ("Agent", "Task") else None)
        if isinstance(answer, Deny):
            self.stream.denied.add(call.tool)
            return decide("deny", answer.reason)
        if isinstance(answer, str):
            self.stage_call, self.stage_type = call.id, asked
            return decide("allow", "", {"subagent_type": asked, "description": name, "prompt": answer})
        if answer.command and answer.may_queue:
            self.stream.watchdog.call_started(call.id, self.spec.tool_timeout_seconds)
        longer = {"timeout": int(self.spec.tool_timeout_seconds * 1000)} if answer.may_queue else {}
        return decide(
            "allow", "", call.input | longer | {"command": answer.command} if answer.command else None
        )

    def _hear(self, event: HookEvent) -> str:
        """What the agent is told in return."""
        stage, stream = self.listener.stage or StageListener(), self.stream
        match event.name:
            case "PostToolUse" | "PostToolUseFailure" if event.agent_id:
                return stage.after_call(event.call, event.name != "PostToolUse")
            case "PostToolUse" if event.call.id == self.stage_call:
                return self.listener.stage_returned(
                    stream.end_turn(self.stage_call) or event.returned(), None
                )
            case "PostToolUseFailure" if event.call.id == self.stage_call:
                return self.listener.stage_returned([], text(event.raw, "error"))
            case "SubagentStop" if self._ends_stage(event):
                return stage.before_stop(stream.end_turn(self.stage_call, event.last_block), stream.blocked)
            case "Stop" if not event.agent_id:
                return self.listener.before_end()
            case "SessionStart" if event.moment == "compacted":
                return stage.context_lost()
            case "PostCompact":
                stage.after_compaction(text(event.raw, "compact_summary"))
        return ""

    def _ends_stage(self, stop: HookEvent) -> bool:
        """A summariser stops too, under the lead's type or none."""
        return bool(self.stage_type) and text(stop.raw, "agent_type") == self.stage_type

    def _catch_up(self, event: HookEvent) -> None:
        """Hooks and the stream race. The listener must hear of spending and faults first."""
        stream, meter = self.stream, self.stream.meter
        self._read(0)
        match event.name:
            case "SubagentStop" if self._ends_stage(event):
                self._read_until(lambda: stream.has_said(self.stage_call, event.last_block))
            case "PostToolUseFailure" if event.call.id == self.stage_call:
                self._read_until(lambda: event.call.id in stream.returned)
            case "PreToolUse" if meter.estimated or self.spec.policy.prices:
                self._read_until(lambda: not meter.behind(), 0.5)

    def _read_until(self, caught_up: Callable[[], bool], seconds: float = CATCH_UP_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not caught_up() and time.monotonic() < deadline and not self._over():
            self._read(0.02)


def cut_short(spec: SessionSpec, stream: Stream, hooks_fire: bool, stop_reason: str | None) -> Outcome | None:
    """Why a session that still runs must not go on."""
    if stream.started and not hooks_fire:
        return Outcome(Ending.HOOKS_SILENT, _SILENT)
    ended = must_end(spec, stream.fault, stop_reason, stream.meter.usd, stream.windows.values())
    return ended or if_stalled(spec, stream.watchdog, stream.retrying)


def on_exit(spec: SessionSpec, stream: Stream, hooks_fire: bool, code: int, stderr: str) -> Outcome:
    if not hooks_fire and (stream.started or (stream.result and not stream.result.get("is_error"))):
        return Outcome(Ending.HOOKS_SILENT, _SILENT)
    if stream.fault:
        return failed(stream.fault)
    if stream.result is None and f"--agent 'helm:{spec.agent}' not found" in stderr:
        return Outcome(Ending.HOOKS_SILENT, _NO_PLUGIN)
    if stream.result is None:
        last = f": {stderr.splitlines()[-1]:.300}" if stderr else ""
        return Outcome(Ending.CRASHED, f"Claude Code exited with code {code} and no result{last}")
    kind = text(stream.result, "subtype")
    if kind == "error_max_budget_usd":
        return over_budget(spec)
    if stream.result.get("is_error"):
        said = text(stream.result, "result") or "; ".join(map(str, items(stream.result, "errors"))) or kind
        return Outcome(Ending.CRASHED, f"Claude Code reported an error: {redact(said):.300}")
    return Outcome(Ending.FINISHED, structured_output=mapping(stream.result, "structured_output") or None)
