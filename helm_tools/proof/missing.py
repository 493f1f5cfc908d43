"""A test that fails on the old code only for want of a new name shows nothing about behaviour."""

import re
from pathlib import Path

from helm_tools.languages import language_of
from helm_tools.languages.common.results import Case
from helm_tools.proof import files, log
from helm_tools.proof.change import Change
from helm_tools.proof.functions import changed_functions
from helm_tools.proof.receipts import SuiteResult

_OUTPUT_BYTES = 2**20


def missing_names(change: Change, red: SuiteResult) -> set[str]:
    """The names that the change brings, and that the new tests could not find in the old code."""
    patterns = {language_of(path).functions.missing_name for path in change.sources} - {""}
    output = log.tail(Path(red.receipt.log), _OUTPUT_BYTES) if patterns else ""
    names = {"".join(found.groups("")) for pattern in patterns for found in re.finditer(pattern, output)}
    if not names:
        return set()
    added = {each.function.short_name.rpartition(".")[2] for each in changed_functions(change) if each.is_new}
    # A fault in the old code can raise the same error, for a name that was there all along.
    for path in change.sources:
        added |= _words(change.new(path)) - _words(change.old(path))
    return names & added


def lacks_only_a_name(change: Change, case: Case, names: set[str]) -> bool:
    """It uses one of them. If it names none, it may still reach one through a helper."""
    if not names:
        return False
    homes = [case.file] if case.file else change.test_files
    sources = [files.declared_tests(path, change.new(path) or "").get(case.name) for path in homes]
    if not any(sources) or any(_words(source) & names for source in sources):
        return True
    return all(each.is_new for each in changed_functions(change))


def _words(text: str | None) -> set[str]:
    return set(re.findall(r"\w+", text or ""))
