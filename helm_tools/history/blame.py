"""Follows a line back through its commits, and tells which run each came from, however it was merged."""

import difflib
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from helm_tools.git.repo import Repo

UNCOMMITTED = re.compile("0+")
_MOST_STEPS = 30
_ALIKE = 0.6  # how much of a line an edit must keep, to be the same line
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,(\d+))? @@")
_PLAIN_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")
_IDENTITY = "%at %ae %s"  # what a rebase and a cherry-pick keep
_CLOCK_SLACK_SECONDS = 7 * 86400


@dataclass(frozen=True)
class Line:
    commit: str
    path: str
    number: int
    text: str


@dataclass(frozen=True)
class _Removed:
    line: Line
    new_path: str
    replaced_by: range  # the lines that stand there now


def blame(repo: Repo, path: str, number: int, revision: str | None) -> Line | None:
    """Where the line was written, past moves and white space. None if there is no such line."""
    place = ("-L", f"{number},{number}", *([revision] if revision else []), "--", path)
    # A person's settings often name a file of commits to ignore, and git fails where there is none.
    done = repo.attempt(
        "blame", "--porcelain", "--no-textconv", "--no-ignore-revs-file", "-w", "-M", "-C", *place
    )
    if done.code or not done.out:
        return None
    header, _, text = done.out.partition("\n\t")
    commit, original = header.split()[:2]
    name = _unquoted(header.rpartition("\nfilename ")[2])
    return Line(commit, name, int(original), text.rstrip("\r\n"))


def lineage(repo: Repo, line: Line) -> Iterator[Line]:
    """The line, and then each earlier form of it."""
    current: Line | None = line
    for _ in range(_MOST_STEPS):
        if current is None:
            return
        yield current
        before = _before(repo, current)
        current = before and blame(repo, before.path, before.number, before.commit)


def _before(repo: Repo, line: Line) -> Line | None:
    """git does not follow an edit, nor the move of a short line."""
    removed = list(_removed_by(repo, line.commit))
    moved = [each.line for each in removed if each.line.text.split() == line.text.split()]
    if len(moved) == 1 and re.search(r"\w", line.text):
        return moved[0]
    here = [each.line for each in removed if each.new_path == line.path and line.number in each.replaced_by]
    closest = difflib.get_close_matches(line.text.strip(), [each.text.strip() for each in here], 1, _ALIKE)
    return next((each for each in here if each.text.strip() in closest), None)


def _removed_by(repo: Repo, commit: str) -> Iterator[_Removed]:
    uncommitted = UNCOMMITTED.fullmatch(commit)
    parent = repo.commit("HEAD" if uncommitted else f"{commit}^")
    if parent is None:
        return
    patch = repo.git("diff", *_PLAIN_DIFF, "-U0", "-M", parent, *([] if uncommitted else [commit]), "--")
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, *hunks = re.split("\n(?=@@ )", section)
        names = re.findall(r"^(?:---|\+\+\+) (.*?)\t?$", header, re.MULTILINE)
        for hunk in hunks:
            yield from _removed_in(hunk, parent, *(_unquoted(name)[2:] for name in names))


def _removed_in(hunk: str, parent: str, old_path: str, new_path: str) -> Iterator[_Removed]:
    if numbers := _HUNK.match(hunk):
        old, new, count = int(numbers[1]), int(numbers[2]), int(numbers[3] or 1)
        for number, text in enumerate(
            (each for each in hunk.split("\n") if each.startswith(("-", " "))), old
        ):
            if text.startswith("-"):
                yield _Removed(Line(parent, old_path, number, text[1:]), new_path, range(new, new + count))


def _unquoted(name: str) -> str:
    """git writes an unusual name as a C string."""
    if not name.startswith('"'):
        return name
    return os.fsdecode(os.fsencode(name[1:-1]).decode("unicode_escape").encode("latin-1"))


class Link(StrEnum):
    MERGED_AS = "merged_as"  # the squash, the merge commit, or the last commit of a rebase
    OWN_COMMIT = "own_commit"
    COPY = "copy"  # of one of those, by a rebase or a cherry-pick


@dataclass(frozen=True)
class Author:
    run: str
    link: Link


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
