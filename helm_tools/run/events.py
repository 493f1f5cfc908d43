"""What can happen to a run. `line` is what its log says; an event with none is not logged."""

from dataclasses import dataclass, field
from typing import dataclass_transform

from helm_tools.forge.model import Arrival
from helm_tools.policy.model import Limits
from helm_tools.proof.model import Baseline, Proof
from helm_tools.review.model import Pin, Ruling, Verdict
from helm_tools.run.record import Environment, Escalation, Pull, Reading, Repair, Stack
from helm_tools.shared.errors import Blocker
from helm_tools.shared.secrets import MARK
from helm_tools.shared.stage import Stage


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Event:
    """Each kind of event is a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    @property
    def line(self) -> str:
        return ""


class Fact(Event):
    """Something that is so, and is recorded even if the person has stopped the run meanwhile."""


class Command(Event):
    """A command from a person."""

    by: str = field(default="", kw_only=True)  # a member's name; empty for the owner

    @property
    def who(self) -> str:
        return self.by or "a person"

    @property
    def _by_member(self) -> str:
        return f" by {self.by}" if self.by else ""


class Admitted(Event):
    pass


class Supervised(Fact):
    pid: int


class Held(Event):
    blockers: tuple[Blocker, ...]

    @property
    def line(self) -> str:
        return f"queued: {self.blockers[0].message}"


class Revived(Event):
    line = "its supervisor was gone; carrying on"


class Branched(Fact):
    base: str
    head: str
    ports: dict[str, int] = field(default_factory=dict)
    pushed: str = ""  # where origin has an adopted branch

    @property
    def line(self) -> str:
        return f"worktree made from {self.head:.7}"


class SettingUp(Fact):
    """One of the packet's commands is about to run, in either checkout."""


class SetUp(Fact):
    pass


class Littered(Fact):
    """The untracked files that stay out of the commits."""

    litter: tuple[str, ...]


class TornDown(Fact):
    pass


class WorktreeRemade(Fact):
    line = "the worktree was gone, and was made again from the branch"


class Prepared(Event):
    pass


class BaselineTaken(Fact):
    baseline: Baseline

    @property
    def line(self) -> str:
        if self.baseline.receipt.green:
            return "baseline: the suite passes on the target"
        count = len(self.baseline.failing)
        return "baseline: the suite is red on the target" + (f" ({count} failing)" if count else "")


class Spent(Fact):
    usd: float = 0
    seconds: float = 0
    estimated: bool = False
    author: str | None = None


class Allotted(Fact):
    """Its epic lends it money, or takes back what it is not using."""

    usd: float

    @property
    def line(self) -> str:
        return f"its share of the epic's budget is now ${self.usd:.2f}"


class StageStarted(Event):
    stage: Stage
    attempt: int

    @property
    def line(self) -> str:
        return f"{self.stage} started" + (f" (attempt {self.attempt})" if self.attempt > 1 else "")


class StageFinished(Event):
    stage: Stage
    head: str
    claim: str = ""
    caveats: tuple[str, ...] | None = None  # None leaves the stage's earlier ones
    secret: str = ""  # what kind its report held

    @property
    def redaction(self) -> str:
        return f". It held {self.secret}, which Helm has replaced with {MARK}" if self.secret else ""

    @property
    def line(self) -> str:
        return f"{self.stage} finished" + (f', saying "{self.claim}"' if self.claim else "") + self.redaction


class StageFailed(Event):
    stage: Stage
    reason: str

    @property
    def line(self) -> str:
        return f"{self.stage} sent back: {self.reason.partition(chr(10))[0]}"


class NothingToDo(Event):
    line = "unchanged: there was nothing to do"


class HandedOff(Fact):
    text: str
    line = "the context was compacted; its handoff is saved"


class Restarted(Event):
    code: str
    reason: str

    @property
    def line(self) -> str:
        return f"session ended early: {self.reason}"


class Escalated(Event):
    escalation: Escalation
    blockers: tuple[Blocker, ...] = ()


class Waiting(Event):
    blockers: tuple[Blocker, ...]
    since: float
    wake_at: float | None = None

    @property
    def line(self) -> str:
        return f"waiting: {'; '.join(blocker.message for blocker in self.blockers)}"


class Woke(Event):
    pass


class Proved(Event):
    """`proof` is None when the packet has nothing to run. `trouble` is what the testing stage hears."""

    base: str
    proof: Proof | None
    trouble: str = ""
    closes: tuple[str, ...] = ()  # the paths of the pinned tests that it shows unchanged and passing
    lacks_named_tests: bool = False  # of a verdict that was carried over

    @property
    def line(self) -> str:
        proof = self.proof
        if proof is None:
            return "unproved: the packet has no test command"
        if any(each.blocks for each in proof.lint):
            return f"Helm sent {proof.commit:.7} back for {proof.reason}"
        if proof.untested and proof.passed:
            return f"unproved: Helm linted {proof.commit:.7}, but the packet has no test command"
        if not proof.passed:
            return f"Helm ran the suite on {proof.commit:.7}, and it did not pass: {proof.reason}"
        flags = "".join(f", flag {flag.id}" for flag in proof.flags)
        old = "".join(f"; `{each.command}` fails on the target too" for each in proof.lint if not each.passed)
        return f"Helm ran the suite on {proof.commit:.7}: passed, evidence {proof.evidence}{flags}{old}"


class Published(Fact):
    commit: str
    pull: Pull | None
    wording: tuple[str, str] = ("", "")

    @property
    def line(self) -> str:
        return f"pushed {self.commit:.7}: {self.pull.url}" if self.pull else ""


class Arrived(Fact):
    commit: str
    how: Arrival


class Reviewed(Event):
    verdict: Verdict

    @property
    def line(self) -> str:
        summary = " ".join(self.verdict.summary.split())
        return f"review of {self.verdict.commit:.7}: {self.verdict.verdict}. {summary:.200}"


class Pinned(Fact):
    """A new pin, or one whose file has joined or left the branch."""

    pin: Pin

    @property
    def line(self) -> str:
        is_new = not (self.pin.blob or self.pin.lifted)
        return f"pinned {self.pin.path}: Helm saw it fail on {self.pin.commit:.7}" if is_new else ""


class Disputed(Event):
    text: str
    paths: tuple[str, ...] = ()  # of pinned tests

    @property
    def line(self) -> str:
        return (
            f"the author disputes {', '.join(self.paths) or 'the review'}: {' '.join(self.text.split()):.200}"
        )


class Ruled(Event):
    rulings: tuple[Ruling, ...]

    @property
    def line(self) -> str:
        said = (
            f"{each.test} {'stands' if each.upheld else 'is wrong'}: {each.why:.200}" for each in self.rulings
        )
        return f"ruling: {' '.join('; '.join(said).split()) or 'the reviewer gave none'}"


class Announced(Fact):
    """The newest verdict and the replies that were owed are on the pull request."""

    credited: str = ""


class CommentsRead(Fact):
    readings: dict[str, Reading]
    authors: tuple[str, ...]

    @property
    def line(self) -> str:
        pairs = zip(self.authors, self.readings.values(), strict=True)
        return "read " + "; ".join(f"a comment by {author} as: {each.asks}" for author, each in pairs)


class RepairStarted(Event):
    repair: Repair
    blockers: tuple[Blocker, ...] = ()

    @property
    def line(self) -> str:
        return f"{'follow-up' if self.repair.asked else 'repair'}: {self.repair.cause}"


class HeadMoved(Event):
    head: str
    why: str
    pushed: str | None = None  # where the forge's branch is, if someone else moved it
    chased: bool = False
    base: str | None = None  # the commit of the target that it took in

    @property
    def line(self) -> str:
        return f"{self.why}; now at {self.head:.7}"


class StackedOn(Fact):
    """It conflicts with this run, and a third needs both."""

    lower: str

    @property
    def line(self) -> str:
        return f"now stacked on {self.lower}, as the two conflict and a later task needs both"


class Stacked(Fact):
    stack: Stack
    base: str


class Restacked(Event):
    head: str
    onto: str
    same_diff: bool

    @property
    def line(self) -> str:
        diff = "is unchanged" if self.same_diff else "has changed, so it is reviewed again"
        return f"updated onto {self.onto}; now at {self.head:.7}. Its own diff {diff}"


class StockTaken(Event):
    pass


class SentTo(Event):
    stage: Stage


class MergeProved(Event):
    target: str
    head: str
    flags: tuple[str, ...] = ()

    @property
    def line(self) -> str:
        return f"the target moved to {self.target:.7}; the merged result passes too"


class Outrun(Event):
    line = "the target moved again before the merge"


class Enqueued(Fact):
    commit: str
    line = "handed to the merge queue"


class Dequeued(Fact):
    line = "out of the merge queue"


class Ready(Event):
    blockers: tuple[Blocker, ...]

    @property
    def line(self) -> str:
        return f"ready: {'; '.join(blocker.message for blocker in self.blockers)}"


class Unsettled(Event):
    line = "the pull request has changed; looking again"


class Merged(Fact):
    commit: str
    by_helm: bool

    @property
    def line(self) -> str:
        return f"merged as {self.commit:.7}" + ("" if self.by_helm else ", as the forge reports")


class Cancelled(Command):
    why: str = "by a person"

    @property
    def line(self) -> str:
        return f"cancelled: {self.why}"


class Paused(Command):
    @property
    def line(self) -> str:
        return f"paused by {self.who}"


class Resumed(Command):
    limits: Limits
    answer: str = ""
    environment: Environment | None = None
    messages_before: int = 0

    @property
    def line(self) -> str:
        return f"resumed{self._by_member}" + (
            f", with the answer: {self.answer:.2000}" if self.answer else ""
        )


class Approved(Command):
    commit: str

    @property
    def line(self) -> str:
        return f"{self.who} approved {self.commit:.7}"


class PlanApproved(Command):
    secret: str = ""  # what kind they typed into it

    @property
    def line(self) -> str:
        held = f". It holds {self.secret}, which the agents get as typed" if self.secret else ""
        return f"{self.who} approved the plan{held}"


class PinsLifted(Command):
    path: str = ""  # one open pin; without it, those that a reviewer upheld

    @property
    def line(self) -> str:
        return f"{self.who} lifted {f'the pin {self.path}' if self.path else 'the disputed pins'}"


class Steered(Command):
    """A member who cannot approve is about to change what the run does."""

    @property
    def line(self) -> str:
        return f"{self.who} steers it, so its merge now waits for an approval"


class Revised(Command):
    text: str
    messages_before: int = 0

    @property
    def line(self) -> str:
        return f"follow-up{self._by_member}: {self.text:.2000}"
