"""Named locks between Helm's processes. The system frees one when its holder dies."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_subdir
from helm_tools.shared.stops import Stop


@contextmanager
def locked(name: str, timeout: float = 3600) -> Iterator[None]:
    """Hold the lock of this name. The thread that holds it may take it again."""
    path = state_subdir("locks") / hashlib.sha256(name.encode(errors="replace")).hexdigest()[:24]
    lock = FileLock(path, is_singleton=True)
    try:
        lock.acquire(timeout=timeout)
    except Timeout:
        message = f"another Helm process has held {name} for {timeout:g} s"
        raise HelmError(message, "`helmctl status` shows what is at work", code=Stop.BUSY) from None
    try:
        yield
    finally:
        lock.release()
