"""The states of a run, and the exit code that each gives a command that follows it."""

from enum import Enum, StrEnum, auto


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    INTERRUPTED = "interrupted"  # never stored: it is how a supervised run looks once its lock is free
    PAUSED = "paused"
    ESCALATED = "escalated"
    READY = "ready"
    MERGED = "merged"
    UNCHANGED = "unchanged"
    CANCELLED = "cancelled"


SUPERVISED = (State.RUNNING, State.WAITING)
ACTIVE = (State.QUEUED, *SUPERVISED)
NEEDS_PERSON = (State.ESCALATED, State.READY, State.PAUSED)
ENDED = (State.MERGED, State.UNCHANGED, State.CANCELLED)

_EXIT_CODES = {
    State.READY: 0,
    State.MERGED: 0,
    State.UNCHANGED: 0,
    State.PAUSED: 3,
    State.ESCALATED: 3,
    State.CANCELLED: 4,
}


class Prerequisite(Enum):
    """What a run in this state means to those that come after it."""

    MET = auto()
    ON_ITS_WAY = auto()
    NEEDS_PERSON = auto()
    CANCELLED = auto()

    @classmethod
    def of(cls, state: str, *, stacked: bool = False) -> "Prerequisite":
        if stacked and state == State.READY:
            return cls.MET
        if state in ENDED:
            return cls.CANCELLED if state == State.CANCELLED else cls.MET
        return cls.NEEDS_PERSON if state in NEEDS_PERSON else cls.ON_ITS_WAY


def exit_code(state: str) -> int:
    return _EXIT_CODES.get(State(state), 5)
