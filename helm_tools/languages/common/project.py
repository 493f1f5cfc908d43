"""A project as a language's module sees it: its files at one commit, its manifests and its tools."""

import contextlib
import fnmatch
import json
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Any

from helm_tools.git.repo import Repo
from helm_tools.shared import process
from helm_tools.shared.data import at
from helm_tools.shared.errors import HelmError

_SECTION = re.compile(r"^(?=\[\[?[\w\"][^\n,=]*\][ \t\r]*(?:#.*)?$)", re.MULTILINE)


@dataclass(frozen=True)
class Tree:
    """A run sees these files, and nothing else of the user's checkout."""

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
        """A value inside a JSON or TOML file. Fixing a broken file may be the very task, so that is None."""
        try:
            value = (json.loads if name.endswith(".json") else tomllib.loads)(self.text(name))
        except (ValueError, RecursionError):
            return None
        return at(value, *keys)


@dataclass(frozen=True)
class Commands:
    test: str
    test_source: str
    setup: str | None = None
    setup_source: str = ""
    # Only stray files suggest it, which may be helpers in another language's project.
    incidental: bool = False


def near_top(checkout: Path, *globs: str) -> bool:
    """Whether such a file is at the top of the checkout, or up to two folders down."""
    return any(any(checkout.glob(f"{'*/' * depth}{glob}")) for depth in range(3) for glob in globs)


def swap_sections(text: str, donor: str, tasks: Collection[str], *, names: str, toml: bool = True) -> str:
    """For a manifest whose test settings are the sections with these names."""
    is_test = re.compile(rf"\[\[?{names}").match
    ours, theirs = ([part.strip() for part in _SECTION.split(t) if is_test(part)] for t in (text, donor))
    if ours == theirs:
        return text
    mixed = "\n\n".join(["".join(filterfalse(is_test, _SECTION.split(text))).rstrip(), *theirs]) + "\n"
    try:
        return text if toml and tomllib.loads(mixed) == tomllib.loads(text) else mixed
    except tomllib.TOMLDecodeError:
        return donor  # the settings cannot be told apart, so the whole file counts as harness


@dataclass
class Toolbox:
    """Runs programs in the proof's checkout, as the suite would, and asks each question once."""

    checkout: Path
    environ: Mapping[str, str]
    confine: Callable[[list[str], Path], list[str]]
    answers: dict[tuple[str, ...], str] = field(default_factory=dict)

    def ask(self, *argv: str) -> str:
        if argv not in self.answers:
            self.answers[argv] = ""
            with contextlib.suppress(HelmError):
                confined = self.confine(list(argv), self.checkout)
                self.answers[argv] = process.run(
                    confined, env=self.environ, cwd=self.checkout, timeout=30
                ).out
        return self.answers[argv]


def version_of(
    program: str, used_by: str, option: str = "--version"
) -> Callable[[str, str, Toolbox], dict[str, str]]:
    """A language's `versions`, for a program that is in use if the command or the runner matches."""

    def versions(command: str, runner: str, toolbox: Toolbox) -> dict[str, str]:
        answer = toolbox.ask(program, option) if re.search(used_by, f"{command} {runner}".lower()) else ""
        return {program: number[0]} if (number := re.search(r"\d+(?:\.\d+)+", answer)) else {}

    return versions
