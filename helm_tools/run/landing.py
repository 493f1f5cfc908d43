"""The order in which runs land on one target: first come, first served.

The first in line keeps its turn while it resolves a conflict, so that the target holds still and it
resolves it once. The line is in the store, as that run may have no process while it waits for a slot.
"""

import time

from helm_tools.run import registry
from helm_tools.run.state import ACTIVE, State
from helm_tools.store import facts
from helm_tools.store.db import transaction

LONGEST_TURN_SECONDS = 1800
_SCOPE = "landing"

Line = dict[str, float | None]  # each run in order, and since when it has had the turn


def ahead_of(run_id: str, target: str) -> str | None:
    """Join the line for this target. The run that has the turn, or None if this one has it."""
    with transaction():
        stored: Line = facts.get(_SCOPE, target) or {}
        states = {each: registry.status_of(each)["state"] for each in stored if each != run_id}
        # An interrupted run keeps its position, and is passed over until it is back.
        line = {
            each: at for each, at in stored.items() if states.get(each) in (*ACTIVE, State.INTERRUPTED, None)
        }
        line.setdefault(run_id, None)
        now, first = time.time(), next(each for each in line if states.get(each) != State.INTERRUPTED)
        if now - (line[first] or now) > LONGEST_TURN_SECONDS:
            del line[first]
            line[first] = None
            first = next(each for each in line if states.get(each) != State.INTERRUPTED)
        line[first] = line[first] or now
        if list(line.items()) != list(stored.items()):
            facts.put(_SCOPE, target, line)
    return None if first == run_id else first


def leave(run_id: str, target: str) -> None:
    with transaction():
        line: Line = facts.get(_SCOPE, target) or {}
        if run_id in line:
            facts.put(_SCOPE, target, {each: at for each, at in line.items() if each != run_id})
