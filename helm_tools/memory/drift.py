"""Finds the entries that may no longer hold."""

import os
from dataclasses import dataclass

from helm_tools.git.repo import Repo
from helm_tools.memory import entries
from helm_tools.memory.model import Entry
from helm_tools.memory.scope import Scope


@dataclass(frozen=True)
class Drifted:
    entry: Entry
    reasons: tuple[str, ...]


def drifted(scope: Scope) -> list[Drifted]:
    found = (Drifted(entry, _reasons(scope, entry)) for entry in entries.visible(scope))
    return [each for each in found if each.reasons]


def _reasons(scope: Scope, entry: Entry) -> tuple[str, ...]:
    repo = scope.checkout
    reasons = [f"{name} is gone" for name in entry.files if repo and _is_gone(repo, name, entry)]
    if against := entry.contradiction:
        reasons.append(f"{against.source.run or 'you'}: {against.remark}")
    return tuple(reasons)


def _is_gone(repo: Repo, name: str, entry: Entry) -> bool:
    """A file that a run added is not gone from a checkout that has yet to get it."""
    if os.path.lexists(repo.path / name):
        return False
    history = ("--literal-pathspecs", "log", "-1", "--format=%h", "HEAD", "--", name)
    return not entry.note.source.run or bool(repo.attempt(*history).out)
