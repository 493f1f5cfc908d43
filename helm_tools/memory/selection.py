"""Chooses the entries that bear on a task, within a budget of characters, or none.

An entry scores for each idea that it shares with the task, and a rare idea scores more. Rarity is counted
within the project: FTS5's own ranking counts over all of them, and so would let one sway another.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from helm_tools.memory import entries
from helm_tools.memory.model import USER, Entry, Kind
from helm_tools.memory.scope import Scope
from helm_tools.memory.views import line
from helm_tools.memory.words import Idea, ideas_in
from helm_tools.shared.stage import Stage
from helm_tools.store.db import query

BUDGET = 2000
PROFILE_BUDGET = 600

_COMMON = 0.3
_PHRASE = 0.5
_ALIKE = 0.8
_BAR = 0.5
_GROWTH = 0.1
_COMPANY = 0.5
# "Keep commits small" bears on the stage that commits, whatever the task.
_STAGE_WORDS = {
    Stage.PLANNING: ("plan", "design", "dependency"),
    Stage.IMPLEMENTATION: ("commit", "code", "comment", "style", "function", "dependency"),
    Stage.TESTING: ("test", "mock", "coverage"),
    Stage.PR: ("pull request", "pr", "prs"),
}


@dataclass(frozen=True)
class Match:
    entry: Entry
    score: float
    why: str


@dataclass(frozen=True)
class Selection:
    given: tuple[Match, ...]
    left_out: int  # they bear on it too, but the budget had no room

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(line(match.entry) for match in self.given)

    @property
    def characters(self) -> int:
        return sum(_cost(match.entry) for match in self.given)


def select(scope: Scope, task: str, *, stage: Stage | None = None, budget: int = BUDGET) -> Selection:
    matches = {match.entry.id: match for match in _bearing(scope, task)}
    if stage in _STAGE_WORDS:
        for entry in entries.among(_holding(scope, _STAGE_WORDS[stage])).values():
            if entry.kind is Kind.PREFERENCE and entry.confirmed:
                matches.setdefault(entry.id, Match(entry, 0, f"a preference that concerns the {stage} stage"))
    return within(matches.values(), budget)


def profile() -> Selection:
    """How the user likes to work, newest first."""
    liked = [each for each in entries.own(Scope()) if each.kind is Kind.PREFERENCE and each.confirmed]
    return within((Match(entry, 0, "the profile") for entry in reversed(liked)), PROFILE_BUDGET)


def _bearing(scope: Scope, task: str) -> list[Match]:
    ideas = ideas_in(task)
    size = query("SELECT count(*) FROM memory WHERE scope IN (?, ?) AND state = 'active'", scope.visible)[0][
        0
    ]
    shared: dict[str, dict[str, float]] = defaultdict(dict)
    for idea in ideas if size else ():
        for entry_id, worth in _worths(scope, idea, size).items():
            shared[entry_id][idea.words] = worth
    scores = {entry_id: sum(worths.values()) for entry_id, worths in shared.items()}
    words = [idea for idea in ideas if not idea.is_phrase]
    # More entries and more words make more chance meetings, so the bar rises with both.
    bar = _BAR + _GROWTH * math.log(max(1, size * len(words)))
    best = max(scores.values(), default=0)
    chosen = [
        entry_id
        for entry_id, score in scores.items()
        if (best >= bar and score >= _COMPANY * bar) or _covers(shared[entry_id], words)
    ]
    matches = [
        Match(entry, round(scores[entry.id], 2), f"shares: {', '.join(shared[entry.id])}")
        for entry in entries.among(chosen).values()
    ]
    return sorted(matches, key=_rank, reverse=True)


def _worths(scope: Scope, idea: Idea, size: int) -> dict[str, float]:
    exact = _holding(scope, [idea.words])
    holders = exact | _holding(scope, idea.alike)
    if not holders:
        return {}
    # In a small memory every word looks common, so it is counted as if it had fifty more entries.
    rarity = math.log((size + 50) / len(holders)) / math.log(size + 50)
    worth = rarity * (_COMMON if idea.common else 1) * (_PHRASE if idea.is_phrase and not idea.alike else 1)
    return {entry_id: worth * (1 if entry_id in exact else _ALIKE) for entry_id in holders}


def _holding(scope: Scope, phrases: Iterable[str]) -> set[str]:
    if not (wanted := " OR ".join(f'"{phrase}"' for phrase in phrases)):
        return set()
    sql = (
        "SELECT id FROM memory_index CROSS JOIN memory ON number = memory_index.rowid"
        " WHERE memory_index MATCH ? AND scope IN (?, ?) AND state = 'active'"
    )
    return {row["id"] for row in query(sql, [wanted, *scope.visible])}


def _covers(shared: dict[str, float], words: list[Idea]) -> bool:
    """A search for a word or two cannot reach the bar, and means just those words."""
    return bool(words) and all(idea.words in shared for idea in words)


def _rank(match: Match) -> tuple[float, bool, float]:
    """Between two that bear alike, the surer goes first, then the project's own, then the newer."""
    return match.score * (1 + match.entry.confidence), match.entry.scope != USER, match.entry.created_at


def _cost(entry: Entry) -> int:
    return len(f"> - {line(entry)}\n")  # as it stands in a brief


def within(matches: Iterable[Match], budget: int) -> Selection:
    given, left_out = [], 0
    for match in matches:
        if (cost := _cost(match.entry)) <= budget:
            given.append(match)
            budget -= cost
        else:
            left_out += 1
    return Selection(tuple(given), left_out)
