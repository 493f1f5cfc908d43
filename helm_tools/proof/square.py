"""The side cells of a proof that passed, and the evidence and flags that follow from them."""

from dataclasses import dataclass

from helm_tools.proof import flags, notes
from helm_tools.proof.bench import Job
from helm_tools.proof.cells import Cells
from helm_tools.proof.census import take_census
from helm_tools.proof.change import Change
from helm_tools.proof.evidence import Shown, discount, weigh
from helm_tools.proof.model import Cell, Evidence, Flag, Receipt
from helm_tools.proof.passing import cannot_start
from helm_tools.proof.receipts import Tried

# A side cell that takes this much longer than the slower of the first two cells has hung.
HANG_FACTOR, HANG_SECONDS = 3, 15


@dataclass(frozen=True)
class Findings:
    shown: Shown
    flags: list[Flag]
    blind: bool  # the suite passes even with the changed source broken
    receipts: list[Receipt]
    notes: list[str]


class Square:
    """`green` is the new tests on the new code. No cell is run unless the change calls for it."""

    def __init__(self, cells: Cells, change: Change, baseline: Tried, green: Tried) -> None:
        self._cells, self._change, self._baseline, self._green = cells, change, baseline, green
        self._census = take_census(change, baseline.results, green.results)
        slowest = max(tried.receipt.seconds for tried in (baseline, green) if not tried.receipt.timed_out)
        self._timeout = min(change.suite.timeout_seconds, HANG_FACTOR * slowest + HANG_SECONDS)

    def fill(self) -> Findings:
        change, baseline = self._change, self._baseline
        old_tests = broken = None
        found = [*flags.tests_lost(change, self._census), *flags.new_skips(change, self._census)]
        if change.edited_tests and not cannot_start(baseline):
            old_tests = self._run(Cell.OLD_TESTS, change.head, change.old_tests_on_new_code())
            found = [*flags.old_tests_fail(change, baseline, old_tests), *found]
        new_tests, shown = self._evidence()
        shown = discount(shown, change, baseline, old_tests)
        broke_old_tests = old_tests and flags.newly_failing(baseline, old_tests)
        if change.sources and shown.evidence is Evidence.NONE and not broke_old_tests:
            broken = self._run(Cell.BROKEN_SOURCE, change.head, change.with_broken_sources())
        return Findings(
            shown,
            found,
            blind=broken is not None and _summary(broken.receipt) == _summary(self._green.receipt),
            receipts=[tried.receipt for tried in (old_tests, new_tests, broken) if tried],
            notes=notes.about_the_square(change, baseline, new_tests, old_tests),
        )

    def _run(self, cell: Cell, commit: str, shown: str) -> Tried:
        return self._cells.get(Job(cell, self._change.suite.side_command, commit, shown, self._timeout))

    def _weigh(self, red: Tried) -> Shown:
        return weigh(self._change, self._baseline, red, self._green, self._census)

    def _evidence(self) -> tuple[Tried | None, Shown]:
        change = self._change
        if not change.code_files:
            return None, Shown()
        if not (
            change.test_files or change.manifests or change.build_config
        ):  # then that cell is the baseline
            return None, self._weigh(self._baseline)
        red = self._run(Cell.NEW_TESTS, change.base, change.new_tests_on_old_code())
        may_lack_a_dependency = change.suite.setup_command and change.dependency_files and not red.green
        if may_lack_a_dependency and self._weigh(red).evidence is not Evidence.RED_TO_GREEN:
            red = self._run(Cell.NEW_TESTS, change.base, change.new_tests_on_old_code(new_dependencies=True))
        return red, self._weigh(red)


def _summary(receipt: Receipt) -> tuple[int, int, int, bool]:
    return receipt.exit_code, receipt.failed, receipt.passed, receipt.timed_out
