"""Has a small model, with no tools, say what each new comment on the pull request asks for."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from helm_tools.forge.model import Feedback
from helm_tools.harness.model import Ending, FaultKind, Outcome, ResolvedRoute, SessionSpec
from helm_tools.harness.routes import note_outcome, small_model
from helm_tools.harness.session import run_session
from helm_tools.run import budget, environment
from helm_tools.run import events as e
from helm_tools.run.feedback import reading_of
from helm_tools.run.record import Asks
from helm_tools.run.session import watching
from helm_tools.run.state import State
from helm_tools.run.work import Work
from helm_tools.shared.data import Json
from helm_tools.shared.secrets import redact
from helm_tools.shared.templates import render
from helm_tools.shared.text import clipped, count

MOST_AT_ONCE = 20
LONGEST_COMMENT = 12_000  # in characters. The part that was cut might ask for anything
STALL_SECONDS = 120
_BROKEN = (Ending.STALLED, Ending.CRASHED)


def read(work: Work, comments: Sequence[Feedback]) -> None:
    """Store the readings of the oldest comments. If no model can serve, the run waits or has escalated."""
    comments = comments[:MOST_AT_ONCE]
    # A revert calls no model, and the person who approves it reads its comments.
    answers = [Asks.UNSURE] * len(comments) if work.run.reverts else ask(work, comments)
    if answers is None:
        return
    readings = {
        each.id: reading_of(each, Asks.UNSURE if _may_hide_more(each, asks) else asks)
        for each, asks in zip(comments, answers, strict=True)
    }
    work.apply(e.CommentsRead(readings, tuple(each.author for each in comments)))


def _may_hide_more(comment: Feedback, asks: Asks) -> bool:
    return asks is Asks.NOTHING and len(comment.text) > LONGEST_COMMENT


def ask(work: Work, comments: Sequence[Feedback]) -> list[Asks] | None:
    """None if the comments are to be read later."""
    if spent := budget.overspent(work.run, work.clock.unsaved, dollars=True):
        work.apply(e.Escalated(spent))
        return None
    route = watching.open_route(work, None)
    if route is None:
        if work.run.state is State.WAITING:
            work.rest(work.run.hold.wake_at or 0)
        return None
    work.say(f"a model is reading {count(len(comments), 'new comment')} on the pull request")
    small = small_model(route)
    outcome = _session(work, replace(route, model=small or route.model), comments)
    if watching.falls_back(work, route, small, outcome):
        outcome = _session(work, route, comments)
    gave_none = outcome.fault.kind is FaultKind.OTHER if outcome.fault else outcome.ending in _BROKEN
    if gave_none:
        note_outcome(route, outcome)
    elif not watching.ran_to_its_end(work, route, outcome):
        return None
    return _answers(outcome.structured_output or {}, len(comments))


def _session(work: Work, route: ResolvedRoute, comments: Sequence[Feedback]) -> Outcome:
    run, empty = work.run, work.folders.made("comments")
    spec = SessionSpec(
        agent="comments",
        prompt=render(
            "comments_brief.md.j2",
            folder=empty,
            task=clipped(run.packet.task, 4000),
            comments=[_as_data(number, each) for number, each in enumerate(comments, 1)],
        ),
        cwd=empty,
        folder=work.folders.logs,
        environ=os.environ,
        extra_env=environment.markers(run),
        max_usd=budget.dollars_left(run, work.policy.limits),
        route=route,
        policy=replace(work.policy, sandbox=False),  # that confines commands, and it can run none
        stall_seconds=min(STALL_SECONDS, run.limits.stall_seconds),
        json_schema=_schema(len(comments)),
        read_only=True,
        project_dir=Path(run.packet.project_dir),
    )
    return run_session(spec, watching.Watcher(work, route))


def _as_data(number: int, comment: Feedback) -> str:
    """On one line, so that nothing in it can pass for a part of the brief, or for another comment."""
    text = clipped(redact(comment.text), LONGEST_COMMENT)
    fields = {"number": number, "author": comment.author, "kind": comment.kind, "file": comment.path}
    return json.dumps(fields | {"text": text}, ensure_ascii=False)


def _schema(comments: int) -> Json:
    word = {"type": "string", "enum": [each.value for each in Asks]}
    readings = {"type": "array", "items": word, "minItems": comments, "maxItems": comments}
    return {"type": "object", "required": ["readings"], "properties": {"readings": readings}}


def _answers(answer: Json, comments: int) -> list[Asks]:
    words = answer.get("readings")
    if not isinstance(words, list) or len(words) != comments:
        return [Asks.UNSURE] * comments
    return [Asks(word) if word in list(Asks) else Asks.UNSURE for word in words]
