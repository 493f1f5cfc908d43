"""Chooses the entries that bear on a task, within a budget of characters, or none.

An entry scores for each idea that it shares with the task, and a rare idea scores more. Rarity is counted
within the project: FTS5's own ranking counts over all of them, and so would let one sway another.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from helm_tools.memory import entries, inbox
from helm_tools.memory.model import USER, Entry, Kind
from helm_tools.memory.scope import Scope
from helm_tools.memory.views import line
from helm_tools.memory.vocabulary import Idea, ideas_in
from helm_tools.shared.stage import Stage
from helm_tools.store.db import query

BUDGET = 2000
PROFILE_BUDGET = 600

# What a shared idea is worth, beside an ordinary word. `benchmarks/memory.py` shows the effect of a change.
_COMMON = 0.4
_PHRASE = 0.5  # on top of its two words
_ALIKE = 0.8
_NAME = 1.3
_JOINED = 1.3
# The best entry must reach a bar. Others may then come with a share of the bar, and of the best score.
_BAR = 0.5
_GROWTH = 0.065
_OF_BAR = 0.6
_OF_BEST = 0.25
# "Keep commits small" bears on the stage that commits, whatever the task.
_STAGE_WORDS = {
    Stage.PLANNING: ("plan", "design", "dependency"),
    Stage.IMPLEMENTATION: ("commit", "code", "comment", "style", "function", "dependency"),
    Stage.TESTING: ("test", "mock", "coverage"),
    Stage.PR: ("pull request", "pr", "prs"),
}
_VISIBLE = "scope IN (?, ?) AND state = 'active'"
Shared = dict[Idea, float]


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


def select(
    scope: Scope, task: str, *, stage: Stage | None = None, run: str | None = None, budget: int = BUDGET
) -> Selection:
    inbox.file_for(scope, run)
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
    size = query(f"SELECT count(*) FROM memory WHERE {_VISIBLE}", scope.visible)[0][0]
    shared: dict[str, Shared] = defaultdict(dict)
    for idea in ideas if size else ():
        for entry_id, worth in _worths(scope, idea, size).items():
            shared[entry_id][idea] = worth
    matches = [
        Match(entry, round(sum(shared[entry.id].values()), 2), _why(shared[entry.id]))
        for entry in entries.among(_enough(shared, ideas, size) if shared else []).values()
    ]
    return sorted(matches, key=_rank, reverse=True)


def _enough(shared: dict[str, Shared], ideas: list[Idea], size: int) -> list[str]:
    words = [idea for idea in ideas if not idea.is_phrase] or ideas
    # Common words alone say nothing, unless they are most of what was asked.
    scores = {
        entry_id: sum(worths.values())
        for entry_id, worths in shared.items()
        if any(not idea.common for idea in worths) or 2 * sum(word in worths for word in words) >= len(words)
    }
    # More entries and more words make more chance meetings, so the bar rises with both.
    bar = _BAR + _GROWTH * math.log(size * len(words))
    best = max(scores.values(), default=0)
    least = max(_OF_BAR * bar, _OF_BEST * best) if best >= bar else math.inf
    # A search for a word or two may never reach the bar, and means just those words.
    return [key for key, score in scores.items() if score >= least or all(w in shared[key] for w in words)]


def _worths(scope: Scope, idea: Idea, size: int) -> dict[str, float]:
    """The entries that have the idea, and what it is worth to each."""
    same = _holding(scope, [idea.words])
    alike = same | _holding(scope, idea.alike)
    joined = _holding(scope, [idea.words.replace(" ", "")] if idea.is_phrase else [])  # "wish list"
    weight = _weight(idea)
    return (
        {entry_id: weight * _ALIKE * _rarity(len(alike), size) for entry_id in alike}
        | {entry_id: _JOINED * _rarity(len(joined), size) for entry_id in joined}
        | {entry_id: weight * _rarity(len(same), size) for entry_id in same}
    )


def _weight(idea: Idea) -> float:
    if idea.common:
        return _COMMON
    if idea.is_phrase and not idea.alike:
        return _PHRASE
    return _NAME if idea.name else 1


def _rarity(holders: int, size: int) -> float:
    """1 for an idea that one entry has. In a small memory all look common, so it counts as fifty larger."""
    return math.pow(1 - math.log(holders) / math.log(size + 50), 0.75)


def _why(shared: Shared) -> str:
    return f"it has these words, or their like: {', '.join(idea.words for idea in shared)}"


def _holding(scope: Scope, phrases: Iterable[str]) -> set[str]:
    if not (wanted := " OR ".join(f'"{phrase}"' for phrase in phrases)):
        return set()
    sql = (
        "SELECT id FROM memory_index CROSS JOIN memory ON number = memory_index.rowid"
        f" WHERE memory_index MATCH ? AND {_VISIBLE}"
    )
    return {row["id"] for row in query(sql, [wanted, *scope.visible])}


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
