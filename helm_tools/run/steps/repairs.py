"""Turns the gate's blockers into one repair."""

from collections.abc import Sequence

from helm_tools.forge.model import CheckState, Forge
from helm_tools.review.rules import repair_text
from helm_tools.run.core.feedback import Asks, open_feedback, quoted
from helm_tools.run.core.gate import MergeFacts, Remedy, remedy_for
from helm_tools.run.core.record import Repair
from helm_tools.shared.blocker import Blocker

MOST_LOGS = 3


def repair_for(facts: MergeFacts, blockers: Sequence[Blocker], forge: Forge | None) -> Repair:
    """All that is wrong now is mended in one round."""
    causes = {each.code: each.message for each in blockers if remedy_for(each) is Remedy.REPAIR}
    if list(causes) == ["unread_message"]:
        return Repair("the person sent a message", asked=True, needs_commit=False)
    run = facts.run
    comments = open_feedback(facts.feedback, run.handled, Asks.A_CHANGE)
    red = [check for check in facts.checks if check.state is CheckState.RED][:MOST_LOGS]
    parts = [repair_text(run.verdict, run.packet)] if run.verdict and "fix_requested" in causes else []
    parts += [f'The check "{check.name}" failed:\n{forge.check_log(check)}' for check in red if forge]
    parts += [quoted(comment) for comment in comments]
    return Repair(
        cause="; ".join(causes.values()),
        text="\n\n".join(parts),
        feedback=tuple(comment.id for comment in comments),
        merge=facts.target if "conflict" in causes else None,
        needs_commit=bool(causes.keys() - {"feedback", "unread_message"}),
    )
