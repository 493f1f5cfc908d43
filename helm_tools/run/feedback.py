"""Decides what a comment on the pull request asks of Helm."""

import re
from collections.abc import Collection, Iterable
from enum import Enum, auto

from helm_tools.forge.model import Feedback, FeedbackKind

_QUOTED = re.compile(r"```.*?```|`[^`\n]*`|^\s*>[^\n]*|https?://\S+|<!--.*?-->", re.DOTALL | re.MULTILINE)
_NIT = re.compile(r"\W*(?:nit(?:pick|s)?\b|(?:optional|non-?blocking|minor|fyi|praise)\W*[:)\]])", re.I)
_PRAISE = re.compile(
    r"\b(?:lgtm|sgtm|ok(?:ay)?|approved?|ship it|thanks?(?: you| a lot)?|thx|nice|great|good|awesome|perfect"
    r"|looks?|to me|work|job|very|this|for|the|fix|all|now|well done|cool|1)\b|:\w+:|@[\w-]+",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"\b(?:please|(?:can|could|would|will) (?:you|we) (?!explain|tell|say|clarify|confirm)|would you mind)"
    r"(?! (?:explain|tell|say|clarify|confirm))",
    re.IGNORECASE,
)


class Asks(Enum):
    NOTHING = auto()
    A_CHANGE = auto()
    AN_ANSWER = auto()


def asks(feedback: Feedback) -> Asks:
    if feedback.own or not feedback.trusted or feedback.resolved or feedback.answered:
        return Asks.NOTHING
    if feedback.kind is FeedbackKind.CHANGES_REQUESTED:
        return Asks.A_CHANGE if feedback.standing else Asks.NOTHING
    if feedback.kind is FeedbackKind.APPROVAL or _NIT.match(feedback.text):
        return Asks.NOTHING
    if "```suggestion" in feedback.text:
        return Asks.A_CHANGE
    prose = _QUOTED.sub(" code ", feedback.text)
    if "?" in prose and not _REQUEST.search(prose):
        return Asks.AN_ANSWER
    return Asks.A_CHANGE if re.search(r"\w", _PRAISE.sub("", prose)) else Asks.NOTHING


def open_feedback(feedback: Iterable[Feedback], handled: Collection[str], kind: Asks) -> list[Feedback]:
    return [each for each in feedback if each.id not in handled and asks(each) is kind]


def quoted(feedback: Feedback) -> str:
    place = f" on {feedback.path}" + (f":{feedback.line}" if feedback.line else "") if feedback.path else ""
    return f"{feedback.author} wrote{place}:\n{feedback.text or '(a request for changes, with no text)'}"
