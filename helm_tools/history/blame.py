"""Follows one line back through the commits that wrote, moved or edited it."""

import difflib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from helm_tools.git.repo import Repo

UNCOMMITTED = re.compile("0+")
_MOST_STEPS = 30
_ALIKE = 0.6  # how much of a line an edit must keep, to be the same line
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,(\d+))? @@")
_PLAIN_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")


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
