"""Repeats jobs side by side until told to stop. One that fails or hangs holds up no other."""

import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact

LEAVING_SECONDS = 20
Report = Callable[[str], None]


@dataclass(frozen=True)
class Job:
    name: str
    seconds: float  # between the end of one round and the start of the next
    work: Callable[[], Iterable[str]]  # one round. It gives lines for the log, and can be left after any


def repeat(jobs: Iterable[Job], stop: threading.Event, report: Report) -> None:
    """Every step of a job can be done twice, so one that outlasts the patience here is simply left."""
    threads = [threading.Thread(target=_repeat, args=(job, stop, report), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    stop.wait()
    deadline = time.monotonic() + LEAVING_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


def _repeat(job: Job, stop: threading.Event, report: Report) -> None:
    said: set[str] = set()
    while not stop.is_set():
        before, said = said, set()
        for line in _round(job):
            if line not in before:  # a trouble that lasts is told once
                report(f"{job.name}: {redact(line)}")
            said.add(line)
            if stop.is_set():
                return
        stop.wait(job.seconds)


def _round(job: Job) -> Iterator[str]:
    try:
        yield from job.work()
    except (HelmError, OSError) as error:
        yield explained(error)
    except Exception:
        yield f"Helm itself failed; please report this\n{traceback.format_exc()}"


def explained(error: HelmError | OSError) -> str:
    next_step = error.next_step if isinstance(error, HelmError) else ""
    return redact(f"{error} ({next_step})" if next_step else str(error))
