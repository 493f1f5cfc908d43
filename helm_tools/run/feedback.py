"""What the comments on a pull request ask of Helm, from how a model has read them. Every rule is pure."""

import hashlib
import re
from collections.abc import Sequence

from helm_tools.forge.model import Feedback, FeedbackKind
from helm_tools.run.record import Asks, Publication, Reading

_BARE_APPROVAL = re.compile(r"(?:lgtm|approved?|looks good(?: to me)?|ship it|\+1|:\+1:|👍|[\s.!])*", re.I)


def reading_of(comment: Feedback, asks: Asks) -> Reading:
    return Reading(hashlib.sha256(comment.text.encode(errors="replace")).hexdigest()[:16], asks)


def _asks(comment: Feedback, published: Publication) -> Asks | None:
    """None until a model has read it as it now stands."""
    if comment.own or not comment.trusted or comment.resolved:
        return Asks.NOTHING
    reading, handled = published.readings.get(comment.id), comment.id in published.handled
    if reading is None and (handled or comment.answered):
        return Asks.NOTHING
    if comment.kind is FeedbackKind.CHANGES_REQUESTED:
        return Asks.CHANGE if comment.standing else Asks.NOTHING
    if _BARE_APPROVAL.fullmatch(comment.text):
        return Asks.NOTHING
    if reading is None or reading != reading_of(comment, reading.asks):
        return None
    return Asks.NOTHING if handled else reading.asks


def unread(feedback: Sequence[Feedback], published: Publication) -> list[Feedback]:
    return [each for each in feedback if _asks(each, published) is None]


def open_feedback(feedback: Sequence[Feedback], published: Publication, kind: Asks) -> list[Feedback]:
    """`feedback` is oldest first."""
    return [
        each
        for place, each in enumerate(feedback)
        if _asks(each, published) is kind
        and not any(_ends(kind, each, later) for later in feedback[place + 1 :])
    ]


def _ends(kind: Asks, comment: Feedback, later: Feedback) -> bool:
    """Whatever its author says next ends a hold. A comment that may ask for anything needs their approval."""
    if later.own or later.author != comment.author:
        return False
    approves = later.kind is FeedbackKind.APPROVAL or bool(
        later.text and _BARE_APPROVAL.fullmatch(later.text)
    )
    return kind is Asks.HOLD or (kind is Asks.UNSURE and approves)


def quoted(feedback: Feedback) -> str:
    place = f" on {feedback.path}" + (f":{feedback.line}" if feedback.line else "") if feedback.path else ""
    return f"{feedback.author} wrote{place}:\n{feedback.text or '(a request for changes, with no text)'}"
