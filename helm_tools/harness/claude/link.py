"""Helm's ends of a running Claude Code: its two outputs, and the socket on which its hooks call."""

import os
import selectors
import shutil
import socket
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from helm_tools.shared.process import Tree

CHUNK = 2**18
LONGEST_LINE = 64 * 2**20
STDERR_BYTES = 8000
END_OF_ANSWER = b"\0"  # by which the relay tells an empty answer from none
_LONGEST_TEMP = 60  # a socket's whole path holds about 100 bytes
_PREFIX = "helmctl-session-"


@contextmanager
def private_folder() -> Iterator[Path]:
    """For the socket and the settings. It goes with the session, or, after a kill, with the next one."""
    temp = tempfile.gettempdir()
    parent = Path(temp if len(os.fsencode(temp)) <= _LONGEST_TEMP else "/tmp")
    for old in parent.glob(f"{_PREFIX}*-*"):
        owner = old.name.removeprefix(_PREFIX).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner[:9])):
            shutil.rmtree(old, ignore_errors=True)
    with tempfile.TemporaryDirectory("", f"{_PREFIX}{os.getpid()}-", parent, True) as folder:
        yield Path(folder)


class Link:
    def __init__(self, socket_path: Path) -> None:
        self.lines: deque[bytes] = deque()
        self.calls: deque[tuple[bytes, socket.socket]] = deque()  # hooks that wait for their answer
        self.stderr = b""
        self.output_ended = False
        self._pending = bytearray()
        self._connections: set[socket.socket] = set()
        self._selector = selectors.DefaultSelector()
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(socket_path))
        self._server.listen(128)
        self._selector.register(self._server, selectors.EVENT_READ, self._accept)

    def attach(self, tree: Tree) -> None:
        for pipe, take in ((tree.keeper.stdout, self._take_output), (tree.keeper.stderr, self._take_errors)):
            if pipe:
                self._selector.register(pipe, selectors.EVENT_READ, partial(self._read, pipe.fileno(), take))

    def pump(self, seconds: float) -> bool:
        """Read once from whatever is ready. False if nothing was."""
        ready = self._selector.select(seconds)
        for key, _ in ready:
            key.data()
        return bool(ready)

    def answer(self, connection: socket.socket, text: str) -> None:
        self._connections.discard(connection)
        with connection, suppress(OSError):  # Claude Code may have given up on the hook
            connection.sendall(text.encode(errors="replace") + END_OF_ANSWER)

    def close(self) -> None:
        self._selector.close()
        for connection in (self._server, *self._connections):
            connection.close()

    def _read(self, pipe: int, take: Callable[[bytes], None]) -> None:
        if not (chunk := os.read(pipe, CHUNK)):
            self._selector.unregister(pipe)
        take(chunk)

    def _take_output(self, chunk: bytes) -> None:
        """A line that is too long to be meant loses its start, and so is no event."""
        self.output_ended = not chunk
        first, *rest = (chunk or b"\n").split(b"\n")
        self._pending += first
        for part in rest:
            self.lines += [bytes(self._pending)] if self._pending else []
            self._pending = bytearray(part)
        if len(self._pending) > LONGEST_LINE:
            self._pending.clear()

    def _take_errors(self, chunk: bytes) -> None:
        self.stderr = (self.stderr + chunk)[-STDERR_BYTES:]

    def _accept(self) -> None:
        """The relay has its whole event before it connects."""
        connection = self._server.accept()[0]
        connection.settimeout(30)
        with suppress(OSError), connection.makefile("rb") as event:
            self.calls.append((event.read(), connection))
            self._connections.add(connection)
