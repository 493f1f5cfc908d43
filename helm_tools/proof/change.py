"""Splits a change into its tests and its code, and mixes them into the trees of the square."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

import pathspec

from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import HELM_IDENTITY
from helm_tools.languages import LANGUAGES, any_of, language_of, suffix_of
from helm_tools.languages.common.results import Case, Results
from helm_tools.languages.common.selection import Selection
from helm_tools.languages.make import MAKEFILES
from helm_tools.proof import files
from helm_tools.proof.files import is_manifest, only_adds_tests
from helm_tools.proof.model import Suite

_NOTICE = "Helm broke this file on purpose"
MOST_SEARCHES = 50
_DATA = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".yaml", ".yml", ".xml", ".out")
_CHECKER = re.compile(r"check|assert|expect|match|verif|helper|support|testing|testutil", re.IGNORECASE)
_DETECTS_RUNNER = any_of(language.detects_runner for language in LANGUAGES)
ASSERTION = re.compile(
    r"(?i:\bassert|\bexpect\w*[ (]|\.should\b|pytest\.(?:raises|warns)|\brequire\.\w+\(|\bfail\b|\bcheck\w* )"
    r"|\bt\.(?:Error|Fatal|Fail|\w*[eE]qual|ok|notOk|same|throws|is)"
    r"|\bexit 1\b|^\s*(?:\[\[? |test |diff |cmp |grep -q)"
)


@dataclass(frozen=True)
class Entry:
    """A path's content in one commit."""

    mode: str
    blob: str

    @property
    def exists(self) -> bool:
        return int(self.mode, 8) != 0

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Change:
    """`results` are what the runner reported: a file that holds a test is a test file, whatever its name."""

    def __init__(self, repo: Repo, suite: Suite, base: str, head: str, results: Results) -> None:
        self.repo, self.suite, self.base, self.head = repo, suite, base, head
        self._read = cache(repo.read)
        self._blob = cache(lambda text: repo.git("hash-object", "-w", "--stdin", stdin=text))
        self._entries = _differences(repo, base, head)
        command = "\n".join({suite.command, suite.side_command})
        sides = ((base, self.old), (head, self.new))
        before, after = (
            files.Harness(set(repo.files(commit)), read).follow(command) for commit, read in sides
        )
        self._scripts, self._tasks = before.files | after.files, before.tasks | after.tasks
        self._named = pathspec.GitIgnoreSpec.from_lines(suite.test_paths)
        self._reported = {case.file for case in results.cases if _marks_test_file(case)}
        self._all_reported = results.named and not results.partial
        self._disguised = self._find_disguised()
        is_test = {path: self._is_test(path) for path in self._entries}
        self.test_files = [path for path in is_test if is_test[path]]
        self.code_files = [path for path in is_test if not is_test[path]]

    def old(self, path: str) -> str | None:
        is_added = path in self._entries and not self._entries[path][0].exists
        return None if is_added else self._read(self.base, path)

    def new(self, path: str) -> str | None:
        return self._read(self.head, path)

    def _find_disguised(self) -> set[str]:
        others = {path: sides for path, sides in self._entries.items() if not files.is_test_file(path)}
        edited = [path for path, (old, new) in others.items() if old.is_file and new.is_file]
        found = {
            path
            for path in edited[:MOST_SEARCHES]
            if _serves_only_tests(self.repo, self.base, path, self.old(path) or "")
        }
        return found | {path for path, (old, _) in others.items() if not old.exists and self._outranks(path)}

    def _outranks(self, path: str) -> bool:
        """Make reads only one makefile, so a second one may replace the test target."""
        name = files.name_of(path)
        if name not in MAKEFILES or not self._tasks:
            return False
        return any(self.old(path.removesuffix(name) + other) for other in MAKEFILES)

    def _is_test(self, path: str) -> bool:
        if (named := self._named.check_file(path).include) is not None:
            return named
        if path in self._disguised or (
            not is_manifest(path) and (path in self._scripts or path in self._reported)
        ):
            return True
        if not files.is_test_file(path):
            return self._has_movable_tests(path) and self._code_is_unchanged(path)
        texts = (read(path) or "" for read in (self.old, self.new))
        return not (self._all_reported and all(files.may_be_product(path, text) for text in texts))

    def _has_movable_tests(self, path: str) -> bool:
        """A source file on both sides, whose language can take the tests out of it."""
        return bool(language_of(path).swap_tests) and all(side.is_file for side in self._entries[path])

    def _with_tests(self, path: str, text: str | None, donor: str | None) -> str:
        swap = language_of(path).swap_tests
        return swap(text or "", donor or "") if swap else text or ""

    def _code_is_unchanged(self, path: str) -> bool:
        old, new = (self._with_tests(path, read(path), "").splitlines() for read in (self.old, self.new))
        return [*filter(str.strip, old)] == [*filter(str.strip, new)] and self.old(path) != self.new(path)

    @cached_property
    def sources_with_new_tests(self) -> dict[str, str]:
        """The source files in which tests changed too, each as its new code with its old tests."""
        paths = filter(self._has_movable_tests, self.code_files)
        mixed = {path: self._with_tests(path, self.new(path), self.old(path)) for path in paths}
        return {path: text for path, text in mixed.items() if text != self.new(path)}

    @cached_property
    def _sources_with_old_tests(self) -> dict[str, str]:
        """Less those whose tests left with their code: in the old place they would not compile."""

        def tests(path: str, text: str | None) -> set[tuple[str, ...]]:
            return {
                (name, *source.split()) for name, source in files.declared_tests(path, text or "").items()
            }

        if not self.sources_with_new_tests:
            return {}
        homes = [path for path in self._entries if language_of(path).swap_tests]
        now = {path: tests(path, self.new(path)) for path in homes}
        return {
            path: text
            for path, text in self.sources_with_new_tests.items()
            if not ((left := tests(path, text) - now[path]) and left <= set().union(*now.values()))
        }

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
        return files.MANIFESTS[files.name_of(path)](text, donor or "", self._tasks)

    @cached_property
    def edited_tests(self) -> list[str]:
        """The test files and manifests whose change could alter what an old test does."""
        edited = [
            path for path in self.test_files if not only_adds_tests(path, self.old(path), self.new(path))
        ]
        for path, text in self._sources_with_old_tests.items():
            edited += [] if only_adds_tests(path, text, self.new(path)) else [path]
        return [*edited, *self.manifests]

    @property
    def runs_scripts(self) -> bool:
        """Whether the test command goes through scripts or tasks, which may start any runner."""
        return bool(self._scripts or self._tasks)

    @property
    def edited_harness(self) -> list[str]:
        """Of those, the ones that decide how the suite is run."""
        steering = {*self.manifests, *self._scripts}
        return [path for path in self.edited_tests if path in steering or files.is_runner_config(path)]

    @cached_property
    def sources(self) -> list[str]:
        """The changed files that the suite ought to react to."""
        present = [path for path in self.code_files if self._entries[path][1].is_file]
        scripts = {path: self.new(path) or "" for path in present if not suffix_of(path)}
        return [path for path in present if files.is_product_code(path, scripts.get(path, ""))]

    @cached_property
    def aware_of_tests(self) -> list[str]:
        """The sources that now detect the test runner, or replace its checks."""
        return [
            path for path in self.sources if learns_of_the_runner(self.old(path) or "", self.new(path) or "")
        ]

    @cached_property
    def former_paths(self) -> dict[str, str]:
        return {new: old for old, new in _renames(self.repo, self.base, self.head).items()}

    @cached_property
    def moved_modules(self) -> dict[str, str]:
        """Old tests import these by their old paths."""
        modules = {path for path in self.code_files if language_of(path).imports_by_path}
        if all(self._entries[path][1].exists for path in modules):
            return {}
        moves = [(old, new) for new, old in self.former_paths.items()]
        return {old: new for old, new in moves if {old, new} <= modules}

    def inline_tests(self, path: str) -> tuple[list[str], list[str]]:
        """The lines, before and after, of those that cannot be parted from their code."""
        if not files.may_hold_inline_tests(path):
            return [], []
        old, new = self.old(path), self.new(path)
        if self._has_movable_tests(path):
            old, new = self._with_tests(path, old, ""), self._with_tests(path, new, "")
        return files.inline_tests(path, old), files.inline_tests(path, new)

    @property
    def needs_new_dependencies(self) -> bool:
        """Whether the new tests may need a package that the old manifests would not bring."""
        fetched = any(language_of(path).fetches_dependencies for path in (*self.test_files, *self.sources))
        return bool(self.dependency_files and (self.suite.setup_command or fetched))

    @property
    def build_config(self) -> list[str]:
        return [path for path in self.code_files if files.is_build_config(path)]

    @property
    def dependency_files(self) -> list[str]:
        return [path for path in self.code_files if files.is_dependency_file(path)]

    @cached_property
    def suite_files(self) -> list[str]:
        """Every file of tests, changed or not."""
        return list(filter(files.may_hold_cases, self.repo.files(self.head)))

    def command_for(self, paths: tuple[str, ...]) -> str | None:
        """The square's command, cut down to these test files of one language, if it can be."""
        others = tuple(each for each in self.suite_files if each not in paths)
        if not (paths and others) or any(language_of(path) is not language_of(paths[0]) for path in paths):
            return None
        selection = Selection(paths, others, lambda name: self.new(name) or "")
        command = language_of(paths[0]).only_tests(self.suite.side_command, selection)
        return None if command == self.suite.side_command else command

    def old_tests_on_new_code(self) -> str:
        entries = {
            path: before
            for path in self.test_files
            if (before := self._entries[path][0]).exists or not files.is_loose_data(path)
        }
        for path in self.manifests:
            entries[path] = self._stored(path, self._settings(path, self.new(path) or "", self.old(path)))
        entries |= {path: self._stored(path, text) for path, text in self._sources_with_old_tests.items()}
        entries |= {old: self._entries[new][1] for old, new in self.moved_modules.items()}
        return _mixed(self.repo, self.head, entries)

    def new_tests_on_old_code(self, *, new_dependencies: bool = False) -> str:
        entries = {path: self._entries[path][1] for path in (*self.test_files, *self.build_config)}
        for path in self.manifests:
            old, new = self.old(path), self.new(path) or ""
            entries[path] = self._stored(path, new if old is None else self._settings(path, old, new))
        for path in self.sources_with_new_tests:
            entries[path] = self._stored(path, self._with_tests(path, self.old(path), self.new(path)))
        if new_dependencies:
            entries |= {path: self._entries[path][1] for path in self.dependency_files}
        return _mixed(self.repo, self.base, entries)

    def with_broken(self, paths: list[str]) -> str:
        entries = {}
        for path in paths:
            broken = language_of(path).broken_source.format(text=self.new(path), notice=_NOTICE)
            entries[path] = self._stored(path, broken)
        return _mixed(self.repo, self.head, entries)

    def with_text(self, path: str, text: str) -> str:
        return _mixed(self.repo, self.head, {path: self._stored(path, text)})

    def _stored(self, path: str, text: str) -> Entry:
        return Entry(self._entries[path][1].mode, self._blob(text))


def _marks_test_file(case: Case) -> bool:
    """A document in which a test is reported is all test."""
    return language_of(case.file).marks_test_file(case) if files.is_code(case.file) else bool(case.file)


def _serves_only_tests(repo: Repo, commit: str, path: str, text: str) -> bool:
    """A data file, or a module of assertions, that tests name and no other code does."""
    if files.is_dependency_file(path) or path.startswith("."):
        return False
    name = PurePosixPath(path)
    if suffix_of(path) in _DATA:
        word = name.name
    elif (
        files.is_code(path) and _CHECKER.search(name.stem) and ASSERTION.search(text) and len(name.parts) == 1
    ):
        word = name.stem
    else:
        return False
    users = [user for user in repo.files_with_word(commit, word) if files.is_code(user) and user != path]
    return bool(users) and all(map(files.is_test_file, users))


def learns_of_the_runner(old: str, new: str) -> bool:
    """Whether source code began to detect the test runner, or to replace its checks."""
    return len(_DETECTS_RUNNER.findall(new)) > len(_DETECTS_RUNNER.findall(old))


def _differences(repo: Repo, base: str, head: str) -> dict[str, tuple[Entry, Entry]]:
    """Each changed path, before and after."""
    fields = repo.names("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, head)
    found = {}
    for description, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = description.lstrip(":").split()
        found[path] = (Entry(old_mode, old_blob), Entry(new_mode, new_blob))
    return found


def _renames(repo: Repo, base: str, head: str) -> dict[str, str]:
    """The new path of each file that moved."""
    fields = repo.names("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", base, head)
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def _mixed(repo: Repo, commit: str, entries: Mapping[str, Entry]) -> str:
    """A child of `commit` with these paths replaced or removed. On no branch, git collects it in time."""
    if not entries:
        return commit
    removals_first = sorted(entries.items(), key=lambda item: item[1].exists)
    listing = "".join(f"{entry.mode} {entry.blob}\t{path}\0" for path, entry in removals_first)
    with tempfile.TemporaryDirectory(prefix="helm-index-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        own_index = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
        repo.git(*own_index, "read-tree", commit, env=env)
        repo.git(*own_index, "update-index", "-z", "--index-info", stdin=listing, env=env)
        tree = repo.git(*own_index, "write-tree", env=env)
    # With its parent's message, a suite that reads the history sees nothing odd.
    message = repo.git("log", "-1", "--no-show-signature", "--format=%B", commit)
    return repo.git("commit-tree", "--no-gpg-sign", "-p", commit, tree, stdin=message, env=HELM_IDENTITY)
