"""All that Helm knows of one run. Stored records must keep opening, so a new field needs a default."""

from dataclasses import dataclass, field

from helm_tools.packet.model import Packet
from helm_tools.policy.model import Limits
from helm_tools.proof.model import Baseline, Proof
from helm_tools.review.model import Verdict
from helm_tools.run.core.state import State
from helm_tools.shared.blocker import Blocker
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


@dataclass(frozen=True)
class Repair:
    """More work on a change that was already proved."""

    cause: str
    text: str = ""
    feedback: tuple[str, ...] = ()  # the comments that it acts on
    merge: str | None = None  # a commit that the branch must take in
    asked: bool = False  # by the person, so it costs no repair
    needs_commit: bool = True


@dataclass(frozen=True)
class Reply:
    """An answer owed on the pull request. With no text, it says which commit dealt with the comment."""

    feedback: str
    text: str = ""
    head: str = ""  # when the repair began


@dataclass(frozen=True)
class Pull:
    number: int
    url: str


@dataclass(frozen=True, kw_only=True)
class Run:
    id: str
    project: str
    created_at: float
    packet: Packet
    limits: Limits = field(default_factory=Limits)  # the policy's, with this run's own budget
    environment: Environment = Environment()
    local_branch: str = ""  # differs from the packet's only when the person's own branch was adopted
    fleet: bool = False  # this is a copy: a workflow owns the run
    source: str = ""  # the issue, epic or schedule that asked for it
    closes: int | None = None  # the issue that its pull request closes

    state: State = State.QUEUED
    stage: Stage = Stage.PREPARE
    goes_alone: bool = False  # the person lets it start though a prerequisite was cancelled
    blockers: tuple[Blocker, ...] = ()
    escalation: Escalation | None = None
    wake_at: float | None = None
    waiting_since: float | None = None
    supervisor_pid: int | None = None
    cost_usd: float = 0
    cost_estimated: bool = False
    seconds: float = 0

    base: str = ""  # the newest commit of the target that the branch holds
    head: str = ""
    ports: dict[str, int] = field(default_factory=dict)
    set_up: bool = False
    needs_teardown: bool = False
    litter: tuple[str, ...] = ()  # untracked files that set-up or a plugin left, and no agent wrote
    baseline: Baseline | None = None

    in_stage: bool = False  # the stage began and did not return, so its work may be half done
    failures: dict[Stage, int] = field(default_factory=dict)
    failure: str = ""
    restarts: int = 0  # since the last progress; they cost no attempt
    just_asked: bool = False
    handoff: str = ""
    instructions: tuple[str, ...] = ()
    # For each of the latest instructions, how many chat messages the person had sent before it.
    messages_before: tuple[int, ...] = ()
    take_stock: bool = False  # the person may have changed the worktree
    authors: tuple[str, ...] = ()  # the models that served the writing stages

    proof: Proof | None = None
    flags_heard: bool = False  # in this round
    known_flags: tuple[str, ...] = ()  # those of the last passing proof, each with its tests
    described: bool = False  # the pr stage has written the pull request's text
    pushed: str = ""
    pull: Pull | None = None
    verdict: Verdict | None = None
    reviews: int = 0
    announced: int = 0  # how many of the verdicts are on the pull request
    repair: Repair | None = None
    repairs: int = 0
    handled: tuple[str, ...] = ()  # feedback that was acted on
    replies: tuple[Reply, ...] = ()

    approved_commit: str | None = None  # by a person
    merge_proved: tuple[str, str] | None = None  # a target and a head that pass together
    chases: int = 0  # times that the target moved on before the merge
    outrun_accepted: bool = False
    enqueued: str | None = None  # the commit that was handed to the forge's merge queue
    merged_commit: str | None = None

    @property
    def branch(self) -> str:
        return self.local_branch or self.packet.branch_name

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
        return self.failures.get(self.stage, 0) + 1
