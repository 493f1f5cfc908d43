"""A run's stages. One is done only if it was done for the commit in hand."""

from collections import Counter

from helm_tools.history.usage import usage
from helm_tools.run.registry import Status
from helm_tools.run.state import State
from helm_tools.shared.data import Json
from helm_tools.shared.stage import Stage
from helm_tools.shared.times import iso
from helm_tools.store import events

_IN_TURN = (Stage.DISCOVERY, Stage.PLANNING, Stage.IMPLEMENTATION, Stage.TESTING)


def stages(status: Status) -> list[Json]:
    spent = {each.name: each for each in usage(["stage"], run=status["id"]).by["stage"]}
    marks = events.read(status["id"], kinds=["stage_started", "proved"])
    visits = Counter(mark.data.get("stage") for mark in marks)
    began = {mark.data.get("stage"): mark.at for mark in reversed(marks)}
    skipped = _skipped(status, {str(mark.data.get("stage")): mark.id for mark in marks})
    order = list(Stage)
    reached = len(order) if status["state"] == State.MERGED else order.index(status["stage"])

    def progress(place: int) -> str:
        if place < reached:
            return "skipped" if order[place] in skipped else "done"
        return "here" if place == reached else "ahead"

    return [
        {
            "name": stage,
            "progress": progress(place),
            "visits": visits[stage],
            "began_at": iso(began[stage]) if stage in began else None,
            "cost_usd": spent[stage].cost_usd if stage in spent else 0,
            "minutes": spent[stage].minutes if stage in spent else 0,
        }
        for place, stage in enumerate(order)
    ]


def _skipped(status: Status, last_began: dict[str, int]) -> set[Stage]:
    """Those that never began, or not since an earlier one began again; and judgments of another commit."""
    found, latest = set(), 0
    for stage in _IN_TURN:
        if last_began.get(stage, 0) <= latest:
            found.add(stage)
        latest = max(latest, last_began.get(stage, 0))
    for stage, judgment in ((Stage.PROVE, status["proof"]), (Stage.REVIEW, status.get("verdict"))):
        if not judgment or judgment["commit"] != status["head"]:
            found.add(stage)
    return found
