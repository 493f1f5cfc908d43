"""Works out which reviews still stand, and which feedback Helm has answered."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from helm_tools.forge.model import Feedback, FeedbackKind

_DECISIONS = (FeedbackKind.APPROVAL, FeedbackKind.CHANGES_REQUESTED)


def reply_key(feedback: Feedback) -> str:
    return f"reply:{feedback.id}"


def with_standing(said: Iterable[Feedback], keys: Collection[str | None]) -> tuple[Feedback, ...]:
    """`said` has `standing` on each decision that is not dismissed. `keys` are those that Helm signed."""
    ordered = sorted(said, key=lambda item: item.at)
    latest = {(item.author, item.own): item.id for item in ordered if item.kind in _DECISIONS}
    return tuple(
        replace(
            item,
            standing=item.standing and latest.get((item.author, item.own)) == item.id,
            answered=reply_key(item) in keys,
        )
        for item in ordered
    )
