"""The project's files at one commit. A run sees these, and nothing else of the user's checkout."""

import fnmatch
import json
import tomllib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from helm_tools.git.repo import Repo


@dataclass(frozen=True)
class Tree:
    repo: Repo
    commit: str
    folder: str = ""  # empty, or ending in a slash

    @cached_property
    def files(self) -> frozenset[str]:
        names = self.repo.files(self.commit)
        return frozenset(name.removeprefix(self.folder) for name in names if name.startswith(self.folder))

    def first(self, *names: str) -> str | None:
        return next((name for name in names if name in self.files), None)

    def matching(self, *patterns: str) -> list[str]:
        return sorted({name for pattern in patterns for name in fnmatch.filter(self.files, pattern)})

    def text(self, name: str) -> str:
        found = self.repo.read(self.commit, self.folder + name) if name in self.files else None
        return (found or "").removeprefix("\ufeff")

    def mentions(self, pattern: str, *globs: str) -> bool:
        """Whether a line of a file that matches one of the globs matches this regular expression."""
        paths = [f":(top){self.folder}{glob}" for glob in globs]
        return self.repo.attempt("grep", "-qIE", "-e", pattern, self.commit, "--", *paths).code == 0

    def manifest(self, name: str, *keys: str) -> Any:
        """A value inside a JSON or TOML file. Mending a broken file may be the very task, so that is None."""
        try:
            value = (json.loads if name.endswith(".json") else tomllib.loads)(self.text(name))
        except (ValueError, RecursionError):
            return None
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value


@dataclass(frozen=True)
class Commands:
    test: str
    test_source: str
    setup: str | None = None
    setup_source: str = ""
