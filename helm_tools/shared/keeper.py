"""Runs one command, and ends all its descendants when it exits or when Helm goes away.

Usage: python -I -S keeper.py FD COMMAND...

FD is a socket to Helm. It reads as closed once Helm hangs up or dies, SIGKILL included. The keeper
answers on it with the number of processes that outlived the command. Standard library only.
"""

import contextlib
import os
import select
import signal
import sys
import time

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 1.0


def adopt_orphans() -> None:
    """On Linux, daemons become our children. Elsewhere `process.end_marked` has to find them."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def living() -> list[tuple[int, int, int]]:
    """Each process that is not a zombie: its id, its parent and its group."""
    if sys.platform == "linux":
        rows = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
                rows.append([name, *stat.read().rpartition(b")")[2].decode().split()[:3]])
    else:
        with os.popen("exec /bin/ps -A -o pid= -o stat= -o ppid= -o pgid=") as listing:
            rows = [line.split() for line in listing]
    return [(int(row[0]), int(row[2]), int(row[3])) for row in rows if len(row) == 4 and row[1][0] != "Z"]


def descendants(command: int) -> set[int]:
    table = living()
    found = {pid for pid, _, group in table if group == command}
    parents = found | ({os.getpid()} if sys.platform == "linux" else set())
    while children := {pid for pid, parent, _ in table if parent in parents} - found:
        found |= children
        parents = children
    return found


def end_all(command: int) -> int:
    """Ask first, so that git drops its locks and servers their sockets. Then insist."""
    started = time.monotonic()
    asked: set[int] = set()
    while (alive := descendants(command)) and time.monotonic() - started < GRACE_SECONDS + 5:
        insist = time.monotonic() - started > GRACE_SECONDS
        for pid in alive if insist else alive - asked:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL if insist else signal.SIGTERM)
        asked |= alive
        time.sleep(0.01)
    return len(asked - {command})


def reap(command: int) -> int | None:
    """Collect the children that have exited. The command's exit code, if it is among them."""
    code = None
    with contextlib.suppress(ChildProcessError):
        while (exited := os.waitpid(-1, os.WNOHANG))[0]:
            if exited[0] == command:
                code = os.waitstatus_to_exitcode(exited[1])
    return code


def watch(link: int, wakeups: int, command: int) -> int | None:
    """Wait for the command's exit code. None if Helm is gone, or a signal asks us to stop."""
    while (code := reap(command)) is None:
        if link in select.select([link, wakeups], [], [])[0]:
            return None
        if set(os.read(wakeups, 512)) - {signal.SIGCHLD}:
            return None
    return code


def main() -> int:
    link, argv = int(sys.argv[1]), sys.argv[2:]
    os.set_inheritable(link, False)
    adopt_orphans()
    wakeups, notify = os.pipe()
    os.set_blocking(notify, False)
    signal.set_wakeup_fd(notify)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, and a child would inherit that
        command = os.posix_spawnp(argv[0], argv, os.environ, setpgroup=0, setsigdef=defaults)
    except OSError as error:
        print(f"cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    code = watch(link, wakeups, command)
    leftovers = end_all(command)
    reap(command)
    with contextlib.suppress(OSError):
        os.write(link, str(leftovers).encode())
    if code is None:
        return 128 + signal.SIGTERM
    return 128 - code if code < 0 else code


if __name__ == "__main__":
    sys.exit(main())
