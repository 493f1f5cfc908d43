"""Decides what a stage came to, once its subagent has returned."""

import re

from helm_tools.hooks.artifact import Report, ReportKind, question_options, read_report, reminder
from helm_tools.run.core import events as e
from helm_tools.run.core.record import Escalation
from helm_tools.run.session.agent import ASKED_TWICE, Agent
from helm_tools.run.stored import artifacts
from helm_tools.run.work import Work
from helm_tools.run.workplace import change
from helm_tools.shared.stage import ARTIFACTS, WRITING_STAGES, Stage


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
            "question", f"{stage} asks ({report.question_kind}): {gist}", evidence, options=options
        )
    return Escalation(
        "agent",
        f"{stage} cannot go on: {gist}" + (f". {denied}" if denied else ""),
        evidence,
        options=options,
    )
