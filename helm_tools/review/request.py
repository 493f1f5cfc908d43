"""What a review is given, and what comes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.harness.model import Outcome, ResolvedRoute
from helm_tools.packet.model import Packet
from helm_tools.policy.model import Policy
from helm_tools.proof.model import Proof
from helm_tools.review.model import Pin, Verdict
from helm_tools.review.scratch import Workshop


@dataclass(frozen=True, kw_only=True)
class ReviewRequest:
    repo: Repo
    base: str  # the target's commit; the change starts where `commit` leaves its history
    commit: str
    packet: Packet
    folder: Path  # keeps the log and the brief, and holds the checkout meanwhile; one review at a time
    environ: Mapping[str, str]
    max_usd: float
    proof: Proof | None = None
    previous: Verdict | None = None
    # The commit that was merged in, if all since `previous` is about that conflict.
    resolves: str | None = None
    instructions: tuple[str, ...] = ()  # what the person has said since the packet, oldest first
    context_files: tuple[Path, ...] = ()  # what the person supplied with the task
    account: str = ""  # the author's own description, and what it admits
    pins: tuple[Pin, ...] = ()
    to_rule_on: tuple[Pin, ...] = ()  # disputed ones; then the rulings are all that counts of the answer
    dispute: str = ""  # the author's case against the earlier verdict
    refused: str = ""  # why the last answer was no verdict
    workshop: Workshop | None = None  # without one, the reviewer runs no command
    extra_env: Mapping[str, str] = field(default_factory=dict)
    route: ResolvedRoute = field(default_factory=ResolvedRoute)
    policy: Policy = field(default_factory=Policy)


@dataclass(frozen=True)
class Reviewed:
    verdict: Verdict | None
    outcome: Outcome
    problem: str = ""  # why there is no verdict
