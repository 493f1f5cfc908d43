"""The phrases that flags, notes and reports share."""

from helm_tools.proof.model import Cell, Receipt

CELL_NAMES = {
    Cell.BASELINE: "old tests, old code",
    Cell.MUST_PASS: "new tests, new code",
    Cell.NEW_TESTS: "new tests, old code",
    Cell.OLD_TESTS: "old tests, new code",
    Cell.QUICK: "new tests, new code (quick command)",
    Cell.FULL_BASELINE: "old tests, old code (full suite)",
    Cell.BROKEN_SOURCE: "changed source broken on purpose",
    Cell.RETRY: "new tests, new code, once more",
}


def outcome(receipt: Receipt) -> str:
    """Such as `1 failed, 12 passed`."""
    if receipt.setup_failed:
        return "set-up timed out" if receipt.timed_out else f"set-up failed (exit {receipt.exit_code})"
    if receipt.timed_out:
        return f"timed out after {receipt.seconds:.0f} s"
    if not receipt.runner:
        return "passed (exit 0)" if receipt.green else f"failed (exit {receipt.exit_code})"
    numbers = {"failed": receipt.failed, "passed": receipt.passed, "skipped": receipt.skipped}
    text = ", ".join(f"{number} {word}" for word, number in numbers.items() if number) or "no tests ran"
    return f"{text} (exit {receipt.exit_code})" if bool(receipt.exit_code) != bool(receipt.failed) else text
