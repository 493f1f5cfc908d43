"""The notes on a proof: what it could not see, and what ran where."""

import re

from helm_tools.proof.change import Change
from helm_tools.proof.declared import inline_tests
from helm_tools.proof.model import Suite
from helm_tools.proof.passing import cannot_start
from helm_tools.proof.receipts import Tried
from helm_tools.shared.wording import count, some


def about_the_run(suite: Suite, tried: Tried) -> list[str]:
    receipt, results = tried.receipt, tried.results
    notes = []
    if suite.full_suite == "checks" and suite.quick_command:
        notes.append(
            f"Only `{suite.quick_command}` ran here. `{suite.command}` is left to the forge's checks."
        )
    elif suite.quick_command:
        notes.append(
            f"The four cells ran `{suite.quick_command}`. The full suite, `{suite.command}`, is run on the "
            "new code only, so tests outside the quick command were not compared with their old form."
        )
    if receipt.timed_out or cannot_start(tried):
        return notes
    if suite.junit_xml and not results.runner:
        notes.append(f"The command wrote no JUnit report at {suite.junit_xml}.")
    if not results.runner:
        notes.append(
            "Helm could not read per-test results, so it went by exit codes: it cannot see a test that was "
            "skipped or deselected, or name one that failed. A JUnit report (junit_xml) would show them."
        )
    elif not results.named:
        notes.append(
            f"{results.runner} did not name every test, so tests were compared by number and source."
        )
    elif not results.ran:
        notes.append("Not one test ran.")
    if receipt.leftovers:
        notes.append(f"The suite left {count(receipt.leftovers, 'process')} running, which Helm ended.")
    if rewritten := [path for path in receipt.changes_after if path not in receipt.changes_before]:
        notes.append(f"The suite changed tracked files as it ran: {some(rewritten)}.")
    if tried.failing and "&&" in re.sub(r"^cd [^&;|]+&&", "", receipt.command):
        notes.append("A failure, even a tolerated one, keeps the command's parts after && from running.")
    return notes


def about_the_square(
    change: Change, baseline: Tried, new_tests: Tried | None, old_tests: Tried | None
) -> list[str]:
    notes = []
    if cannot_start(baseline) or baseline.receipt.timed_out:
        notes.append("The suite did not run on the old code, so nothing shows which tests ran before.")
    if new_tests and new_tests.receipt.timed_out:
        notes.append(
            "The new tests hung on the old code, which counts as failing. Helm cannot see which hung."
        )
    if new_tests and new_tests.receipt.setup_failed:
        notes.append("Set-up failed for the new tests on the old code, so they show nothing.")
    if old_tests and not old_tests.green and not baseline.green and not cannot_start(baseline):
        mended = [test for test in old_tests.failing if test in set(baseline.failing)]
        if mended or not old_tests.results.runner:
            notes.append(
                f"In their old form, tests that were red before still fail on the new code"
                f"{f' ({some(mended)})' if mended else ''}. Check that any edit to them is right."
            )
    return [*notes, *_about_the_code(change, old_tests)]


def _about_the_code(change: Change, old_tests: Tried | None) -> list[str]:
    notes = []
    if aware := change.aware_of_tests:
        notes.append(
            f"New code in {some(aware)} seems to detect the test runner or replace its checks, so no test "
            "counts as evidence. Check that it behaves the same outside the suite."
        )
    if old_tests and (moved := list(change.moved_modules)):
        notes.append(
            f"The old tests were given the new code under the old paths too ({some(moved)}). "
            "Anything outside the suite that imports those paths will break."
        )
    if inline := [path for path in change.code_files if _inline_tests_changed(change, path)]:
        notes.append(
            f"Tests inside {some(inline)} changed. They cannot be parted from their code, so Helm could not "
            "run their new form on the old code, or their old form on the new."
        )
    return notes


def _inline_tests_changed(change: Change, path: str) -> bool:
    if not path.endswith((".rs", ".py")):
        return False
    return inline_tests(path, change.old(path) or "") != inline_tests(path, change.new(path) or "")
