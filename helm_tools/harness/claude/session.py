"""Runs one fresh Claude Code session to its end."""

import json
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import closing

from helm_tools.harness.claude import launch
from helm_tools.harness.claude.endings import End, cut_short, on_exit
from helm_tools.harness.claude.fence import Fence
from helm_tools.harness.claude.fields import mapping, parse, text
from helm_tools.harness.claude.link import Call, Link, private_folder
from helm_tools.harness.claude.log import SessionLog
from helm_tools.harness.claude.stream import Stream
from helm_tools.harness.claude.transcripts import Transcripts
from helm_tools.harness.model import Ending, Json, Listener, Outcome, SessionSpec
from helm_tools.shared.process import Tree
from helm_tools.shared.secrets import redact

TICK_SECONDS = 0.25
CATCH_UP_SECONDS = 3.0
EXIT_SECONDS = 3.0  # from the result to the exit


def run_session(spec: SessionSpec, listener: Listener) -> Outcome:
    """Blocks until the session has ended, with every process that it started."""
    if spec.max_usd <= 0:
        return Outcome(Ending.BUDGET, "no budget is left for a session")
    outcome = _Session(spec, listener).run(sideload=True)
    if outcome.ending is Ending.CRASHED and "disableSideloadFlags" in outcome.stderr:
        return _Session(spec, listener).run(sideload=False)
    return outcome


def _printed(event: Json, reply: Json) -> str:
    """PreCompact takes no JSON: what it prints is added to the summariser's instructions."""
    if text(event, "hook_event_name") == "PreCompact" and "hookSpecificOutput" in reply:
        return text(reply, "hookSpecificOutput", "additionalContext")
    return json.dumps(reply) if reply else ""


class _Session:
    link: Link
    fence: Fence

    def __init__(self, spec: SessionSpec, listener: Listener) -> None:
        self.id = str(uuid.uuid4())
        self.spec = spec
        self.listener = listener
        self.stream = Stream(spec, listener)
        self.transcripts = Transcripts()
        self.log = SessionLog(
            spec.folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{spec.agent}-{self.id:.8}.jsonl"
        )
        self.hooks_fire = False
        self.end: End | None = None

    def run(self, *, sideload: bool) -> Outcome:
        self.spec.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (
            private_folder() as private,
            closing(Link(private / launch.SOCKET)) as self.link,
            tempfile.TemporaryFile(dir=private) as prompt,
        ):
            self.fence = Fence(self.spec, private)
            start = launch.prepare(self.spec, self.id, private, sideload=sideload)
            prompt.write(self.spec.prompt.encode(errors="replace"))
            prompt.seek(0)
            with Tree(
                start.argv, cwd=self.spec.cwd, env=start.env, stdin=prompt, stderr=subprocess.PIPE
            ) as tree:
                self.link.attach(tree)
                self._follow()
                code = tree.end()
                self._count_the_rest()
        return self._outcome(code)

    def _follow(self) -> None:
        while not self._over():
            if self.link.calls:
                self._answer(self.link.calls.popleft())
            else:
                self._read(TICK_SECONDS)

    def _over(self) -> bool:
        if self.stream.result is not None:
            return (
                bool(self.end) or self.link.output_ended or self.stream.watchdog.idle_seconds() > EXIT_SECONDS
            )
        if not self.end:
            self.end = cut_short(self.spec, self.stream, self.hooks_fire, self.listener.stop_reason())
        return bool(self.end) or self.link.output_ended

    def _read(self, seconds: float) -> bool:
        anything = self.link.pump(seconds)
        while self.link.lines:
            line = self.link.lines.popleft()
            event = parse(line)
            if text(event, "type") != "stream_event":
                self.log.write(line)
            self.stream.take(event)
        for reply in self.transcripts.finished_replies():
            self.stream.meter.settle(text(reply, "id"), mapping(reply, "usage"))
        return anything

    def _answer(self, call: Call) -> None:
        """A hook stays unanswered when the session is to end, so that nothing more can start."""
        event = parse(call.event)
        if text(event, "session_id") != self.id:  # a Claude Code that something in the session started
            return self.link.answer(call, "")
        self.hooks_fire = True
        self.transcripts.follow(event)
        self._catch_up(event)
        if self._over():
            return None
        reply = self.fence.denial(event) or self.listener.hook(self._with_messages(event))
        self.stream.watchdog.progress()
        if text(reply, "hookSpecificOutput", "permissionDecision") == "deny":
            self.stream.denied[text(event, "tool_name")] = None
        return None if self._over() else self.link.answer(call, _printed(event, reply))

    def _catch_up(self, event: Json) -> None:
        """Hooks and the stream race. The listener must hear of spending and faults first."""
        stream, meter = self.stream, self.stream.meter
        self._read(0)
        summariser = ("", f"helm:{self.spec.agent}")  # its messages are not in the stream
        match text(event, "hook_event_name"):
            case "SubagentStop" if text(event, "agent_type") not in summariser:
                self._read_until(lambda: stream.messages.caught_up(event))
            case "PostToolUseFailure" if text(event, "tool_name") == "Agent":
                self._read_until(lambda: text(event, "tool_use_id") in stream.returned)
            case "PreToolUse" if meter.estimated or self.spec.policy.prices:
                self._read_until(lambda: not meter.behind(), 0.5)

    def _read_until(self, caught_up: Callable[[], bool], seconds: float = CATCH_UP_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not caught_up() and time.monotonic() < deadline and not self._over():
            self._read(0.02)

    def _with_messages(self, event: Json) -> Json:
        name = text(event, "hook_event_name")
        if name == "SubagentStop":
            return event | {
                "helm_messages": self.stream.messages.at_stop(event),
                "helm_blocked": self.stream.blocked,
            }
        if name == "PostToolUse" and text(event, "tool_name") == "Agent":
            return event | {"helm_messages": self.stream.messages.at_return(event)}
        return event

    def _count_the_rest(self) -> None:
        while self._read(0):
            pass
        self.stream.meter.guess_the_rest()

    def _outcome(self, code: int) -> Outcome:
        stream = self.stream
        stderr = redact(self.link.stderr.decode(errors="replace")).strip()[-4000:]
        end = self.end or on_exit(self.spec, stream, self.hooks_fire, code, stderr)
        answered = end.ending is Ending.FINISHED
        return Outcome(
            end.ending,
            end.reason,
            end.fault,
            structured_output=(mapping(stream.result, "structured_output") or None) if answered else None,
            served_models=tuple(stream.meter.models),
            denied_tools=tuple(stream.denied),
            stderr=stderr,
            session_id=self.id,
            windows=tuple(stream.faults.windows.values()),
            log=self.log.path,
        )
