"""A packet in normal form. `schemas/context-packet.md` explains each field."""

from dataclasses import dataclass, field
from typing import Literal

MergeChoice = Literal["when_clean", "ask"]


@dataclass(frozen=True)
class Budget:
    """None leaves the limit to the policy."""

    usd: float | None = None
    minutes: float | None = None


@dataclass(frozen=True)
class Packet:
    task: str
    project_dir: str
    success_criteria: tuple[str, ...]
    constraints: tuple[str, ...]
    branch_name: str
    test_command: str
    pr_target: str
    merge: MergeChoice = "when_clean"
    setup_command: str | None = None
    protected_paths: tuple[str, ...] = ()
    approve_plan: bool = False
    budget: Budget = Budget()
    after: tuple[str, ...] = ()
    allow_no_change: bool = False
    junit_xml: str | None = None
    test_paths: tuple[str, ...] = ()
    tolerated_failures: tuple[str, ...] = ()
    test_timeout_seconds: float = 3600
    quick_test_command: str | None = None
    full_suite: Literal["local", "checks"] = "local"
    teardown_command: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    quick: bool = False
    context: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    lint_commands: tuple[str, ...] = ()
    probes: bool = True

    @property
    def untested(self) -> bool:
        return self.test_command == "none"

    @property
    def needs_proof(self) -> bool:
        return bool(self.lint_commands) or not self.untested
