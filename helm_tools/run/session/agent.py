"""The one subagent that is at work: what it may do, what it is told, and what its stage came to."""

import re
from collections.abc import Mapping
from dataclasses import replace

from helm_tools.chat import delivery
from helm_tools.chat.framing import ROOM, length, render_delivery
from helm_tools.chat.model import Message
from helm_tools.guards.bounds import Bounds
from helm_tools.guards.guard import judge
from helm_tools.guards.loops import LoopDetector
from helm_tools.harness.model import Allow, Deny, StageListener, ToolCall
from helm_tools.policy.model import StagePolicy
from helm_tools.review.scratch import Scratch
from helm_tools.run import artifacts, attach, change, pins
from helm_tools.run import events as e
from helm_tools.run.record import Escalation
from helm_tools.run.reports import (
    Report,
    ReportKind,
    caveats_in,
    from_its_heading,
    question_asked,
    question_options,
    read_report,
    reminder,
    reported_failure,
)
from helm_tools.run.session import briefs
from helm_tools.run.session.footprint import Footprint
from helm_tools.run.session.handoff import HANDOFF_INSTRUCTIONS, Handoffs
from helm_tools.run.session.suite import SuiteCalls
from helm_tools.run.work import Work
from helm_tools.run.workshop import RunWorkshop
from helm_tools.shared.paths import state_dir
from helm_tools.shared.secrets import redact, what_is_redacted
from helm_tools.shared.stage import ARTIFACTS, WRITING_STAGES, Stage
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import one_line
from helm_tools.store import events

CONTEXT_ROOM = 9900  # what Claude Code carries of one answer
LONGEST_QUESTION = 8000
REPORTED_FAILURE = (
    "A stage that reports a failure has not passed, whatever the suite says. Fix it, or end with "
    "`## Escalation`. If nothing fails but what the brief tolerates, begin `## Result` with `Passed`."
)
ASKED_TWICE = (
    "The person has just answered a question, and you have done nothing since. "
    "Work with that answer: decide the rest yourself, and note your assumptions in your report."
)


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


class Inbox:
    def __init__(self, work: Work) -> None:
        self.work = work
        self._handed: list[int] = []
        self._again: list[Message] = []
        if work.run.progress.in_stage:
            self.context_lost()

    def take(self, room: int = ROOM) -> str:
        """The messages that the agent has not been handed, or as many of them as fit."""
        waiting = [*self._again, *delivery.undelivered(self.work.run.id)]
        if not (new := [each for each in waiting if each.id not in self._handed]):
            return ""
        text, covered = render_delivery(new, self.work.folders.temp, room)
        self._handed += [each.id for each in covered]
        return text

    def went_on(self) -> None:
        """A message counts as delivered only once the model has answered, so a crash loses none."""
        delivery.mark_delivered(self.work.run.id, self._handed)
        self._again = [each for each in self._again if each.id not in self._handed]
        self._handed = []

    def context_lost(self) -> None:
        """The person's words are in every brief. Advice is not, so this stage's is handed over again."""
        finished = events.read(self.work.run.id, kinds=["stage_finished"])
        self._again = delivery.advice_since(self.work.run.id, finished[-1].at if finished else 0)
        self._handed = []


class Agent(StageListener):
    def __init__(self, work: Work, footprint: Footprint) -> None:
        run = work.run
        self.work, self.stage = work, run.stage
        self.worked = False
        self.looping = ""
        self.denied: list[str] = []  # by Claude Code itself, after Helm had allowed the call
        self._open_calls: dict[str, str] = {}
        self._reminded = False
        self._footprint = footprint
        self._loops = LoopDetector()
        self._inbox = Inbox(work)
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
        self._workshop = RunWorkshop(work)
        self._suite = SuiteCalls(work)
        self._scratch = self._scratch_copy() if self.stage is Stage.DISCOVERY else None

    def _scratch_copy(self) -> Scratch:
        work = self.work
        # Besides the worktree, the sandbox lets a command write only in the temporary folder.
        path = work.folders.temp / "scratch" if work.policy.sandbox else work.folders.scratch
        bounds = replace(self._bounds, worktree=path, branch="HEAD", protected_paths=())
        return Scratch(work.repo, work.run.head, bounds, self._workshop.workshop, work.worktree.path)

    def close(self) -> None:
        self._suite.end()
        if self._scratch:
            self._workshop.undo_leaks()
            self._scratch.remove()

    def brief(self) -> str:
        return _joined(briefs.brief_for(self.work), attach.note_for(self.work.run), self._inbox.take())

    def before_call(self, call: ToolCall) -> Allow | Deny:
        self.work.baseline.wait(0)
        self._inbox.went_on()
        if waits := self._handoffs.before_call(call):
            return Deny(waits)
        if self._scratch and call.tool == "Bash":
            return self._in_scratch(self._scratch, call)
        if refusal := judge(call.tool, call.input, call.cwd or self._bounds.worktree, self._bounds):
            return Deny(_joined(refusal, self._note(call, failed=True), self._inbox.take()))
        self.worked = True
        self._footprint.before_call(call)
        answer = self._suite.before_call(call, is_alone=not self._open_calls)
        self._open_calls[call.id] = f"{call.tool} {call.path}".strip()
        return answer

    def _in_scratch(self, scratch: Scratch, call: ToolCall) -> Allow | Deny:
        answer = scratch.before_call(call)
        if isinstance(answer, Deny):
            return Deny(_joined(answer.reason, self._note(call, failed=True), self._inbox.take()))
        self.worked = True
        self._open_calls[call.id] = call.tool
        return answer

    def after_call(self, call: ToolCall, failed: bool) -> str:
        self._open_calls.pop(call.id, None)
        if self._scratch:  # it changes nothing that has a footprint
            return self._with_messages(self._note(call, failed=failed))
        notes = (self._suite.after_call(call), self._note(call, failed=failed))
        return self._with_messages(_joined(*notes, *self._footprint.after_call(call)))

    def _with_messages(self, text: str) -> str:
        return _joined(text, self._inbox.take(min(ROOM, CONTEXT_ROOM - length(text))))

    def _note(self, call: ToolCall, *, failed: bool) -> str:
        loop = self._loops.note(call.tool, call.input, failed=failed)
        if loop and loop.give_up:
            self.looping = loop.message
        return loop.message if loop else ""

    def reports(self, messages: list[str]) -> list[str]:
        return [message for message in messages if message not in self._handoffs.replies]

    def asked_twice(self, messages: list[str]) -> bool:
        is_question = read_report(self.stage, messages).kind is ReportKind.QUESTION
        return is_question and self.work.run.progress.just_asked and not self.worked

    def before_stop(self, messages: list[str], blocked: Mapping[str, str]) -> str:
        calls = self._open_calls.items()
        self.denied = sorted(
            {f"{name} ({blocked[call]})" if call in blocked else name for call, name in calls}
        )
        self._inbox.went_on()
        if carry_on := self._handoffs.before_stop(messages[-1] if messages else ""):
            return self._with_messages(carry_on)
        messages = self.reports(messages)
        if waiting := self._inbox.take():
            return f"{waiting}\n\nAct on this, then send your whole report again."
        if self._reminded:
            return ""
        report = read_report(self.stage, messages)
        text = ASKED_TWICE if self.asked_twice(messages) else reminder(self.stage, report.text)
        self._reminded = bool(text)
        return text or ""

    def before_compaction(self) -> str:
        return HANDOFF_INSTRUCTIONS

    def context_lost(self) -> str:
        self._inbox.context_lost()
        return self._with_messages(_joined(self._handoffs.fresh_start(), attach.note_for(self.work.run)))

    def after_compaction(self, summary: str) -> None:
        self._handoffs.take_summary(summary)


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
    admitted = caveats_in(stage, redact(report.text).replace(f"{work.worktree.path}/", ""))
    finished = e.StageFinished(stage, run.head, caveats=admitted, secret=what_is_redacted(report.text))
    if stage not in WRITING_STAGES:
        return finished if report.text else e.StageFailed(stage, "it gave no report")
    if dispute := pins.dispute_in(report.text, run):
        run = work.apply(dispute)
    if problems := change.problems(run, work.worktree, stage):
        return e.StageFailed(
            stage, "\n".join([". ".join(filter(None, [problems[0], denied])), *problems[1:]])
        )
    head = work.save_branch()
    # A disputed test fails, and an honest report says so. The reviewer rules on that first.
    if not run.disputed_pins and (failure := reported_failure(stage, report.text)):
        return e.StageFailed(stage, f'its own report says "{one_line(failure, 300)}"\n{REPORTED_FAILURE}')
    unchanged = work.worktree.tree(head) == work.worktree.tree(run.base)
    return e.NothingToDo() if unchanged else replace(finished, head=head, claim=_gist(report.text, 80))


def _gist(text: str, length: int) -> str:
    """The start of its first paragraph."""
    prose = re.sub(r"(?im)^[ \t*_>-]*(?:#.*|Kind[*_]*:.*)$", "", redact(text[:8000])[:5000]).strip()
    return one_line(prose.partition("\n\n")[0], length)


def _escalation(stage: Stage, report: Report, denied: str) -> Escalation:
    asked = redact(question_asked(report.text))
    gist = _gist(asked, 400) or _gist(from_its_heading(report.text), 400) or _gist(report.text, 400)
    gist = gist or "it gave no reason"
    evidence = _joined(re.sub(r"(?m)^(#{1,4}) ", r"##\1 ", report.text), denied)
    if report.kind is ReportKind.QUESTION:
        code, message = Stop.QUESTION, f"{stage} asks ({report.question_kind}): {gist}"
    else:
        code, message = Stop.AGENT, f"{stage} cannot go on: {gist}" + (f". {denied}" if denied else "")
    options = tuple(map(redact, question_options(report.text)))
    return Escalation(code, message, evidence, options=options, question=asked[:LONGEST_QUESTION])
