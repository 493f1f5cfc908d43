"""The lock that a run's supervisor holds for its whole life. The system frees it when the holder dies.

It is a bare `flock`, as it must be taken by one process and inherited by the next with no gap between.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from helm_tools.run.folders import Folders


def _open(run_id: str) -> int:
    return os.open(Folders.of(run_id).root / "lock", os.O_RDWR | os.O_CREAT, 0o600)


def _got(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(run_id: str) -> bool:
    descriptor = _open(run_id)
    try:
        return not _got(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


@contextmanager
def taken(run_id: str, patience: float = 0.2) -> Iterator[int | None]:
    """The lock's descriptor, or None if another holds it. Some patience outlasts an `is_held` elsewhere."""
    descriptor = _open(run_id)
    try:
        deadline = time.monotonic() + patience
        while not (got := _got(descriptor, fcntl.LOCK_EX)) and time.monotonic() < deadline:
            time.sleep(0.02)
        yield descriptor if got else None
    finally:
        os.close(descriptor)
