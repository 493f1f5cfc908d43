"""Times work by the clock and by the processor, and words the table's rows."""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

import psutil

from helm_tools.run.folders import temp_for
from helm_tools.shared.paths import state_dir

HEADING = "| Measure | Goal | Result | By processor time | Measured |\n|---|---|---|---|---|"
BARE_PYTHON = [sys.executable, "-I", "-S", "-c", "pass"]


@dataclass(frozen=True)
class Cost:
    clock: float
    processor: float

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(self.clock - other.clock, self.processor - other.processor)

    def each_of(self, count: int) -> "Cost":
        return Cost(self.clock / count, self.processor / count)


@dataclass(frozen=True)
class Row:
    measure: str
    goal: str
    result: str
    processor: str = ""
    measured: str = ""

    def __str__(self) -> str:
        return f"| {self.measure} | {self.goal} | {self.result} | {self.processor} | {self.measured} |"


def judged(value: float, most: float | None) -> str:
    return f"{value:.2f}" + (" (missed)" if most is not None and round(value, 2) > most else "")


def compared(measure: str, most: float | None, ours: Cost, theirs: Cost) -> Row:
    return Row(
        measure,
        f"at most {most:g}" if most else "",
        judged(ours.clock / theirs.clock, most),
        f"{ours.processor / theirs.processor:.2f}",
        f"{duration(ours.clock)} against {duration(theirs.clock)}",
    )


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def so_far(living: Iterable[psutil.Process] | None = None) -> Cost:
    """The clock, and the time of the children that have ended and of `living`: by default, all the rest."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    clock, seconds = time.perf_counter(), ended.ru_utime + ended.ru_stime
    for process in descendants() if living is None else living:
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return Cost(clock, seconds)


def timed(work: Callable[[], object], living: Iterable[psutil.Process] = ()) -> Cost:
    before = so_far(living)
    work()
    return so_far(living) - before


def interleaved(trials: dict[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """Medians of trials that take turns, so that a busy moment slows them all."""
    costs = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {
        name: Cost(median(each[name].clock for each in costs), median(each[name].processor for each in costs))
        for name in trials
    }


def call(argv: list[str], stdin: str = "", **options) -> bytes:
    done = subprocess.run(argv, input=stdin.encode(), capture_output=True, **options)
    if done.returncode:
        sys.exit(f"{argv} exited with {done.returncode}:\n{done.stdout[-2000:]}\n{done.stderr.decode()}")
    return done.stdout


def await_orphans() -> None:
    """Collect the detached supervisor, so that its time is added to our children's."""
    with suppress(ChildProcessError):
        while True:
            os.wait()


def end_descendants() -> None:
    while found := descendants():
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(found, 1)
    for folder in state_dir().glob("runs/*"):
        shutil.rmtree(temp_for(folder), ignore_errors=True)
