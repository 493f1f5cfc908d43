"""What the gate knows when it decides. `pulls.py` gathers it."""

from dataclasses import dataclass, field

from helm_tools.forge.model import CI, Feedback, Mergeable, PullRequest, Rules
from helm_tools.policy.model import Policy
from helm_tools.run.record import Run
from helm_tools.run.state import State
from helm_tools.shared.errors import Blocker

Objection = tuple[str, str] | None  # the fact and the next step


@dataclass(frozen=True)
class Below:
    """A run that this one is stacked on, and that has not merged."""

    id: str
    state: State
    head: str
    tree: str | None  # None unless its change is proved and reviewed, and stands still


@dataclass(frozen=True, kw_only=True)
class MergeFacts:
    run: Run
    target: str
    holds_target: bool
    pull: PullRequest | None  # None where Helm knows no forge
    base_on_target: bool = True
    policy: Policy = field(default_factory=Policy)
    rules: Rules = field(default_factory=Rules)
    ci: CI = field(default_factory=CI)
    red_on_target: frozenset[str] = frozenset()  # the keys of red checks that are red there too
    fixed_on_target: frozenset[str] = frozenset()  # and of those that were, since the branch's base
    target_red: Blocker | None = None
    feedback: tuple[Feedback, ...] = ()
    protected_changes: tuple[str, ...] = ()
    unread_message: bool = False
    below: tuple[Below, ...] = ()
    stack_moved: bool = False
    meets_own_merge: bool = False  # since its base, Helm itself has merged a change to one of its files
    just_proved: bool = False  # its merge with the target, in this turn

    @property
    def head(self) -> str:
        return self.run.head

    @property
    def person_approved(self) -> bool:
        return self.run.candidate.approved

    @property
    def approve_command(self) -> str:
        return f"helmctl approve {self.run.id} --commit {self.head:.12}"

    def mergeable(self, state: Mergeable) -> bool:
        return self.pull is not None and self.pull.mergeable is state
