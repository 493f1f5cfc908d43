"""All that Helm knows of one run, in groups that are each replaced whole.

Stored records must keep opening, so a new field needs a default, and a name that no other group has.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import msgspec

from helm_tools.forge.model import Arrival
from helm_tools.packet.model import Packet
from helm_tools.policy.model import THE_OWNER, Limits
from helm_tools.proof.model import Baseline, Proof
from helm_tools.review.model import Pin, Verdict
from helm_tools.run.state import State
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import Stage


@dataclass(frozen=True)
class Environment:
    """The variables that the run was started with. Of a secret, only a salted digest is kept."""

    plain: dict[str, str] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    salt: str = ""
    payer: str = ""
    fingerprint: str = ""


@dataclass(frozen=True)
class Escalation:
    code: str
    message: str
    evidence: str = ""
    next_step: str = ""
    options: tuple[str, ...] = ()
    feedback: tuple[str, ...] = ()  # the colleagues' questions that the person's answer replies to
    question: str = ""  # an agent's, whole, where `message` has only its start


@dataclass(frozen=True)
class Repair:
    """More work on a change that was already proved."""

    cause: str
    text: str = ""
    feedback: tuple[str, ...] = ()  # the comments that it acts on
    merge: str | None = None  # a commit that the branch must take in
    asked: bool = False  # by the person, so it costs no repair
    needs_commit: bool = True
    of_target: bool = False  # `merge` is a commit of the target, so it is no part of the run's change
    catches_up: bool = False  # it only resolves a conflict
    is_free: bool = False  # the conflict is with Helm's own work, so it uses up no repair


@dataclass(frozen=True)
class Reply:
    """An answer owed on the pull request. With no text, it says which commit dealt with the comment."""

    feedback: str
    text: str = ""
    head: str = ""  # when the repair began
    by: str = ""  # the member who wrote the text


class Asks(StrEnum):
    """What a colleague's comment wants."""

    CHANGE = "change"
    QUESTION = "question"
    HOLD = "hold"
    NOTHING = "nothing"
    UNSURE = "unsure"  # also when the model gave no answer


@dataclass(frozen=True)
class Reading:
    digest: str  # of the text that was read
    asks: Asks


@dataclass(frozen=True)
class Caveat:
    """Something that an agent doubts, assumed or left undone."""

    stage: Stage
    text: str


@dataclass(frozen=True)
class Instructor:
    """Who gave an instruction, and when."""

    member: str = ""  # empty for the owner
    stop: str = ""  # the code of the stop that it answered


@dataclass(frozen=True)
class Landed:
    """What a run added to the target: the change between two of its commits."""

    run: str
    before: str
    last: str


@dataclass(frozen=True)
class Pull:
    number: int
    url: str


@dataclass(frozen=True)
class Stack:
    """The unmerged runs that this one is built on. `stacks.py` explains how."""

    below: tuple[str, ...] = ()
    # Of those that it sits on now; empty once it sits on none.
    trees: dict[str, str] = field(default_factory=dict)
    onto: str = ""  # the commit that the branch must hold


@dataclass(frozen=True)
class Hold:
    """What keeps the run in its state. Replaced when the state changes."""

    blockers: tuple[Blocker, ...] = ()
    escalation: Escalation | None = None
    wake_at: float | None = None
    waiting_since: float | None = None


@dataclass(frozen=True)
class Spending:
    cost_usd: float = 0
    cost_estimated: bool = False
    seconds: float = 0


@dataclass(frozen=True)
class Checkout:
    """The agents' worktree."""

    ports: dict[str, int] = field(default_factory=dict)
    set_up: bool = False
    needs_teardown: bool = False
    litter: tuple[str, ...] = ()  # untracked files that set-up or a plugin left, and no agent wrote
    take_stock: bool = False  # the person may have changed it


@dataclass(frozen=True)
class Progress:
    """The stage in hand. Replaced when the run enters a stage, or the same one again."""

    in_stage: bool = False  # the stage began and did not return, so its work may be half done
    failure: str = ""  # why it was sent back
    restarts: int = 0  # of sessions and supervisors; they cost no attempt
    just_asked: bool = False
    handoff: str = ""


@dataclass(frozen=True)
class Round:
    """One way from implementation to the gate. Replaced when a repair or a follow-up begins."""

    repair: Repair | None = None
    failures: dict[Stage, int] = field(default_factory=dict)
    unheard_answer: bool = False  # the person answered a stop that no agent follows
    flags_heard: bool = False  # by the testing stage
    testing_put_off: bool = False  # in a quick run, until the next proof has shown whether it is needed
    resolves: str | None = None  # the commit whose conflict is all that this round is for
    dispute: str = ""  # the author's case against the last verdict, for the next reviewer


@dataclass(frozen=True)
class Candidate:
    """The commit under judgment, with all that speaks for it. Replaced when the head moves."""

    head: str = ""
    proof: Proof | None = None
    verdict: Verdict | None = None
    approved: bool = False  # by a person
    outrun_accepted: bool = False  # they also accept that the target may move during the merge
    proved_with: str | None = None  # a commit of the target with which it passes too
    merge_flags: tuple[str, ...] = ()  # what a proof of the merged result raised, and nobody has answered
    carried_from: str | None = None  # the commit that was reviewed, whose own diff this one has too
    enqueued: bool = False  # in the forge's merge queue
    arrival: Arrival | None = None
    accepted: tuple[str, ...] = ()  # the blockers that the person's approval was an answer to
    approver: str = ""  # the member who approved


@dataclass(frozen=True)
class Earlier:
    """The last word on earlier commits. It is shown to people and reviewers, and authorises nothing."""

    proof: Proof | None = None
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Publication:
    """What is on the forge, and what is owed there."""

    described: bool = False  # the pr stage has written the pull request's text
    pushed: str = ""
    pull: Pull | None = None
    reviews: int = 0
    announced: int = 0  # how many of the verdicts are on the pull request
    handled: tuple[str, ...] = ()  # feedback that was acted on
    replies: tuple[Reply, ...] = ()
    readings: dict[str, Reading] = field(default_factory=dict)  # by the comment's id
    wording: tuple[str, str] = ("", "")  # digests of the title and the text that Helm last put there
    credited: str = ""  # what its text says of who answered and who approved


@dataclass(frozen=True, kw_only=True)
class Run:
    id: str
    project: str
    created_at: float
    packet: Packet
    limits: Limits = field(default_factory=Limits)  # the policy's, with this run's own budget
    environment: Environment = Environment()
    local_branch: str = ""  # differs from the packet's only when the person's own branch was adopted
    fleet: bool = False  # which back end has it; only `backend.of` and `status.rebuilt` read this
    source: str = ""  # the issue, epic or schedule that asked for it
    started_by: str = ""  # a member
    closes: int | None = None  # the issue that its pull request closes
    reverts: Landed | None = None  # then no model takes part
    goes_alone: bool = False  # the person lets it start though a prerequisite was cancelled

    state: State = State.QUEUED
    stage: Stage = Stage.PREPARE
    supervisor_pid: int | None = None
    hold: Hold = Hold()
    spent: Spending = Spending()
    checkout: Checkout = Checkout()
    progress: Progress = Progress()
    round: Round = Round()
    candidate: Candidate = Candidate()
    earlier: Earlier = Earlier()
    published: Publication = Publication()
    stack: Stack = Stack()

    base: str = ""  # where its own change starts, on the target or on the runs below it
    baseline: Baseline | None = None
    instructions: tuple[str, ...] = ()
    # For each of the latest instructions, how many chat messages the person had sent before it.
    messages_before: tuple[int, ...] = ()
    instructors: tuple[Instructor, ...] = ()  # one for each of the latest instructions
    answered_by: tuple[str, ...] = ()  # members' names, and `THE_OWNER`
    plan_approved_by: str | None = None
    steered_by: str = ""  # a member who cannot approve has shaped it, so it merges only with an approval
    caveats: tuple[Caveat, ...] = ()  # without the last verdict's nits
    authors: tuple[str, ...] = ()  # the models that served the writing stages
    known_flags: tuple[str, ...] = ()  # those of the last passing proof, each with its tests
    pins: tuple[Pin, ...] = ()  # they outlive every commit and verdict
    repairs: int = 0
    chases: int = 0  # times that the target moved on before the merge
    merged_commit: str | None = None
    merged_by_helm: bool = False  # it asked for the merge, and saw the answer

    @property
    def head(self) -> str:
        return self.candidate.head

    @property
    def last_proof(self) -> Proof | None:
        return self.candidate.proof or self.earlier.proof

    @property
    def last_verdict(self) -> Verdict | None:
        return self.candidate.verdict or self.earlier.verdict

    @property
    def approved_by(self) -> str | None:
        """Who approved the head."""
        return (self.candidate.approver or THE_OWNER) if self.candidate.approved else None

    @property
    def is_proved(self) -> bool:
        """Or needs no proof, as the packet has nothing to run."""
        return not self.packet.needs_proof or bool(self.candidate.proof and self.candidate.proof.passed)

    @property
    def open_pins(self) -> tuple[Pin, ...]:
        return tuple(pin for pin in self.pins if not pin.lifted and pin.passed_on != self.head)

    @property
    def disputed_pins(self) -> tuple[Pin, ...]:
        """Those that wait for a ruling."""
        return tuple(pin for pin in self.pins if pin.dispute and not (pin.upheld or pin.lifted))

    @property
    def needs_baseline(self) -> bool:
        return self.baseline is None and not self.packet.untested

    @property
    def branch(self) -> str:
        return self.local_branch or self.packet.branch_name

    @property
    def base_branch(self) -> str:
        """On the forge, while the run is stacked."""
        return f"{self.packet.branch_name}-base"

    @property
    def pull_target(self) -> str:
        return self.base_branch if self.stack.trees else self.packet.pr_target

    @property
    def branch_ref(self) -> str:
        """Where the person's repository has the worktree's branch, whatever they do with their own."""
        return f"refs/helm/heads/{self.id}"

    @property
    def snapshot_ref(self) -> str:
        """Where unfinished work is saved before it could be lost."""
        return f"refs/helm/runs/{self.id}"

    @property
    def attempt(self) -> int:
        return self.round.failures.get(self.stage, 0) + 1


# A record is stored flat, and each judgment names its commit. Supervisors and workers of 0.1.0 may still be
# at work on the same store, and read and write that form.

_GROUPS = ("hold", "spent", "checkout", "progress", "round", "published")


def to_stored(run: Run) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(run)
    for group in (*_GROUPS, "candidate"):
        fields |= fields.pop(group)
    earlier, head, target = fields.pop("earlier"), run.head, fields.pop("proved_with")
    return fields | {
        "proof": fields["proof"] or earlier["proof"],
        "verdict": fields["verdict"] or earlier["verdict"],
        "approved_commit": head if fields.pop("approved") else None,
        "merge_proved": [target, head] if target else None,
        "enqueued": head if fields["enqueued"] else None,
    }


def from_stored(fields: dict[str, Any]) -> Run:
    """Raises `ValueError`. Whatever names another commit than the head is not the candidate's."""
    head, words = fields.get("head", ""), {name: fields.get(name) for name in ("proof", "verdict")}
    own = {name: isinstance(word, dict) and word.get("commit") == head for name, word in words.items()}
    approved = bool(head) and fields.get("approved_commit") == head
    target, merged_head = fields.get("merge_proved") or (None, None)
    candidate = fields | {name: word if own[name] else None for name, word in words.items()}
    candidate |= {
        "approved": approved,
        "outrun_accepted": approved and fields.get("outrun_accepted", False),
        "proved_with": target if merged_head == head else None,
        "enqueued": bool(head) and fields.get("enqueued") == head,
    }
    earlier = {name: word for name, word in words.items() if not own[name]}
    groups = dict.fromkeys(_GROUPS, fields) | {"candidate": candidate, "earlier": earlier}
    return msgspec.convert(fields | groups, Run)
