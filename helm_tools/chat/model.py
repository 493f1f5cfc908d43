"""The records of a room."""

from dataclasses import dataclass
from enum import StrEnum

PERSON = "person"
EVERYONE = "all"


class SeatKind(StrEnum):
    PERSON = "person"
    RUN = "run"
    SESSION = "session"


@dataclass(frozen=True)
class Seat:
    name: str
    kind: SeatKind
    project: str  # empty for the person, who is in every room
    state: str = "present"  # a run's state; a joined session is "present" or "gone"
    branch: str = ""
    doing: str = ""
    model: str = ""

    @property
    def present(self) -> bool:
        """Whether it can still get a message and hold a claim."""
        return self.state not in ENDED


ENDED = ("merged", "unchanged", "cancelled", "gone")
THE_PERSON = Seat(PERSON, SeatKind.PERSON, "")


@dataclass(frozen=True)
class Message:
    id: int
    at: float
    project: str
    sender: str
    sender_kind: SeatKind
    text: str

    @property
    def from_person(self) -> bool:
        return self.sender_kind is SeatKind.PERSON


class ClaimKind(StrEnum):
    PATH = "path"
    NAME = "name"


@dataclass(frozen=True)
class Claim:
    project: str
    kind: ClaimKind
    target: str  # a name, or a path or pattern from the top of the repository
    seat: str
    expires_at: float
