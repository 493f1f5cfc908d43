"""Decides what a stage came to, once its subagent has returned."""

import re

from helm_tools.hooks.artifact import Ending, EndingKind, question_options, read_ending, reminder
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
    ending = read_ending(stage, messages)
    denied = f"Claude Code denied these calls: {', '.join(agent.denied[:10])}" if agent.denied else ""
    if ending.kind is EndingKind.QUESTION and not ending.valid_question:
        return e.StageFailed(stage, reminder(stage, ending.text) or "")
    if agent.asked_twice(messages):
        return e.StageFailed(stage, ASKED_TWICE)
    if ending.kind in (EndingKind.QUESTION, EndingKind.ESCALATION):
        return e.Escalated(_escalation(stage, ending, denied))
    if ending.text:
        artifacts.save(run.id, ARTIFACTS[stage], ending.text + "\n")
    if stage not in WRITING_STAGES:
        return e.StageFinished(stage, run.head) if ending.text else e.StageFailed(stage, "it gave no report")
    if problems := change.problems(run, work.worktree, stage):
        return e.StageFailed(
            stage, "\n".join([". ".join(filter(None, [problems[0], denied])), *problems[1:]])
        )
    head = work.worktree.head()
    unchanged = work.worktree.tree(head) == work.worktree.tree(run.base)
    return e.NothingToDo() if unchanged else e.StageFinished(stage, head, _gist(ending, 80))


def _gist(ending: Ending, length: int) -> str:
    """The start of its first paragraph."""
    prose = re.sub(r"(?im)^[ \t*_>-]*(?:#.*|Kind[*_]*:.*)$", "", ending.text[:5000]).strip()
    line = " ".join(prose.partition("\n\n")[0].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def _escalation(stage: Stage, ending: Ending, denied: str) -> Escalation:
    gist = _gist(ending, 400) or "it gave no reason"
    evidence = "\n\n".join(filter(None, [re.sub(r"(?m)^(#{1,4}) ", r"##\1 ", ending.text), denied]))
    options = tuple(question_options(ending.text))
    if ending.kind is EndingKind.QUESTION:
        return Escalation(
            "question", f"{stage} asks ({ending.question_kind}): {gist}", evidence, options=options
        )
    return Escalation(
        "agent",
        f"{stage} cannot go on: {gist}" + (f". {denied}" if denied else ""),
        evidence,
        options=options,
    )
