"""The epics as the board shows them: each task's reason in words, and the graph as Graphviz lays it out."""

import threading
from collections.abc import Mapping
from functools import lru_cache

import msgspec

from helm_tools.intake.epics.view import (
    SUCCEEDED,
    UNSTARTED,
    ChildView,
    EpicState,
    EpicView,
    Unstarted,
    all_epics,
)
from helm_tools.run import registry
from helm_tools.run.state import State
from helm_tools.shared.data import Json
from helm_tools.shared.text import some
from helm_tools.web.call import Call

CARD_WIDTH, CARD_HEIGHT = 156, 94  # in pixels; two cards fit side by side on a phone
MOST_EDGES = 300  # more could not be followed, and take Graphviz seconds
_INCH = 72  # Graphviz takes sizes in inches, and gives places in points
_ONE_AT_A_TIME = threading.Lock()  # Graphviz keeps its state in globals
_PLAINLY: dict[str, str] = {
    State.MERGED: "it has merged",
    State.UNCHANGED: "there was nothing to change",
    State.CANCELLED: "it was cancelled",
    State.RUNNING: "it is at work",
    State.QUEUED: "it waits for a slot",
    State.PAUSED: "it is paused",
    State.INTERRUPTED: "its supervisor died, and nothing is lost",
}
Edge = tuple[int, int]  # the places of two children, the prerequisite first


def epics(_: Call) -> list[Json]:
    return list(map(_shown, all_epics()))


def _shown(view: EpicView) -> Json:
    places = {child.key: place for place, child in enumerate(view.children)}
    edges = tuple((places[key], places[child.key]) for child in view.children for key in child.after)
    by_key = {child.key: child for child in view.children}
    children = [msgspec.to_builtins(each) | {"reason": reason(view, each, by_key)} for each in view.children]
    drawn = layout(len(places), edges) if 0 < len(edges) <= MOST_EDGES else None
    return {**msgspec.to_builtins(view), "children": children, "layout": drawn}


def reason(view: EpicView, child: ChildView, children: Mapping[str, ChildView]) -> str:
    """Why the task stands where it does."""
    if child.state in (Unstarted.NEXT, Unstarted.PENDING):
        said = [_before_its_start(view, child, children), child.note]
    elif child.state == State.READY:
        approver = registry.status_of(str(child.run)).get("approved_by")
        said = [f"it was approved by {approver}" if approver else "it is ready for approval", child.caution]
    elif child.state == State.CANCELLED:
        said = [_PLAINLY[child.state], child.note]
    else:
        said = [child.note or _PLAINLY.get(child.state, f"it is {child.state}"), child.caution]
    below = [
        each.key for each in children.values() if each.run in child.below and each.state not in SUCCEEDED
    ]
    if below and child.state not in (*SUCCEEDED, *UNSTARTED):
        said.append(f"it is stacked on {some(below)}")
    return "; ".join(filter(None, said))


def _before_its_start(view: EpicView, child: ChildView, children: Mapping[str, ChildView]) -> str:
    if view.state is EpicState.CANCELLED:
        return "it will not start, as the epic is cancelled"
    if child.state == Unstarted.NEXT:
        return f"it cannot start: {view.reason}" if view.reason else "it is next to start"
    met = (*SUCCEEDED, State.READY) if view.stack else SUCCEEDED
    unmet = [key for key in child.after if children[key].state not in met] or list(child.after)
    return f"it waits for {some(unmet, 12)} to {'be ready' if view.stack else 'merge'}"


@lru_cache(maxsize=64)
def layout(count: int, edges: tuple[Edge, ...]) -> Json:
    """In pixels from the top left. An edge's `curve` is a start, then three points for each Bézier piece."""
    import pygraphviz

    with _ONE_AT_A_TIME:
        graph = pygraphviz.AGraph(directed=True, nodesep=20 / _INCH, ranksep=40 / _INCH)
        size = {"width": CARD_WIDTH / _INCH, "height": CARD_HEIGHT / _INCH}
        graph.add_nodes_from(range(count), shape="box", fixedsize=True, label="", **size)
        graph.add_edges_from(edges, arrowsize=0.6)
        graph.layout("dot")
        *_, width, height = map(float, graph.graph_attr["bb"].split(","))
        centres = [graph.get_node(place).attr["pos"] for place in range(count)]
        splines = [graph.get_edge(*edge).attr["pos"].removeprefix("e,").split() for edge in edges]

    def point(text: str) -> tuple[float, float]:
        x, y = map(float, text.split(","))
        return x, round(height - y, 2)

    return {
        "width": width,
        "height": height,
        "card": (CARD_WIDTH, CARD_HEIGHT),
        "centres": list(map(point, centres)),
        "edges": [
            {"from": first, "to": then, "curve": list(map(point, curve)), "tip": point(tip)}
            for (first, then), (tip, *curve) in zip(edges, splines, strict=True)
        ],
    }
