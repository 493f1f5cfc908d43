"""A verdict as people read it."""

import html
from dataclasses import dataclass

from helm_tools.packet.model import Packet
from helm_tools.proof.model import Proof
from helm_tools.review.model import Verdict
from helm_tools.review.rules import objections
from helm_tools.shared.templates import render
from helm_tools.shared.text import one_line, some

MOST_SHOWN = 4  # tests in one row
LONGEST_TEXT = 1200
LONGEST_COMMENT = 60_000  # GitHub refuses one of more than 65,536 characters


@dataclass(frozen=True)
class CriterionRow:
    criterion: str
    met: bool
    tests: tuple[str, ...]  # Helm saw each pass on the reviewed commit
    failed_before: tuple[str, ...]  # those of them that it saw fail on the old code

    @property
    def before(self) -> str:
        """Whether its tests failed before the change, in a few words."""
        if not self.tests:
            return "by reading only"
        if len(self.failed_before) == len(self.tests):
            return "failed before"
        if self.failed_before:
            return f"{len(self.failed_before)} of {len(self.tests)} failed before"
        return "not seen to fail before"


def criterion_rows(verdict: Verdict, packet: Packet) -> list[CriterionRow]:
    pairs = zip(packet.success_criteria, verdict.criteria, strict=False)
    return [CriterionRow(text, each.met, each.tests, each.failed_before) for text, each in pairs]


def verdict_markdown(verdict: Verdict, packet: Packet, proof: Proof | None = None, who: str = "") -> str:
    """For the pull request, whose forge defuses mentions. `who` is from `who_wrote_and_reviewed`."""
    answered = {answer.id for answer in verdict.flags}
    text = render(
        "verdict.md.j2",
        verdict=verdict,
        clean=not objections(verdict, packet, proof),
        criteria=list(zip(criterion_rows(verdict, packet), verdict.criteria, strict=False)),
        unanswered=[flag for flag in (proof.flags if proof else ()) if flag.id not in answered],
        who=who,
        line=safe_line,
    )
    return text if len(text) <= LONGEST_COMMENT else f"{text[:LONGEST_COMMENT]}…\n"


def safe_line(text: str) -> str:
    """A model's words on one line, where they can start no heading or HTML and so hide or fake nothing."""
    text = " ".join(text.split())
    text = text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
    pieces = text.split("`")
    if len(pieces) % 2 == 0 or "``" in text or "\\`" in text:  # no telling what is code
        return html.escape(text, quote=False).replace("`", "'")
    return "`".join(piece if n % 2 else piece.replace("<", "&lt;") for n, piece in enumerate(pieces))


def criteria_table(verdict: Verdict, packet: Packet) -> str:
    """One row for each criterion, for the pull request's text."""
    lines = ["| Criterion | Met | Tests that Helm saw pass | Evidence |", "|---|---|---|---|"]
    for row in criterion_rows(verdict, packet):
        tests = some([f"`{test}`" for test in row.tests], MOST_SHOWN) if row.tests else "none"
        cells = (one_line(row.criterion, 200), "yes" if row.met else "**no**", tests, row.before)
        lines.append("| " + " | ".join(safe_line(cell).replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)
