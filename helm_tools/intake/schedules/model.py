"""A schedule's record. Stored records must keep opening, so a new field needs a default."""

from dataclasses import dataclass, field

from helm_tools.packet.model import Packet
from helm_tools.run.record import Environment


@dataclass(frozen=True)
class Timing:
    """With neither a cron line nor an interval, it fires once."""

    zone: str
    cron: str | None = None
    every_seconds: float | None = None

    @property
    def repeats(self) -> bool:
        return bool(self.cron or self.every_seconds)


@dataclass(frozen=True)
class Schedule:
    id: str
    source: str  # what its runs carry; a later schedule of the same name has another
    project: str
    packet: Packet
    timing: Timing
    next_at: float | None  # None once it has finished
    environment: Environment = field(default_factory=Environment)
    max_count: int | None = None
    count: int = 0
    paused: bool = False
    trouble: str = ""  # why its last run could not start
    retry_at: float = 0
