"""A reviewer's decision on one commit. `schemas/verdict.schema.json` has the part that the model gives."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Criterion:
    """The answer to the packet's success criterion at the same place."""

    met: bool
    evidence: str = ""
    tests: tuple[str, ...] = ()  # those that show it, as the proof's receipts name them
    failed_before: tuple[str, ...] = ()  # those of them that Helm saw fail on the old code


@dataclass(frozen=True)
class Reproduction:
    """A new test file that shows a blocker."""

    path: str
    content: str
    failing: tuple[str, ...] = ()  # the tests in it that Helm saw fail; none if Helm did not run it

    @property
    def mode(self) -> str:
        """As git writes it. A script's runner may start it as a program."""
        return "100755" if self.content.startswith("#!") else "100644"


@dataclass(frozen=True)
class Finding:
    file: str
    line: int | None
    severity: Literal["blocker", "nit"]
    text: str
    test: Reproduction | None = None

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
class Ruling:
    """On a pinned test that the author disputes."""

    test: str  # its path
    upheld: bool
    why: str = ""


@dataclass(frozen=True)
class Pin:
    """A reviewer's test that Helm saw fail. No commit merges unless it passes there unchanged."""

    test: Reproduction
    objection: str  # the reviewer's words
    commit: str  # on which it failed
    blob: str = ""  # git's id of the file, once it has joined the branch
    passed_on: str = ""  # the last commit whose proof showed it unchanged and passing
    dispute: str = ""  # the author's case against it
    upheld: str = ""  # a reviewer's answer to that dispute
    lifted: str = ""  # by whom and why; it then binds nothing

    @property
    def path(self) -> str:
        return self.test.path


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
    rulings: tuple[Ruling, ...] = ()

    @property
    def blockers(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "blocker")

    @property
    def nits(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "nit")

    @property
    def unjustified(self) -> tuple[FlagAnswer, ...]:
        return tuple(answer for answer in self.flags if not answer.justified)
