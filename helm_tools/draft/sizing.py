"""Whether a task looks small enough for `quick`, and what the project's earlier runs cost."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from helm_tools.shared.text import count
from helm_tools.store import runs

MOST_WORDS = 30
MOST_RUNS = 20  # of each kind; older ones say little about today's code and models
_SMALL = re.compile(
    r"\b(?:fix|typos?|(?:mis)?spell\w*|rename|bump|correct|tweak|reword|off[ -]by[ -]one|one[ -]liner?)\b"
    r"|`[^`]+`|\w\(\)|\w\w\.[a-z]{1,4}\b(?!\.\w|/)",  # or it names its place: code, a call or a file
    re.IGNORECASE,
)
_LARGE = re.compile(
    r"\b(?:refactor|migrat|redesign|rewrit|restructur|overhaul|implement|integrat|investigat|architect)\w*"
    r"|\b(?:port|build|design|feature|support|all|every\w*|across|throughout|why|flaky|race|deadlock|leaks?"
    r"|slow|performance|security|sometimes|intermittent\w*)\b|\n\s*(?:[-*]|\d+[.)]) ",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Spread:
    median: float
    least: float
    most: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(*(round(each(values), 2) for each in (median, min, max)))


@dataclass(frozen=True)
class Estimate:
    """From the latest runs of one kind that merged or became ready. Minutes are those at work."""

    quick: bool
    runs: int
    usd: Spread
    minutes: Spread


def looks_small(task: str) -> bool:
    """A guess from its words: it is short, names a small edit or its place, and hints at nothing more."""
    return len(task.split()) <= MOST_WORDS and bool(_SMALL.search(task)) and not _LARGE.search(task)


def estimates(project: str) -> Iterator[Estimate]:
    for quick in (False, True):
        if rows := runs.finished_costs(project, quick, MOST_RUNS):
            usd, minutes = [row["usd"] for row in rows], [row["seconds"] / 60 for row in rows]
            yield Estimate(quick, len(rows), Spread.of(usd), Spread.of(minutes))


def sizing_notes(is_small: bool, known: Sequence[Estimate]) -> Iterator[str]:
    if is_small:
        yield "This task looks small. Add `quick: true` to skip discovery, planning and often testing."
    for each in known:
        usd, minutes = f"${each.usd.median:.2f}", f"{each.minutes.median:.1f} minutes"
        basis = "from this project's one such run"
        if each.runs > 1:
            usd += f" (${each.usd.least:.2f} to ${each.usd.most:.2f})"
            minutes += f" ({each.minutes.least:.1f} to {each.minutes.most:.1f})"
            basis = f"the median of this project's last {count(each.runs, 'such run')}"
        kind = "quick" if each.quick else "all five stages"
        yield f"Likely cost with {kind}: {usd} and {minutes}, {basis}."
