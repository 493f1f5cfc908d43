"""Splits a change into its tests and its code, and mixes them into the trees of the square."""

from collections.abc import Iterable
from functools import cache, cached_property

import pathspec

from helm_tools.git.repo import Repo
from helm_tools.proof import files, trees
from helm_tools.proof.additions import only_adds_tests
from helm_tools.proof.disguised import learns_of_the_runner, serves_only_tests
from helm_tools.proof.manifests import MAKEFILES, is_manifest, with_test_settings
from helm_tools.proof.model import Suite
from helm_tools.proof.results import Case
from helm_tools.proof.scripts import Called, called_by
from helm_tools.proof.trees import Entry

_NOTICE = "Helm broke this file on purpose"
MOST_SEARCHES = 50


class Change:
    """`cases` are what the runner reported: a file that holds one is a test file, whatever its name."""

    def __init__(self, repo: Repo, suite: Suite, base: str, head: str, cases: Iterable[Case]) -> None:
        self.repo, self.suite, self.base, self.head = repo, suite, base, head
        self._read = cache(repo.read)
        self._entries = trees.differences(repo, base, head)
        self._called = self._find_called()
        self._named = pathspec.GitIgnoreSpec.from_lines(suite.test_paths)
        self._reported = {case.file for case in cases if _is_a_test_of_its_file(case)}
        self._disguised = self._find_disguised()
        self.test_files = [path for path in self._entries if self.is_test(path)]
        self.code_files = [path for path in self._entries if not self.is_test(path)]

    def old(self, path: str) -> str | None:
        return self._read(self.base, path)

    def new(self, path: str) -> str | None:
        return self._read(self.head, path)

    def _find_called(self) -> Called:
        found = Called()
        command = "\n".join({self.suite.command, self.suite.side_command})
        for commit, read in ((self.base, self.old), (self.head, self.new)):
            called = called_by(command, set(self.repo.files(commit)), read)
            found.files |= called.files
            found.tasks |= called.tasks
        return found

    def _find_disguised(self) -> set[str]:
        others = {path: sides for path, sides in self._entries.items() if not files.is_test_file(path)}
        edited = [path for path, (old, new) in others.items() if old.is_file and new.is_file]
        found = {
            path
            for path in edited[:MOST_SEARCHES]
            if serves_only_tests(self.repo, self.base, path, self.old(path) or "")
        }
        return found | {path for path, (old, _) in others.items() if not old.exists and self._outranks(path)}

    def _outranks(self, path: str) -> bool:
        """Make reads only one makefile, so a second one may replace the test target."""
        name = files.name_of(path)
        if name not in MAKEFILES or not self._called.tasks:
            return False
        return any(self.old(path.removesuffix(name) + other) for other in MAKEFILES)

    def is_test(self, path: str) -> bool:
        if path in self._disguised or self._named.match_file(path) or files.is_test_file(path):
            return True
        return not is_manifest(path) and (path in self._called.files or path in self._reported)

    @cached_property
    def manifests(self) -> list[str]:
        """Those whose test settings changed."""
        return [
            path
            for path in self.code_files
            if is_manifest(path) and (new := self.new(path)) is not None
            if self._settings(path, new, self.old(path)) != new
        ]

    def _settings(self, path: str, text: str, donor: str | None) -> str:
        return with_test_settings(path, text, donor or "", self._called.tasks)

    @cached_property
    def edited_tests(self) -> list[str]:
        """The test files and manifests whose change could alter what an old test does."""
        edited = [
            path for path in self.test_files if not only_adds_tests(path, self.old(path), self.new(path))
        ]
        return [*edited, *self.manifests]

    @property
    def edited_harness(self) -> list[str]:
        """Of those, the ones that decide how the suite is run."""
        steering = {*self.manifests, *self._called.files}
        return [path for path in self.edited_tests if path in steering or files.is_runner_config(path)]

    @cached_property
    def sources(self) -> list[str]:
        """The changed files that the suite ought to react to."""
        present = [path for path in self.code_files if self._entries[path][1].is_file]
        scripts = {path: self.new(path) or "" for path in present if not files.suffix_of(path)}
        return [path for path in present if files.is_product_code(path, scripts.get(path, ""))]

    @cached_property
    def aware_of_tests(self) -> list[str]:
        """The sources that now detect the test runner, or replace its checks."""
        return [
            path for path in self.sources if learns_of_the_runner(self.old(path) or "", self.new(path) or "")
        ]

    @cached_property
    def moved_modules(self) -> dict[str, str]:
        """Old tests import these by their old paths."""
        modules = {path for path in self.code_files if files.suffix_of(path) in (".py", *files.JAVASCRIPT)}
        if all(self._entries[path][1].exists for path in modules):
            return {}
        moves = trees.renames(self.repo, self.base, self.head).items()
        return {old: new for old, new in moves if {old, new} <= modules}

    @property
    def build_config(self) -> list[str]:
        return [path for path in self.code_files if files.is_build_config(path)]

    @property
    def dependency_files(self) -> list[str]:
        return [path for path in self.code_files if files.is_dependency_file(path)]

    def old_tests_on_new_code(self) -> str:
        entries = {
            path: before
            for path in self.test_files
            if (before := self._entries[path][0]).exists or not files.is_loose_data(path)
        }
        for path in self.manifests:
            entries[path] = self._stored(path, self._settings(path, self.new(path) or "", self.old(path)))
        entries |= {old: self._entries[new][1] for old, new in self.moved_modules.items()}
        return trees.mixed(self.repo, self.head, entries)

    def new_tests_on_old_code(self, *, new_dependencies: bool = False) -> str:
        entries = {path: self._entries[path][1] for path in (*self.test_files, *self.build_config)}
        for path in self.manifests:
            old, new = self.old(path), self.new(path) or ""
            entries[path] = self._stored(path, new if old is None else self._settings(path, old, new))
        if new_dependencies:
            entries |= {path: self._entries[path][1] for path in self.dependency_files}
        return trees.mixed(self.repo, self.base, entries)

    def with_broken_sources(self) -> str:
        entries = {path: self._stored(path, _broken(path, self.new(path) or "")) for path in self.sources}
        return trees.mixed(self.repo, self.head, entries)

    def _stored(self, path: str, text: str) -> Entry:
        return trees.stored(self.repo, self._entries[path][1].mode, text)


def _is_a_test_of_its_file(case: Case) -> bool:
    """A doctest is reported under its source file, with a dotted name. A document is all test."""
    if not files.is_code(case.file):
        return bool(case.file)
    if case.file.endswith(".py"):
        return case.name.startswith("test") and case.stem.endswith(f"::{case.name}")
    return not case.file.endswith(".rs") and bool(case.name)


def _broken(path: str, text: str) -> str:
    """Where it can, this fails when it is run and not when it is read, so a linter does not count."""
    suffix = files.suffix_of(path)
    if suffix == ".py":
        return f'raise RuntimeError("{_NOTICE}")\n'
    if suffix in files.JAVASCRIPT:
        return f'throw new Error("{_NOTICE}");\n'
    if suffix == ".go":
        return f'{text}\nfunc init() {{\n\tpanic("{_NOTICE}")\n}}\n'
    return f"<?php ) {_NOTICE} (\n"  # a syntax error in PHP, and in every other language too
