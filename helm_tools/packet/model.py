"""A packet in normal form. `schemas/context-packet.md` explains each field."""

import re
import socket
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Literal

MergeChoice = Literal["when_clean", "ask"]
_PLACEHOLDER = re.compile(r"\$\{(HELMCTL_RUN|PORT(?:_\w+)?)\}")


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


def free_ports(packet: Packet) -> dict[str, int]:
    names = {name for value in packet.env.values() for name in _PLACEHOLDER.findall(value)} - {"HELMCTL_RUN"}
    with ExitStack() as held:  # all at once, so that no two are the same
        servers = {name: held.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names}
        return {name: server.getsockname()[1] for name, server in servers.items()}


def is_per_run(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value))


def with_placeholders_filled(packet: Packet, run_id: str, ports: Mapping[str, int]) -> dict[str, str]:
    values = {"HELMCTL_RUN": run_id} | {name: str(port) for name, port in ports.items()}
    return {name: _PLACEHOLDER.sub(lambda m: values[m[1]], text) for name, text in packet.env.items()}
