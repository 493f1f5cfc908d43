"""The front page: each lane's first runs, and the totals. It reads no more rows than it shows."""

import json
from dataclasses import dataclass
from itertools import islice

from helm_tools.chat.seats import seat_named
from helm_tools.run import registry
from helm_tools.run.registry import Status
from helm_tools.run.state import ENDED, NEEDS_PERSON, SUPERVISED, State
from helm_tools.shared.errors import BadInput
from helm_tools.store.db import query
from helm_tools.web.call import Call, Json

PAGE = 12
LANES = {
    "needs_you": (*NEEDS_PERSON, State.INTERRUPTED),
    "working": (State.RUNNING,),
    "waiting": (State.WAITING, State.QUEUED),
    "done": ENDED,
}
_WORDS = "lower(id || ' ' || branch || ' ' || coalesce(json_extract(status, '$.task'), ''))"


@dataclass(frozen=True)
class Filter:
    project: str | None = None
    words: str = ""

    def where(self, *states: State) -> tuple[str, list[str]]:
        tests = [f"state IN ({', '.join('?' * len(states))})"] if states else []
        values = list[str](states)
        if self.project:
            tests.append("project = ?")
            values.append(self.project)
        for word in self.words.split()[:20]:
            tests.append(f"instr({_WORDS}, lower(?))")
            values.append(word)
        return " AND ".join(tests) or "1", values

    def count(self, *states: State) -> int:
        if states == ENDED:  # no index has both project and state, and the open runs are few
            return max(0, self.count() - self.count(*registry.OPEN))
        where, values = self.where(*states)
        index = "INDEXED BY runs_by_state" if states else ""
        return int(query(f"SELECT count(*) FROM runs {index} WHERE {where}", values)[0][0])

    def newest(self, states: list[State], limit: int) -> list[Status]:
        where, values = self.where(*states)
        # Nearly every run has ended, so the index by state would sort them all to show a few.
        index = "runs_by_update" if State.MERGED in states else "runs_by_state"
        sql = f"SELECT status FROM runs INDEXED BY {index} WHERE {where} ORDER BY updated_at DESC LIMIT ?"
        return [json.loads(row[0]) for row in query(sql, [*values, limit])]


def board(call: Call) -> Json:
    chosen = Filter(call.project(), call.text("q"))
    where, values = chosen.where(*SUPERVISED)
    # Only a look at its lock tells whether such a run is interrupted, and so which lane it is in.
    rows = query(
        f"SELECT id FROM runs INDEXED BY runs_by_state WHERE {where} ORDER BY created_at DESC", values
    )
    live = [registry.status_of(row["id"]) for row in rows]
    return {
        "lanes": {name: _lane(chosen, name, live, call.number(name, PAGE)) for name in LANES},
        "totals": _totals(chosen.project, call.since("24h")),
        "projects": projects(),
    }


def _lane(chosen: Filter, name: str, live: list[Status], limit: int) -> Json:
    stored = [state for state in LANES[name] if state not in SUPERVISED]
    runs = [status for status in live if status["state"] in LANES[name] and status["state"] not in ENDED]
    total = len(runs)
    if stored:
        total += chosen.count(*stored)
        runs += chosen.newest(stored, limit)
    # A run that stopped between the two reads is in both.
    distinct = list({status["id"]: status for status in runs}.values())
    return {"total": total, "runs": [_card(status) for status in distinct[:limit]]}


def _card(status: Status) -> Status:
    proof = status["proof"] and status["proof"] | {"receipts": []}
    seat = seat_named(status["id"]) if status["state"] == State.RUNNING else None
    return status | {"proof": proof, "doing": seat.doing if seat else ""}


def _totals(project: str | None, since: float) -> Json:
    where, values = Filter(project).where(State.MERGED)
    sql = f"SELECT count(*) FROM runs INDEXED BY runs_by_update WHERE updated_at >= ? AND {where}"
    merged = query(sql, [since, *values])[0][0]
    usd, estimated, runs = query(
        "SELECT total(usd), max(estimated), count(DISTINCT nullif(run, '')) FROM spending "
        "WHERE at >= ?1 AND (?2 IS NULL OR (SELECT project FROM runs WHERE id = run) = ?2)",
        [since, project],
    )[0]
    return {"merged": merged, "cost_usd": round(usd, 6), "cost_estimated": bool(estimated), "runs": runs}


def projects() -> list[str]:
    return [row[0] for row in query("SELECT DISTINCT project FROM runs ORDER BY project")]


def statuses(call: Call) -> list[Status]:
    """Newest first, as `helmctl status --json` gives them."""
    wanted = [_state(name) for name in call.text("state").split(",") if name]
    stored = [*wanted, *SUPERVISED] if State.INTERRUPTED in wanted else wanted
    where, values = Filter(call.project(), call.text("q")).where(*stored)
    ids = (row["id"] for row in query(f"SELECT id FROM runs WHERE {where} ORDER BY created_at DESC", values))
    found = (status for status in map(registry.status_of, ids) if not wanted or status["state"] in wanted)
    offset = call.number("offset", 0)
    return list(islice(found, offset, offset + call.number("limit", 10**9)))


def _state(name: str) -> State:
    try:
        return State(name)
    except ValueError:
        raise BadInput(f'state: there is no state "{name:.40}"', f"use {', '.join(State)}") from None
