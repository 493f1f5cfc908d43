"""A reviewer's decision on one commit. `schemas/verdict.schema.json` has the part that the model gives."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Criterion:
    """The answer to the packet's success criterion at the same place."""

    met: bool
    evidence: str = ""


@dataclass(frozen=True)
class Finding:
    file: str
    line: int | None
    severity: Literal["blocker", "nit"]
    text: str

    @property
    def place(self) -> str:
        if not self.file:
            return "the change as a whole"
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class FlagAnswer:
    id: str
    justified: bool
    why: str = ""


@dataclass(frozen=True)
class Verdict:
    commit: str
    verdict: Literal["approve", "fix"]
    summary: str
    criteria: tuple[Criterion, ...] = ()
    findings: tuple[Finding, ...] = ()
    flags: tuple[FlagAnswer, ...] = ()
    supersedes: str | None = None  # the commit of the verdict before this one
    models: tuple[str, ...] = ()  # those that served the replies, not those that were asked for
    base: str | None = None  # where the reviewed change starts

    @property
    def blockers(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "blocker")

    @property
    def nits(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "nit")

    @property
    def unjustified(self) -> tuple[FlagAnswer, ...]:
        return tuple(answer for answer in self.flags if not answer.justified)
