"""Draws an epic's graph in text: a row for each child, and a line down from it to each that depends on it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from helm_tools.intake.epics.view import ChildView

MOST_LANES = 16
# By whether the row's own line comes in from the left, and whether the lane goes on below.
_JOINTS = {(False, True): "├", (False, False): "╰", (True, True): "┼", (True, False): "┴"}


def lanes(children: Sequence[ChildView]) -> list[str]:
    """One string for each child, all of one width. A graph too wide to read gets bullets."""
    rows = list(_rows(children))
    width = max(map(len, rows), default=0)
    return [row.ljust(width) for row in rows] if width <= 2 * MOST_LANES else ["●"] * len(rows)


def _rows(children: Sequence[ChildView]) -> Iterator[str]:
    awaited = Counter(key for child in children for key in child.after)
    open_lanes: dict[int, str] = {}
    for child in children:
        awaited.subtract(child.after)
        joined = sorted(lane for lane, key in open_lanes.items() if key in child.after)
        open_lanes = {lane: key for lane, key in open_lanes.items() if awaited[key]}
        own = joined[-1] if joined else 0
        while own in open_lanes:
            own += 1
        yield _row(own, joined, set(open_lanes))
        if awaited[child.key]:
            open_lanes[own] = child.key


def _row(own: int, joined: list[int], going_on: set[int]) -> str:
    start, cells = min(joined, default=own), []
    for lane in range(max([own, *going_on]) + 1):
        fill = "─" if start <= lane < own else " "
        if lane == own:
            mark = "●"
        elif lane in joined:
            mark = _JOINTS[lane > start, lane in going_on]
        else:
            mark = "│" if lane in going_on else fill
        cells.append(mark + fill)
    return "".join(cells).rstrip()
