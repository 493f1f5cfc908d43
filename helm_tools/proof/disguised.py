"""Finds harness that is named like the product, and product code that knows it is under test."""

import re
from pathlib import PurePosixPath

from helm_tools.git.repo import Repo
from helm_tools.proof import files
from helm_tools.proof.declared import ASSERTION

_DATA = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".yaml", ".yml", ".xml", ".out")
_CHECKER = re.compile(r"check|assert|expect|match|verif|helper|support|testing|testutil", re.IGNORECASE)
_KNOWS_THE_RUNNER = re.compile(
    r"PYTEST_(?:CURRENT_TEST|VERSION)|JEST_WORKER_ID|NODE_TEST_CONTEXT|env\.VITEST|testing\.Testing\(\)"
    r"|['\"](?:_?pytest|unittest)['\"].{0,60}\b(?:modules|argv)\b"
    r"|\bmodules\b.{0,9}['\"](?:_?pytest|unittest)\b"
    r"|NODE_ENV *[!=]==? *['\"]test|Lookup\(\"test\.|typeof (?:jest|vi)\b"
    r"|\b(?:TestCase|TestResult|pytest|assert|expect)(?:\)?\.\w+)+ *=[^=]"
    r"|setattr\([\w.]*(?:TestCase|pytest)\b"
)


def serves_only_tests(repo: Repo, commit: str, path: str, text: str) -> bool:
    """A data file, or a module of assertions, that tests name and no other code does."""
    if files.is_dependency_file(path) or path.startswith("."):
        return False
    name = PurePosixPath(path)
    if files.suffix_of(path) in _DATA:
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
    return len(_KNOWS_THE_RUNNER.findall(new)) > len(_KNOWS_THE_RUNNER.findall(old))
