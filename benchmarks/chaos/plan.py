"""What a seed means: a story, and the mishaps. Points are counted, not timed, so load does not move them."""

import random
from dataclasses import dataclass

from benchmarks.chaos.stories import GOOD, STORIES, UNSAFE, Story

KILLS = ("kill supervisor", "kill everything", "kill claude", "terminate supervisor")
MODEL_FAULTS = ("overloaded", "server error", "rate limit", "bad request", "no credit")
FORGE_FAULTS = ("502 before", "502 after", "dropped before", "dropped after", "rate limit")

_FETCH = "POST .*/git-upload-pack"
_PUSH = "POST .*/git-receive-pack"
_BUILD = {
    "model": [("lead", 1), ("lead", 2), *(("implementation", n) for n in (1, 2, 2, 3)), ("testing", 1)],
    "event": [(kind, 1) for kind in ("branched", "baseline_taken", "proved")]
    + [("stage_finished", n) for n in (1, 2)],
    "forge": [(_FETCH, 1)],
}
_FULL = {"model": [("discovery", 1), ("planning", 1)]}
_PUBLISH = {
    "model": [("pr", 1), ("review", 1)],
    "event": [("published", 1)],
    "forge": [(_PUSH, 1), (_PUSH, 1), ("GET .*/pulls$", 1), ("POST .*/pulls$", 1), ("POST .*/pulls$", 1)],
}
_GATE = {
    "event": [("reviewed", 1)],
    "forge": [
        *[("POST .*/comments$", 1)] * 2,
        (r"PATCH .*/pulls/\d+$", 1),
        *((r"GET .*/pulls/\d+$", n) for n in (2, 3)),
        ("POST /api/graphql", 2),
        ("GET .*/check-runs", 1),
        ("GET .*/reviews$", 1),
    ],
}
_MERGE = {"event": [("merged", 1)], "forge": [*[("PUT .*/merge$", 1)] * 4, (_PUSH, 2)]}


@dataclass(frozen=True)
class Mishap:
    what: str
    source: str  # model, forge or event
    pattern: str  # a stage, a request line or an event's kind
    nth: int
    after: bool = False  # for a kill at the forge: the request took effect first

    @property
    def kind(self):
        return "kill" if self.what in KILLS else f"{self.source} fault"


@dataclass(frozen=True)
class Plan:
    story: Story
    quick: bool
    mishaps: tuple[Mishap, ...]
    null_mergeable: int
    retries: int  # Claude Code's own; with none, every model fault reaches Helm


def plan_for(seed):
    dice = random.Random(seed)
    [story] = dice.choices(STORIES, [each.weight for each in STORIES])
    quick = dice.random() < 0.85
    reached = [
        (_BUILD, True),
        (_FULL, not quick),
        (_PUBLISH, story.reaches_review),
        (_GATE, story.reaches_review and not story.prose_reviewer),
        (_MERGE, story.ends == "merged"),
    ]
    points = [
        (source, *point)
        for part, is_reached in reached
        if is_reached
        for source, listed in part.items()
        for point in listed
    ]

    if quick and story.writes in (GOOD, UNSAFE):  # its first proof is clean, so no testing stage follows
        points[points.index(("model", "testing", 1))] = ("model", "pr", 1)

    def take(*sources):
        """No two mishaps share a point, as one could hide the other."""
        point = dice.choice([each for each in points if each[0] in sources])
        points[:] = [each for each in points if each != point]
        return point

    mishaps = [
        Mishap(dice.choice(MODEL_FAULTS), *take("model")),
        Mishap(dice.choice(FORGE_FAULTS), *take("forge")),
    ]
    for _ in range(dice.choice((1, 1, 2, 2, 3))):
        point = take("model", "forge", "event")
        what = dice.choices(KILLS, (3, 3, 6 if point[0] == "model" else 0, 1))[0]
        mishaps.append(Mishap(what, *point, after=dice.random() < 0.6))
    return Plan(story, quick, tuple(mishaps), dice.choice((0, 0, 3, 5)), dice.choice((0, 0, 1)))
