"""What passes through Temporal. Stored histories hold these, so a new field needs a default."""

from dataclasses import dataclass, field
from typing import Any

RUN_WORKFLOW = "helm-run"
WORKFLOWS_QUEUE = "helm"
PREREQUISITE_CANCELLED = "PrerequisiteCancelled"  # the one order that a workflow gives itself


def shared_queue(labels: list[str]) -> str:
    return "+".join(["helm-shifts", *sorted(labels)])


def own_queue(worker: str) -> str:
    return f"helm-shifts@{worker}"


def control_queue(worker: str) -> str:
    return f"helm-control@{worker}"


def workflow_id(run_id: str) -> str:
    return f"helm-run-{run_id}"


@dataclass
class Line:
    kind: str
    text: str
    data: dict[str, Any] = field(default_factory=dict)


@dataclass
class Message:
    id: str
    text: str
    delivered: bool = False


@dataclass
class Order:
    """A person's command: the name of its event, and the event's fields."""

    id: str
    kind: str
    fields: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # artifacts that the person edited


@dataclass
class Lease:
    """Who may act for a run. Each try of each shift has its own, and only the newest holds."""

    run: str
    origin: str
    epoch: int = 0
    attempt: int = 0
    worker: str = ""


@dataclass
class Progress:
    """The workflow keeps `record` without reading it, so a change to Helm's rules cannot break a replay."""

    record: str
    status: dict[str, Any]
    wake_at: float | None = None
    lines: list[Line] = field(default_factory=list)
    delivered: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    leaving: bool = False  # its worker takes no more shifts
    refused: bool = False  # its worker could not begin the shift, or read the order; `lines` says why


@dataclass
class Standing:
    """What a shift at work must know."""

    holds: bool
    halted: bool = False  # it is still the holder, but must stop for a person's order
    messages: list[Message] = field(default_factory=list)


@dataclass
class Job:
    id: str
    origin: str
    packet: str
    record: str
    status: dict[str, Any]
    takeover_seconds: float
    labels: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    revision: int = 0
    epoch: int = 0
    worker: str = ""  # whose disk holds the newest work
    stays: bool = False  # whether that worker is asked first
    untidy: bool = False
    nudged: bool = False  # someone wants its pull request looked at now
    idle: int = 0  # shifts in a row that only looked
    wake_at: float | None = None
    lines: list[Line] = field(default_factory=list)  # the newest of them
    line_count: int = 0
    texts: dict[str, str] = field(default_factory=dict)
    messages: list[Message] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    obeyed: list[str] = field(default_factory=list)  # or refused
    refusals: dict[str, str] = field(default_factory=dict)  # why, by the order's id


@dataclass
class WorkerState:
    name: str
    capacity: int
    labels: list[str]
    runs: list[str]
    draining: bool
