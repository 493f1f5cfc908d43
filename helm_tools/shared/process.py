"""Every subprocess starts here, with a chosen environment and a way to end."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop

KEEPER = Path(__file__).with_name("keeper.py")
START_BYTES = 2**19
Stream = int | IO[bytes]


@dataclass(frozen=True)
class Finished:
    """Bytes that are not UTF-8 come as surrogates, so that a file's name survives the round trip."""

    code: int
    out: str
    err: str
    cut: bool = False  # there was more output than `most_bytes`, and `out` is its start


def run(
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    timeout: float,
    cwd: Path | None = None,
    stdin: str = "",
    most_bytes: int | None = None,
) -> Finished:
    """Run a short program of Helm's own choice. It has no terminal, so it cannot ask for a password."""
    if most_bytes is None:
        return run_into(argv, env, timeout, cwd, stdin, subprocess.PIPE)
    with tempfile.TemporaryFile() as output:
        done = run_into(argv, env, timeout, cwd, stdin, output)
        cut = output.seek(0, os.SEEK_END) > most_bytes
        output.seek(0)
        out = output.read(START_BYTES if cut else most_bytes)
        return Finished(done.code, out.decode(errors="surrogateescape"), done.err, cut)


def run_into(
    argv: Sequence[str], env: Mapping[str, str], timeout: float, cwd: Path | None, stdin: str, stdout: Stream
) -> Finished:
    """As `run`, but the output may go to a file."""
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=pipe, stdout=stdout, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        raise _cannot_start(argv[0], cwd, error) from error
    with child:
        try:
            out, err = child.communicate(stdin.encode(errors="surrogateescape"), timeout)
        except subprocess.TimeoutExpired:
            _end_group(child)
            message = f"`{' '.join(argv):.200}` gave no answer in {timeout:g} s"
            raise HelmError(message, "run it by hand to see what it waits for", code=Stop.TIMEOUT) from None
        except BaseException:
            _end_group(child)
            raise
    return Finished(
        child.returncode, (out or b"").decode(errors="surrogateescape"), err.decode(errors="replace")
    )


def _cannot_start(program: str, cwd: Path | None, error: OSError) -> HelmError:
    if cwd and not cwd.is_dir():
        return HelmError(f"the folder {cwd} does not exist", "check the path", code=Stop.NO_FOLDER)
    return HelmError(
        f"cannot start {program}: {error.strerror}", "install it, or fix PATH", code=Stop.NO_PROGRAM
    )


def _end_group(child: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):  # on the first, git removes its lock files
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(child.pid, number)
            child.wait(2)


_DETACH = """
import os, sys
if pid := os.fork():
    print(pid)
else:
    os.setsid()
    os.dup2(2, 1)
    os.execv(sys.argv[1], sys.argv[1:])
"""


def detach(argv: Sequence[str], *, env: Mapping[str, str], log: Path, keep: Sequence[int] = ()) -> int:
    """Start a process that is nobody's child, so that it outlives the terminal. It inherits `keep`."""
    with log.open("ab") as output:
        starter = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _DETACH, *argv],
            cwd=log.parent,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=output,
            pass_fds=keep,
            start_new_session=True,
            timeout=120,
        )
    if not starter.stdout:
        raise HelmError(f"cannot start {argv[0]} in the background", f"see {log}", code=Stop.NO_PROGRAM)
    return int(starter.stdout)


class Tree:
    """A command and all its descendants. They end with the command, with `end()`, or when Helm dies.

    `keeper.returncode` is the command's exit code, or 128 plus the signal that ended it.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = subprocess.PIPE,
        stderr: Stream = subprocess.STDOUT,
    ) -> None:
        self.leftovers = 0
        self._marker = os.urandom(8).hex()
        self._link, theirs = socket.socketpair()
        with theirs:
            try:
                self.keeper = subprocess.Popen(
                    [sys.executable, "-I", "-S", str(KEEPER), str(theirs.fileno()), *argv],
                    cwd=cwd,
                    env={**env, "HELMCTL_TREE": self._marker},
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                self._link.close()
                raise _cannot_start(argv[0], cwd, error) from error

    def memory(self) -> int:
        """The bytes that its processes hold."""
        import psutil

        total = 0
        with passing_over():
            for process in psutil.Process(self.keeper.pid).children(recursive=True):
                with passing_over():
                    total += process.memory_info().rss
        return total

    def end(self) -> int:
        """End whatever still runs, count it in `leftovers`, and return the exit code."""
        if self._link.fileno() != -1:
            with self._link:
                with contextlib.suppress(OSError):
                    self._link.shutdown(socket.SHUT_WR)
                self.keeper.wait()
                report = self._link.recv(32)
            self.leftovers = int(report or 0)
            if not report or sys.platform != "linux":  # the keeper was killed, or could adopt no orphans
                self.leftovers += end_marked("HELMCTL_TREE", self._marker)
        return self.keeper.returncode

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        for stream in (self.keeper.stdin, self.keeper.stdout, self.keeper.stderr):
            if stream:
                with contextlib.suppress(OSError):
                    stream.close()


def passing_over() -> contextlib.suppress:
    """Skips a process that is gone or cannot be read. On macOS, psutil may say so with `SystemError`."""
    import psutil

    return contextlib.suppress(psutil.Error, OSError, SystemError)


def has_strays(variable: str, value: str) -> bool:
    """Whether a process in one of this program's trees, which have this marker, has outlived its parent."""
    import psutil

    is_linux = sys.platform == "linux"  # where a keeper adopts it, even if it has dropped the marker
    for process in psutil.Process().children() if is_linux else psutil.process_iter():
        with passing_over():
            if is_linux and len(process.children()) > 1:
                return True
            is_orphan = not is_linux and process.ppid() == 1 and process.pid != os.getpid()
            if is_orphan and process.environ().get(variable) == value:
                return True
    return False


def end_marked(variable: str, value: str) -> int:
    """Kill the processes that inherited one of Helm's markers, and say how many there were."""
    import psutil

    spared = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    ended = 0
    for process in psutil.process_iter():
        with passing_over():
            if process.pid not in spared and process.environ().get(variable) == value:
                process.kill()
                ended += 1
    return ended
