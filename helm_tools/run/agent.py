"""Answers the hooks of the one subagent that is at work."""

import shlex
from pathlib import Path

from helm_tools.chat import claims, delivery
from helm_tools.chat.framing import render_delivery
from helm_tools.chat.views import claim_text
from helm_tools.claude.model import Json
from helm_tools.hooks.artifact import HANDOFF_INSTRUCTIONS, EndingKind, handoff_problem, read_ending, reminder
from helm_tools.hooks.guard import judge
from helm_tools.hooks.loops import LoopDetector
from helm_tools.hooks.scope import Scope
from helm_tools.hooks.suite import is_whole_suite
from helm_tools.policy.model import StagePolicy
from helm_tools.run import artifacts, briefs, runtime
from helm_tools.run import events as e
from helm_tools.run.work import Work
from helm_tools.shared.paths import state_dir

ASKED_TWICE = (
    "The person has just answered a question, and you have done nothing since. "
    "Work with that answer: decide the rest yourself, and note your assumptions in your report."
)


def allow(changed_input: Json | None = None) -> Json:
    answer: Json = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
    return {"hookSpecificOutput": answer | ({"updatedInput": changed_input} if changed_input else {})}


def deny(reason: str) -> Json:
    answer = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": answer}


def context(event_name: str, text: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}} if text else {}


def block(reason: str) -> Json:
    return {"decision": "block", "reason": reason}


class Agent:
    def __init__(self, work: Work, call: str) -> None:
        run = work.run
        self.work, self.call, self.stage = work, call, run.stage
        self.worked = False
        self.looping = ""
        self.denied: list[str] = []  # by Claude Code itself, after Helm had allowed the call
        self._open_calls: dict[str, str] = {}
        self._reminded = False
        self._loops = LoopDetector()
        self._handed: list[int] = []
        self._claimed: set[str] = set()
        self._scope = Scope(
            stage=run.stage,
            worktree=work.worktree.path,
            branch=run.branch,
            checkout=work.repo.path,
            state_dir=state_dir(),
            temp_dir=work.folders.temp,
            protected_paths=run.packet.protected_paths,
            policy=work.policy.stages.get(run.stage, StagePolicy()),
        )

    def brief(self) -> str:
        return "\n\n".join(filter(None, [briefs.brief_for(self.work), self._messages()]))

    def hook(self, event: Json) -> Json:
        name = event["hook_event_name"]
        if name == "PreToolUse":
            return self._before_call(event)
        if name in ("PostToolUse", "PostToolUseFailure"):
            return context(name, self._after_call(event))
        if name == "SubagentStop" and event.get("agent_type"):
            return self._before_stop(event.get("helm_messages", []))
        return self._compaction(name, event)

    def _before_call(self, event: Json) -> Json:
        self._went_on()
        tool, given = event.get("tool_name", ""), event.get("tool_input", {})
        if refusal := judge(tool, given, event.get("cwd") or self._scope.worktree, self._scope):
            return deny(
                "\n\n".join(filter(None, [refusal, self._note(event, failed=True), self._messages()]))
            )
        self.worked = True
        self._open_calls[event.get("tool_use_id", "")] = f"{tool} {given.get('file_path', '')}".strip()
        packet = self.work.run.packet
        if (
            tool == "Bash"
            and not packet.untested
            and is_whole_suite(given.get("command", ""), packet.test_command)
        ):
            queued = shlex.join([str(runtime.helmctl_program()), "suite", "--", given["command"]])
            return allow(given | {"command": queued, "timeout": int(packet.test_timeout_seconds * 1000)})
        return allow()

    def _after_call(self, event: Json) -> str:
        self._open_calls.pop(event.get("tool_use_id", ""), None)
        failed = event["hook_event_name"] == "PostToolUseFailure"
        return "\n\n".join(
            filter(None, [self._note(event, failed=failed), self._claim(event), self._messages()])
        )

    def _note(self, event: Json, *, failed: bool) -> str:
        loop = self._loops.note(event.get("tool_name", ""), event.get("tool_input", {}), failed=failed)
        if loop and loop.give_up:
            self.looping = loop.message
        return loop.message if loop else ""

    def _claim(self, event: Json) -> str:
        path, run = event.get("tool_input", {}).get("file_path"), self.work.run
        if event.get("tool_name") not in ("Edit", "Write") or not path or path in self._claimed:
            return ""
        self._claimed.add(path)
        if not Path(path).is_relative_to(self._scope.worktree):
            return ""
        other = claims.claim_file(run.project, run.id, Path(path).relative_to(self._scope.worktree))
        return (
            f"Helm: {claim_text(other)}. Keep your edit small, and tell them if it matters." if other else ""
        )

    def _messages(self) -> str:
        waiting = [each for each in delivery.undelivered(self.work.run.id) if each.id not in self._handed]
        if not waiting:
            return ""
        text, covered = render_delivery(waiting, self.work.folders.temp)
        self._handed += [each.id for each in covered]
        return text

    def _went_on(self) -> None:
        """A message counts as delivered only once the model has answered, so a crash loses none."""
        if self._handed:
            delivery.mark_delivered(self.work.run.id, self._handed)
            self._handed = []

    def asked_twice(self, messages: list[str]) -> bool:
        is_question = read_ending(self.stage, messages).kind is EndingKind.QUESTION
        return is_question and self.work.run.just_asked and not self.worked

    def _before_stop(self, messages: list[str]) -> Json:
        self._went_on()
        self.denied = sorted(set(self._open_calls.values()))
        if waiting := self._messages():
            return block(f"{waiting}\n\nAct on this, then send your whole report again.")
        text = (
            ASKED_TWICE
            if self.asked_twice(messages)
            else reminder(self.stage, read_ending(self.stage, messages).text)
        )
        if not text or self._reminded:
            return {}
        self._reminded = True
        return block(text)

    def _compaction(self, name: str, event: Json) -> Json:
        if name == "PreCompact":
            return context(name, HANDOFF_INSTRUCTIONS)
        if name == "PostCompact" and not handoff_problem(summary := event.get("compact_summary", "")):
            artifacts.save(self.work.run.id, "handoff.md", summary)
            self.work.apply(e.HandedOff(artifacts.read(self.work.run.id, "handoff.md")))
        if name == "SessionStart" and event.get("source") == "compact":
            return context(name, briefs.brief_for(self.work))
        return {}
