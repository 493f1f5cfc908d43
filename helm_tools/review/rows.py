"""What shows each success criterion, for wherever a person reads a verdict."""

from dataclasses import dataclass

from helm_tools.packet.model import Packet
from helm_tools.review.model import Verdict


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
