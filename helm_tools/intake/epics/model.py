"""An epic as the person accepted it. Stored records must keep opening, so a new field needs a default."""

from dataclasses import dataclass, field
from typing import Literal

from helm_tools.packet.model import Packet
from helm_tools.run.record import Environment


@dataclass(frozen=True)
class Child:
    key: str  # "#12", or a packet's name in a plan
    source: str  # its issue's address, or the plan's path and its name
    title: str
    packet: Packet
    after: tuple[str, ...] = ()
    issue: int | None = None
    stranger: str = ""  # its author, if they have no write access
    outside: tuple[int, ...] = ()  # issues that block it and are no part of the epic
    # These two follow the forge. All else is frozen when the graph is accepted.
    waits_for: tuple[int, ...] = ()  # those of `outside` that are open
    closed: Literal["done", "dropped"] | None = None


@dataclass(frozen=True)
class Graph:
    source: str  # the parent issue's address, or the plan's path
    title: str
    project: str
    children: tuple[Child, ...]  # each after its prerequisites
    issue: int | None = None
    template: Packet | None = None  # what the children of an issue are made from
    closed: bool = False
    notes: tuple[str, ...] = ()
    parallel: int | None = None  # what a plan asks for
    usd: float | None = None
    stack: bool = False


@dataclass(frozen=True)
class Epic:
    id: str
    graph: Graph
    parallel: int
    usd: float
    test_command: str | None = None  # the person's own, for every child
    environment: Environment = field(default_factory=Environment)
    accepted: bool = False
    cancelled: bool = False
    changed: str = ""  # how the graph differs now from the accepted one
    trouble: str = ""  # why the last attempt to move it on failed
    trouble_passes: bool = False
    trouble_since: float | None = None
    stack: bool = False  # a child starts on its prerequisites once they are ready
    settled: tuple[str, ...] = ()  # runs of a finished plan in the same file, which this budget is not for
