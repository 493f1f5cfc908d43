"""The one subagent that is at work: the answers to its hooks, and what its stage came to."""

import re
import shlex

from helm_tools.chat.framing import ROOM, length
from helm_tools.guards.bounds import Bounds
from helm_tools.guards.guard import is_whole_suite, judge
from helm_tools.guards.loops import LoopDetector
from helm_tools.harness.model import Json
from helm_tools.policy.model import StagePolicy
from helm_tools.run import artifacts, attach, change, runtime
from helm_tools.run import events as e
from helm_tools.run.record import Escalation
from helm_tools.run.reports import Report, ReportKind, question_options, read_report, reminder
from helm_tools.run.session import briefs
from helm_tools.run.session.handoff import HANDOFF_INSTRUCTIONS, Handoffs
from helm_tools.run.session.outsiders import Outsiders
from helm_tools.run.session.seat import Footprint, Inbox
from helm_tools.run.work import Work
from helm_tools.shared.paths import state_dir
from helm_tools.shared.stage import ARTIFACTS, WRITING_STAGES, Stage
from helm_tools.shared.stops import Stop

CONTEXT_ROOM = 9900  # what Claude Code carries of a hook's context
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


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


class Agent:
    def __init__(self, work: Work, call: str, outsiders: Outsiders) -> None:
        run = work.run
        self.work, self.call, self.stage = work, call, run.stage
        self.worked = False
        self.looping = ""
        self.denied: list[str] = []  # by Claude Code itself, after Helm had allowed the call
        self._open_calls: dict[str, str] = {}
        self._reminded = False
        self._outsiders = outsiders
        self._loops = LoopDetector()
        self._inbox = Inbox(work)
        self._footprint = Footprint(work)
        self._handoffs = Handoffs(work)
        self._bounds = Bounds(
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
        return _joined(briefs.brief_for(self.work), attach.note_for(self.work.run), self._inbox.take())

    def hook(self, event: Json) -> Json:
        name = event["hook_event_name"]
        if name == "PreToolUse":
            return self._before_call(event)
        if name in ("PostToolUse", "PostToolUseFailure"):
            return context(name, self._after_call(event))
        # A summariser stops too, under the lead's type or none.
        if name == "SubagentStop" and event.get("agent_type") == f"helm:{self.stage}":
            self._note_denials(event.get("helm_blocked", {}))
            return self._before_stop(event.get("helm_messages", []))
        return self._compaction(name, event)

    def _before_call(self, event: Json) -> Json:
        self._inbox.went_on()
        tool, given = event.get("tool_name", ""), event.get("tool_input", {})
        if waits := self._handoffs.before_call(given):
            return deny(waits)
        if refusal := judge(tool, given, event.get("cwd") or self._bounds.worktree, self._bounds):
            return deny(_joined(refusal, self._note(event, failed=True), self._inbox.take()))
        self.worked = True
        self._outsiders.before_call(event.get("tool_use_id", ""), tool, given)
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
        left_out = self._outsiders.after_call(event.get("tool_use_id", ""))
        held = self._footprint.after_call(event.get("tool_name", ""), event.get("tool_input", {}))
        return self._with_messages(_joined(self._note(event, failed=failed), left_out, held))

    def _with_messages(self, text: str) -> str:
        return _joined(text, self._inbox.take(min(ROOM, CONTEXT_ROOM - length(text))))

    def _note(self, event: Json, *, failed: bool) -> str:
        loop = self._loops.note(event.get("tool_name", ""), event.get("tool_input", {}), failed=failed)
        if loop and loop.give_up:
            self.looping = loop.message
        return loop.message if loop else ""

    def reports(self, messages: list[str]) -> list[str]:
        return [message for message in messages if message not in self._handoffs.replies]

    def asked_twice(self, messages: list[str]) -> bool:
        is_question = read_report(self.stage, messages).kind is ReportKind.QUESTION
        return is_question and self.work.run.progress.just_asked and not self.worked

    def _note_denials(self, blocked: dict[str, str]) -> None:
        calls = self._open_calls.items()
        self.denied = sorted(
            {f"{name} ({blocked[call]})" if call in blocked else name for call, name in calls}
        )

    def _before_stop(self, messages: list[str]) -> Json:
        self._inbox.went_on()
        if carry_on := self._handoffs.before_stop(messages[-1] if messages else ""):
            return block(self._with_messages(carry_on))
        messages = self.reports(messages)
        if waiting := self._inbox.take():
            return block(f"{waiting}\n\nAct on this, then send your whole report again.")
        text = (
            ASKED_TWICE
            if self.asked_twice(messages)
            else reminder(self.stage, read_report(self.stage, messages).text)
        )
        if not text or self._reminded:
            return {}
        self._reminded = True
        return block(text)

    def _compaction(self, name: str, event: Json) -> Json:
        if name == "PreCompact":
            return context(name, HANDOFF_INSTRUCTIONS)
        if name == "PostCompact":
            self._handoffs.take_summary(event.get("compact_summary", ""))
        if name == "SessionStart" and event.get("source") == "compact":
            self._inbox.context_lost()
            brief = _joined(self._handoffs.fresh_start(), attach.note_for(self.work.run))
            return context(name, self._with_messages(brief))
        return {}


def conclude(work: Work, agent: Agent, messages: list[str]) -> e.Event:
    run, stage = work.run, agent.stage
    artifacts.install(run.id, work.worktree)
    report = read_report(stage, messages)
    denied = f"Claude Code denied these calls: {', '.join(agent.denied[:10])}" if agent.denied else ""
    if report.kind is ReportKind.QUESTION and not report.valid_question:
        return e.StageFailed(stage, reminder(stage, report.text) or "")
    if agent.asked_twice(messages):
        return e.StageFailed(stage, ASKED_TWICE)
    if report.kind in (ReportKind.QUESTION, ReportKind.ESCALATION):
        return e.Escalated(_escalation(stage, report, denied))
    if report.text:
        artifacts.save(run.id, ARTIFACTS[stage], report.text + "\n")
    if stage not in WRITING_STAGES:
        return e.StageFinished(stage, run.head) if report.text else e.StageFailed(stage, "it gave no report")
    if problems := change.problems(run, work.worktree, stage):
        return e.StageFailed(
            stage, "\n".join([". ".join(filter(None, [problems[0], denied])), *problems[1:]])
        )
    head = work.save_branch()
    unchanged = work.worktree.tree(head) == work.worktree.tree(run.base)
    return e.NothingToDo() if unchanged else e.StageFinished(stage, head, _gist(report, 80))


def _gist(report: Report, length: int) -> str:
    """The start of its first paragraph."""
    prose = re.sub(r"(?im)^[ \t*_>-]*(?:#.*|Kind[*_]*:.*)$", "", report.text[:5000]).strip()
    line = " ".join(prose.partition("\n\n")[0].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def _escalation(stage: Stage, report: Report, denied: str) -> Escalation:
    gist = _gist(report, 400) or "it gave no reason"
    evidence = "\n\n".join(filter(None, [re.sub(r"(?m)^(#{1,4}) ", r"##\1 ", report.text), denied]))
    options = tuple(question_options(report.text))
    if report.kind is ReportKind.QUESTION:
        return Escalation(
            Stop.QUESTION, f"{stage} asks ({report.question_kind}): {gist}", evidence, options=options
        )
    return Escalation(
        Stop.AGENT,
        f"{stage} cannot go on: {gist}" + (f". {denied}" if denied else ""),
        evidence,
        options=options,
    )
