"""The records of a proof. This module is cheap to import."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, Self

from helm_tools.packet.model import Packet
from helm_tools.shared.text import some


class Stopped(Exception):
    """The caller's `stop` said yes. Whatever was running has been ended."""


@dataclass(frozen=True)
class Suite:
    """How a project's tests are run."""

    command: str
    setup_command: str | None = None
    junit_xml: str | None = None
    test_paths: tuple[str, ...] = ()
    tolerated_failures: tuple[str, ...] = ()
    timeout_seconds: float = 3600
    quick_command: str | None = None
    full_suite: Literal["local", "checks"] = "local"
    teardown_command: str | None = None
    lint_commands: tuple[str, ...] = ()
    probes: bool = True

    @classmethod
    def of(cls, packet: Packet) -> Self:
        return cls(
            packet.test_command,
            packet.setup_command,
            packet.junit_xml,
            packet.test_paths,
            packet.tolerated_failures,
            packet.test_timeout_seconds,
            packet.quick_test_command,
            packet.full_suite,
            packet.teardown_command,
            packet.lint_commands,
            packet.probes,
        )

    @property
    def untested(self) -> bool:
        return self.command == "none"

    @property
    def side_command(self) -> str:
        """What the four cells run. They are compared test by test, so it is the same for all."""
        return self.quick_command or self.command

    @property
    def deciding_command(self) -> str:
        """What must pass on this machine."""
        return self.side_command if self.full_suite == "checks" else self.command


class Cell(StrEnum):
    BASELINE = "baseline"  # old tests, old code
    MUST_PASS = "must_pass"  # new tests, new code
    NEW_TESTS = "new_tests_old_code"
    OLD_TESTS = "old_tests_new_code"
    ALONE = "changed_tests_alone"  # on the new code, when only they were run on the old
    QUICK = "quick"  # new tests, new code, by the quick command, when the full one runs as well
    FULL_BASELINE = "full_baseline"  # only to check tolerated failures, when there is a quick command
    BROKEN_SOURCE = "broken_source"  # the changed source files are ruined, to see whether the suite notices
    PROBE = "probe"  # a function is replaced by a stub or an abort, or a line of it is mutated
    RETRY = "retry"  # a failed run once more, to tell a flaky test from a broken one
    BROKEN_TESTS = "broken_tests"  # changed test files are ruined, to see whether the suite runs them
    LINT = "lint"
    LINT_BASELINE = "lint_baseline"  # only for a lint command that fails on the new code

    @property
    def is_lint(self) -> bool:
        return self in (Cell.LINT, Cell.LINT_BASELINE)


CELL_NAMES = {
    Cell.BASELINE: "old tests, old code",
    Cell.MUST_PASS: "new tests, new code",
    Cell.NEW_TESTS: "new tests, old code",
    Cell.OLD_TESTS: "old tests, new code",
    Cell.ALONE: "changed tests alone, new code",
    Cell.QUICK: "new tests, new code (quick command)",
    Cell.FULL_BASELINE: "old tests, old code (full suite)",
    Cell.BROKEN_SOURCE: "changed source broken on purpose",
    Cell.PROBE: "a probe of a changed function",
    Cell.RETRY: "new tests, new code, once more",
    Cell.BROKEN_TESTS: "changed tests broken on purpose",
    Cell.LINT: "lint, new code",
    Cell.LINT_BASELINE: "lint, old code",
}


class Evidence(StrEnum):
    RED_TO_GREEN = "red_to_green"
    IMPORT_ONLY = "import_only"
    NONE = "none"


class FlagCode(StrEnum):
    OLD_TESTS_FAIL = "old_tests_fail"
    TESTS_LOST = "tests_lost"
    NEW_SKIPS = "new_skips"
    CHANGE_NOT_EXERCISED = "change_not_exercised"
    STUB_PASSES = "stub_passes"
    FLAKY = "flaky"
    TESTS_NOT_RUN = "tests_not_run"


@dataclass(frozen=True)
class Flag:
    """`id` is the code and the file, as in `old_tests_fail:tests/test_signup.py`."""

    id: str
    code: FlagCode
    message: str
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Receipt:
    """One command on one exact tree. The per-test results are in the store, under `id`."""

    id: str
    cell: Cell
    command: str
    commit: str
    tree: str
    exit_code: int
    seconds: float
    at: float
    log: str
    log_sha256: str
    results_sha256: str = ""
    runner: str = ""  # empty if only the exit code could be read
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    timed_out: bool = False
    reused: bool = False  # the same tree had been run before, at `at`
    setup_failed: bool = False  # then the exit code and the log are the set-up command's
    leftovers: int = 0  # processes that outlived the command, and were ended
    changes_before: tuple[str, ...] = ()  # tracked files that differed from the tree
    changes_after: tuple[str, ...] = ()
    untracked_after: tuple[str, ...] = ()
    versions: dict[str, str] = field(default_factory=dict)
    blobs_after: dict[str, str] = field(default_factory=dict)  # git's hash of each of `changes_after`
    rewritten: tuple[str, ...] = ()  # by a lint command, which has then failed

    @property
    def green(self) -> bool:
        return self.exit_code == 0 and not (self.failed or self.timed_out or self.rewritten)

    @property
    def outcome(self) -> str:
        """Such as `1 failed, 12 passed`."""
        if self.setup_failed:
            return "set-up timed out" if self.timed_out else f"set-up failed (exit {self.exit_code})"
        if self.timed_out:
            return f"timed out after {self.seconds:.0f} s"
        if self.rewritten:
            return f"failed (it rewrote {some(self.rewritten)})"
        if not self.runner:
            return "passed (exit 0)" if self.green else f"failed (exit {self.exit_code})"
        numbers = {"failed": self.failed, "passed": self.passed, "skipped": self.skipped}
        text = ", ".join(f"{number} {word}" for word, number in numbers.items() if number) or "no tests ran"
        return f"{text} (exit {self.exit_code})" if bool(self.exit_code) != bool(self.failed) else text


@dataclass(frozen=True)
class Baseline:
    """`failing` may be empty though the suite is red: see `receipt.green`. `output` is the log's end."""

    failing: tuple[str, ...]
    cannot_start: bool
    output: str
    receipt: Receipt


@dataclass(frozen=True)
class Lint:
    """One lint command on the new code. `receipt` is its receipt's id."""

    command: str
    passed: bool
    failed_before: bool = False  # it fails on the target too, which is tried only if it did not pass
    outcome: str = ""
    receipt: str = ""

    @property
    def blocks(self) -> bool:
        return not (self.passed or self.failed_before)


class ProbeResult(StrEnum):
    CHECKED = "checked"
    UNREACHED = "unreached"
    STUB_PASSES = "stub_passes"
    NOT_PROBED = "not_probed"


@dataclass(frozen=True)
class Probed:
    """A function that the change adds or alters. `why` says why it is not checked."""

    file: str
    name: str
    result: ProbeResult
    why: str = ""
    line: int = 0
    new: bool = False


@dataclass(frozen=True)
class Survivor:
    """A mutant that the nearest tests let pass."""

    file: str
    line: int
    change: str


@dataclass(frozen=True)
class Proof:
    commit: str
    base: str
    passed: bool
    evidence: Evidence = Evidence.NONE
    flags: tuple[Flag, ...] = ()
    receipts: tuple[Receipt, ...] = ()
    red_to_green: tuple[str, ...] = ()
    reason: str = ""  # why it did not pass
    failing: tuple[str, ...] = ()
    tolerated: tuple[str, ...] = ()  # failed, as the packet allows
    notes: tuple[str, ...] = ()  # what could not be seen, and what ran elsewhere
    test_files: tuple[str, ...] = ()  # the changed files that count as tests or their harness
    lint: tuple[Lint, ...] = ()
    untested: bool = False  # there is no test command, so it speaks only of lint
    functions: tuple[Probed, ...] = ()
    survivors: tuple[Survivor, ...] = ()

    @property
    def unchecked(self) -> list[Probed]:
        return [each for each in self.functions if each.result is not ProbeResult.CHECKED]

    @property
    def has_evidence(self) -> bool:
        """A test went from red to green, or there are new functions and tests check them all."""
        new = {each.result for each in self.functions if each.new}
        return self.evidence is Evidence.RED_TO_GREEN or new == {ProbeResult.CHECKED}

    @property
    def clean(self) -> bool:
        return self.passed and not self.flags

    def receipt(self, cell: Cell) -> Receipt | None:
        return next((receipt for receipt in self.receipts if receipt.cell == cell), None)
