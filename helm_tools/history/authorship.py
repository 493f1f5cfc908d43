"""Tells which run a commit came from, however it was merged."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from helm_tools.git.repo import Repo
from helm_tools.store.runs import commits

_IDENTITY = "%at %ae %s"  # what a rebase and a cherry-pick keep
_CLOCK_SLACK_SECONDS = 7 * 86400


class Link(StrEnum):
    MERGED_AS = "merged_as"  # the squash, the merge commit, or the last commit of a rebase
    OWN_COMMIT = "own_commit"
    COPY = "copy"  # of one of those, by a rebase or a cherry-pick


@dataclass(frozen=True)
class Author:
    run: str
    link: Link


def runs_of(repo: Repo) -> list[sqlite3.Row]:
    return commits(str(repo.project))


def author_of(repo: Repo, commit: str, runs: Sequence[sqlite3.Row]) -> Author | None:
    if found := _direct(repo, commit, runs):
        return found
    originals = (_direct(repo, original, runs) for original in _originals(repo, commit, runs))
    return next((Author(found.run, Link.COPY) for found in originals if found), None)


def _direct(repo: Repo, commit: str, runs: Sequence[sqlite3.Row]) -> Author | None:
    for run in runs:
        if run["merged_commit"] == commit:
            return Author(run["id"], Link.MERGED_AS)
    holders = {commit, *_walk(repo, runs, "--ancestry-path", "--format=%H", f"^{commit}")}
    for run in runs:
        if run["base"] and run["head"] in holders and run["base"] not in holders:
            return Author(run["id"], Link.OWN_COMMIT)
    return None


def _originals(repo: Repo, commit: str, runs: Sequence[sqlite3.Row]) -> list[str]:
    """Other commits of the same author, moment, subject and change."""
    identity = repo.git("rev-list", "-1", "--no-commit-header", f"--format={_IDENTITY}", commit)
    oldest = max(0, int(identity.split(" ")[0] or 0) - _CLOCK_SLACK_SECONDS)
    lines = _walk(repo, runs, f"--max-age={oldest}", f"--format=%H {_IDENTITY}")
    twins = [other for other, _, same in (line.partition(" ") for line in lines) if same == identity]
    return [twin for twin in twins if twin != commit and _patch_id(repo, twin) == _patch_id(repo, commit)]


def _walk(repo: Repo, runs: Sequence[sqlite3.Row], *options: str) -> list[str]:
    """The history of all the runs at once. git may have pruned the commits of one that was cancelled."""
    tips = "".join(f"{tip}\n" for run in runs for tip in (run["head"], run["merged_commit"]) if tip)
    if not tips:
        return []
    listing = repo.git("rev-list", "--ignore-missing", "--no-commit-header", "--stdin", *options, stdin=tips)
    return listing.split("\n")


def _patch_id(repo: Repo, commit: str) -> str:
    """Without context, which a rebase may change. A commit with no change is like no other."""
    patch = repo.git("diff-tree", "-p", "-U0", "--root", commit)
    return repo.git("patch-id", "--stable", stdin=f"{patch}\n").partition(" ")[0] or commit
