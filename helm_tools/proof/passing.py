"""What it means for a suite to pass, and for one not to start."""

import re
from collections.abc import Collection

from helm_tools.languages import LANGUAGES, any_of
from helm_tools.languages.common.results import Outcome
from helm_tools.proof.receipts import SuiteResult
from helm_tools.shared.text import count, some

_CANNOT_START = any_of(language.cannot_start for language in LANGUAGES)
# As Make, npx, pre-commit and Bundler report a tool that is missing.
_NO_LINTER = re.compile(
    r"\] Error 127$|could not determine executable to run|^Executable `.+` not found|: command not found: ",
    re.MULTILINE,
)
CANNOT_LOAD = any_of(language.cannot_load for language in LANGUAGES)
LOW_COVERAGE = any_of(language.low_coverage for language in LANGUAGES)


def cannot_start(result: SuiteResult) -> bool:
    """A suite with no tests yet, or with tests that fail, did start."""
    receipt = result.receipt
    if receipt.setup_failed:
        return True
    if receipt.green or receipt.timed_out or result.results.ran:
        return False
    if receipt.cell.is_lint and _NO_LINTER.search(result.output):
        return True
    return receipt.exit_code in (126, 127) or bool(_CANNOT_START.search(result.output))


def could_be_flaky(result: SuiteResult) -> bool:
    """Whether a second try might end otherwise."""
    if result.green or result.receipt.timed_out or cannot_start(result):
        return False
    return bool(result.results.ids(Outcome.FAILED)) or not result.results.runner


def _words(test: str) -> str:
    """`tests/test_a.py::Sums::test_b` and `tests.test_a.Sums.test_b` are one test."""
    return "." + re.sub(r"\.py\b(?=::|$)", "", test).replace("::", ".").replace("/", ".").replace(" > ", ".")


def is_named(test: str, names: Collection[str]) -> bool:
    """By its id, by the end of its id, or by its file or class. Parameters may be left out."""
    spellings = (_words(test), _words(test.partition("[")[0].rstrip()))
    return any(
        spelling.endswith(_words(name)) or spelling.startswith(_words(name) + ".")
        for name in names
        for spelling in spellings
    )


def tolerated(result: SuiteResult, baseline: SuiteResult | None, names: Collection[str]) -> list[str]:
    """The failures that the packet names. With a baseline, they must have failed there too."""
    before = set(baseline.failing if baseline else result.failing)
    return [test for test in result.failing if test in before and is_named(test, names)]


def why_not_passed(result: SuiteResult, baseline: SuiteResult | None, names: Collection[str]) -> str:
    """Empty if it passed."""
    receipt, results = result.receipt, result.results
    if receipt.setup_failed:
        return "the set-up command " + ("timed out" if receipt.timed_out else f"exited {receipt.exit_code}")
    if receipt.timed_out:
        return f"the suite timed out after {receipt.seconds:.0f} s, and was ended"
    if cannot_start(result):
        return f"the suite could not start (exit {receipt.exit_code})"
    if results.failed:
        return _why_not_tolerated(result, baseline, names)
    if receipt.exit_code:
        nothing_ran = ", and no tests ran" if results.runner and not results.ran else ""
        return f"the test command exited {receipt.exit_code}{nothing_ran}"
    if baseline and not results.ran and (before := baseline.results.passed + baseline.results.failed):
        return f"no tests ran, though {before} did before the change"
    return ""


def _why_not_tolerated(result: SuiteResult, baseline: SuiteResult | None, names: Collection[str]) -> str:
    results, code = result.results, result.receipt.exit_code
    allowed = set(tolerated(result, baseline, names))
    failing = [test for test in result.failing if test not in allowed]
    if failing or results.unnamed_failed:
        masked = ", though the command exited 0" if code == 0 else ""
        listed = f": {some(failing)}" if failing else ""
        before = set(baseline.failing if baseline else ())
        old = f" ({known} already failed before the change)" if (known := len(before & set(failing))) else ""
        return f"{count(len(failing) + results.unnamed_failed, 'test')} failed{masked}{listed}{old}"
    if results.partial:
        return "the runner stopped at a tolerated failure, so the tests after it never ran"
    if baseline and code not in (0, baseline.receipt.exit_code):
        return f"the test command exited {code}, which the tolerated failures do not explain"
    if baseline and baseline.results.passed and not results.passed:
        return f"no tests passed, though {baseline.results.passed} did before the change"
    return ""
