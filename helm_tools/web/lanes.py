"""The front page: each lane's first runs, and the totals. It reads no more rows than it shows."""

from itertools import islice

from helm_tools.chat.seats import seat_named
from helm_tools.run import registry
from helm_tools.run.registry import Status
from helm_tools.run.state import ENDED, NEEDS_PERSON, SUPERVISED, State
from helm_tools.shared.data import Json
from helm_tools.shared.errors import BadInput
from helm_tools.store import runs
from helm_tools.web.call import Call
from helm_tools.web.detail import earlier_tasks

PAGE = 12
LANES = {
    "needs_you": (*NEEDS_PERSON, State.INTERRUPTED),
    "working": (State.RUNNING,),
    "waiting": (State.WAITING, State.QUEUED),
    "done": ENDED,
}


def board(call: Call) -> Json:
    chosen = _chosen(call)
    live = _live(chosen)
    lanes = {name: _lane(chosen, name, live, call.number(name, PAGE)) for name in LANES}
    asks = lanes["needs_you"] if chosen == runs.ALL else _lane(runs.ALL, "needs_you", _live(runs.ALL), 0)
    return {
        "lanes": lanes,
        "hidden_asks": max(0, asks["total"] - lanes["needs_you"]["total"]),
        "totals": _totals(chosen, call.since("24h")),
        "projects": runs.projects(),
    }


def _live(chosen: runs.Filter) -> list[Status]:
    """Only a look at its lock tells whether such a run is interrupted, and so which lane it is in."""
    return [registry.status_of(row.id) for row in runs.newest(chosen._replace(states=SUPERVISED))]


def _chosen(call: Call) -> runs.Filter:
    return runs.Filter(project=call.project() or None, words=call.text("q"))


def _count(chosen: runs.Filter) -> int:
    if chosen.states == ENDED:  # no index has both project and state, and the open runs are few
        every, still_open = chosen._replace(states=()), chosen._replace(states=registry.OPEN)
        return max(0, runs.count(every) - runs.count(still_open))
    return runs.count(chosen)


def _lane(chosen: runs.Filter, name: str, live: list[Status], limit: int) -> Json:
    stored = chosen._replace(states=tuple(state for state in LANES[name] if state not in SUPERVISED))
    found = [status for status in live if status["state"] in LANES[name] and status["state"] not in ENDED]
    total = len(found)
    if stored.states:
        total += _count(stored)
        found += [registry.parsed(*row) for row in runs.last_updated_statuses(stored, limit)]
    # A run that stopped between the two reads is in both.
    distinct = list({status["id"]: status for status in found}.values())
    return {"total": total, "runs": [_card(status) for status in distinct[:limit]]}


def _card(status: Status) -> Status:
    proof = status["proof"] and status["proof"] | {"receipts": []}
    seat = seat_named(status["id"]) if status["state"] == State.RUNNING else None
    earlier = earlier_tasks(status) if status["blockers"] else {}
    return status | {"proof": proof, "doing": seat.doing if seat else "", "earlier_tasks": earlier}


def _totals(chosen: runs.Filter, since: float) -> Json:
    merged = runs.count(chosen._replace(states=[State.MERGED], updated_since=since))
    usd, estimated, count = runs.spent_since(since, chosen)
    return {"merged": merged, "cost_usd": round(usd, 6), "cost_estimated": bool(estimated), "runs": count}


def statuses(call: Call) -> list[Status]:
    """Newest first, as `helmctl status --json` gives them."""
    wanted = [_state(name) for name in call.text("state").split(",") if name]
    stored = [*wanted, *SUPERVISED] if State.INTERRUPTED in wanted else wanted
    ids = (row.id for row in runs.newest(_chosen(call)._replace(states=stored)))
    found = (status for status in map(registry.status_of, ids) if not wanted or status["state"] in wanted)
    offset = call.number("offset", 0)
    return list(islice(found, offset, offset + call.number("limit", 10**9)))


def _state(name: str) -> State:
    try:
        return State(name)
    except ValueError:
        raise BadInput(f'state: there is no state "{name:.40}"', f"use {', '.join(State)}") from None
