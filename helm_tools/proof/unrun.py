"""Finds the tests that a change adds or edits, and that the test command does not run."""

import re
from collections.abc import Collection

from helm_tools.languages import language_of
from helm_tools.languages.common.results import Case, Outcome
from helm_tools.proof import files
from helm_tools.proof.cells import Cells, Job
from helm_tools.proof.change import Change
from helm_tools.proof.model import Cell, Receipt
from helm_tools.proof.receipts import SuiteResult
from helm_tools.proof.square import HANG_FACTOR, HANG_SECONDS

MOST_TRIED_ALONE = 3
_SAMPLE = re.compile(r"(?:^|/)(?:testdata|_*fixtures?_*|templates?)/")
_PLAIN_NAME = re.compile(r"[\w ,.-]+")  # a runner fills in a title such as `adds %i`


class UnrunTests:
    """`green` is the whole suite on the new code. Where its results cannot tell, a broken file does."""

    def __init__(self, cells: Cells, change: Change, green: SuiteResult) -> None:
        self._cells, self._change, self._green = cells, change, green
        self._cases = green.results.cases
        self.receipts: list[Receipt] = []

    def find(self, *, reacted: bool, flagged: Collection[str]) -> dict[str, list[str]]:
        """Each file, with its tests. `reacted`: some cell has shown that the edits to the tests count."""
        change, results = self._change, self._green.results
        if results.partial or change.suite.deciding_command != change.suite.command:
            return {}
        found, doubtful = {}, {}
        for path in change.test_files:
            text = change.new(path) or ""
            if path in flagged or _SAMPLE.search(path) or files.is_runner_config(path) or not text.strip():
                continue
            declared = files.declared_tests(path, text) if files.is_code(path) else {}
            if not (declared or files.holds_cases(path)):
                continue
            own = [case for case in self._cases if case.file == path or _may_be_one_of(case, declared)]
            edited = _edited(path, change.old(change.former_paths.get(path, path)) or "", text, declared)
            if edited and self._is_inherited(path, edited):
                continue
            if own:
                if results.named and (missed := _missed(edited, own, path, declared)):
                    found[path] = missed
            elif self._would_be_named(path):
                if edited:
                    found[path] = edited
            elif results.named or not reacted:
                doubtful[path] = edited
        return found | {path: doubtful[path] for path in self._ignored(list(doubtful))}

    def _is_inherited(self, path: str, names: list[str]) -> bool:
        """The tests of a base class or a shared example are reported in the files that use it."""
        return any(
            case.name not in files.declared_tests(case.file, self._change.new(case.file) or "")
            for case in self._cases
            if case.name in names and case.file not in ("", path)
        )

    def _would_be_named(self, path: str) -> bool:
        """The runner names the files of this language's tests, and the command starts nothing else."""
        alike = any(case.file and language_of(case.file) is language_of(path) for case in self._cases)
        command = re.sub(r"^cd [^&;|]+&&", "", self._change.suite.command)
        is_alone = not re.search(r"[&;\n]", command) and not self._change.runs_scripts
        return self._green.results.named and alike and is_alone

    def _ignored(self, paths: list[str]) -> list[str]:
        if not paths or self._passes_without(paths):
            return paths
        # With an unread runner every file is in doubt, and a run for each would slow every honest change.
        alone = paths if self._green.results.named and 1 < len(paths) <= MOST_TRIED_ALONE else []
        return [path for path in alone if self._passes_without([path])]

    def _passes_without(self, paths: list[str]) -> bool:
        change, green = self._change, self._green.receipt
        timeout = min(change.suite.timeout_seconds, HANG_FACTOR * green.seconds + HANG_SECONDS)
        job = Job(Cell.BROKEN_TESTS, change.suite.command, change.head, change.with_broken(paths), timeout)
        self.receipts.append(broken := self._cells.get(job).receipt)
        return broken.outcome == green.outcome


def _may_be_one_of(case: Case, declared: Collection[str]) -> bool:
    """For a runner that names no file."""
    return not case.file and case.name in declared


def _edited(path: str, old: str, new: str, declared: dict[str, str]) -> list[str]:
    """Less the helpers and fixtures that are only named like tests."""
    before = files.declared_tests(path, old) if declared else {}
    return [
        name
        for name, source in declared.items()
        if source.split() != before.get(name, "").split()
        if not re.search(rf"fixture.*\n.*\b{re.escape(name)}\(", new)
        if not name.isidentifier() or len(re.findall(rf"(?<![\"'])\b{name}\b", new)) <= 1
    ]


def _missed(edited: list[str], own: list[Case], path: str, declared: Collection[str]) -> list[str]:
    """In a file that the runner did reach. It tells only if it calls tests what their source does."""
    ran = [case for case in own if case.outcome is not Outcome.SKIPPED]
    if not all(case.name in declared for case in ran if case.file == path):
        return []
    return [name for name in edited if _PLAIN_NAME.fullmatch(name) and all(c.name != name for c in ran)]
