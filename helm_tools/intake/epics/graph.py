"""An epic's graph, and pure rules about it: its order, its cycles, and what counts as a change.

Stored graphs must keep opening, so a new field needs a default.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from helm_tools.packet.model import Packet
from helm_tools.shared.errors import BadInput

MOST_CHANGES = 8
# Fields that 0.1.0 lacked. At these values a digest leaves them out, so that an old one still fits.
_LATER_FIELDS = {"lint_commands": (), "probes": True}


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


def in_order(children: Iterable[Child]) -> tuple[Child, ...]:
    """Wave by wave, and as given within a wave."""
    given = tuple(children)
    wave = waves(given)
    return tuple(sorted(given, key=lambda child: wave[child.key]))


def waves(children: Iterable[Child]) -> dict[str, int]:
    """The length of the longest chain of prerequisites that leads to each child."""
    after = {child.key: child.after for child in children}
    wave: dict[str, int] = {}
    try:
        for key in TopologicalSorter(after).static_order():
            wave[key] = max((wave[other] + 1 for other in after[key]), default=0)
    except CycleError as error:
        cycle = " waits for ".join(reversed(error.args[1]))
        raise BadInput(
            f"the graph has a cycle: {cycle}", "remove one of those dependencies", code="cycle"
        ) from None
    return wave


def changes(accepted: Graph, now: Graph) -> str:
    """What needs accepting again. An edit to a child's text does not: the accepted text holds."""
    found = list(_changes({c.key: c for c in accepted.children}, {c.key: c for c in now.children}))
    more = [f"and {len(found) - MOST_CHANGES} more"] if len(found) > MOST_CHANGES else []
    return "; ".join(found[:MOST_CHANGES] + more)


def _changes(old: dict[str, Child], new: dict[str, Child]) -> Iterator[str]:
    yield from (f"{key} is gone" for key in old if key not in new)
    for key, child in new.items():
        if key not in old:
            yield f"{key} is new"
        elif (needs := prerequisites(child)) != prerequisites(old[key]):
            yield f"{key} now comes after {', '.join(needs) or 'nothing'}"
        elif child.packet.merge != old[key].packet.merge:
            yield f"{key} now has merge: {child.packet.merge}"


def edited(accepted: Graph, now: Graph) -> list[Child]:
    packets = {child.key: child.packet for child in accepted.children}
    return [child for child in now.children if packets.get(child.key, child.packet) != child.packet]


def prerequisites(child: Child) -> list[str]:
    return sorted(
        [*child.after, *(f"#{number}" for number in child.outside)], key=lambda key: (len(key), key)
    )


def with_news(accepted: Graph, now: Graph) -> Graph:
    """The accepted graph, with which issues are closed by now."""
    live = {child.key: child for child in now.children}
    children = (
        replace(child, closed=live[child.key].closed, waits_for=live[child.key].waits_for)
        if child.key in live
        else child
        for child in accepted.children
    )
    return replace(accepted, children=tuple(children), closed=now.closed)


def _spelled(packet: Packet | None) -> str:
    if packet is None:
        return repr(packet)
    values = ((each.name, getattr(packet, each.name)) for each in fields(packet))
    given = (f"{name}={value!r}" for name, value in values if (name, value) not in _LATER_FIELDS.items())
    return f"Packet({', '.join(given)})"


def digest(graph: Graph) -> str:
    """Covers all that a person accepts, the children's text too."""
    parts = sorted((child.key, prerequisites(child), _spelled(child.packet)) for child in graph.children)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]
