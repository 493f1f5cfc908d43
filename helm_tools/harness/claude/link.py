"""Helm's ends of a running Claude Code: its two outputs, and the socket on which its hooks call."""

import os
import selectors
import shutil
import socket
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from helm_tools.harness.claude.lines import Lines
from helm_tools.shared.process import Tree

CHUNK = 2**18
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


@dataclass(frozen=True)
class Call:
    """A hook that waits for its answer."""

    event: bytes
    connection: socket.socket


class Link:
    def __init__(self, socket_path: Path) -> None:
        self.lines: deque[bytes] = deque()
        self.calls: deque[Call] = deque()
        self.stderr = b""
        self.output_ended = False
        self._splitter = Lines()
        self._connections: set[socket.socket] = set()
        self._selector = selectors.DefaultSelector()
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(socket_path))
        self._server.listen(128)
        self._selector.register(self._server, selectors.EVENT_READ, self._accept)

    def attach(self, tree: Tree) -> None:
        for pipe, reader in (
            (tree.keeper.stdout, self._read_output),
            (tree.keeper.stderr, self._read_errors),
        ):
            if pipe:
                self._selector.register(pipe, selectors.EVENT_READ, partial(reader, pipe.fileno()))

    def pump(self, seconds: float) -> bool:
        """Read once from whatever is ready. False if nothing was."""
        ready = self._selector.select(seconds)
        for key, _ in ready:
            key.data()
        return bool(ready)

    def answer(self, call: Call, text: str) -> None:
        self._connections.discard(call.connection)
        with call.connection, suppress(OSError):  # Claude Code may have given up on the hook
            call.connection.sendall(text.encode(errors="replace") + END_OF_ANSWER)

    def close(self) -> None:
        self._selector.close()
        for connection in (self._server, *self._connections):
            connection.close()

    def _read(self, pipe: int) -> bytes:
        if not (chunk := os.read(pipe, CHUNK)):
            self._selector.unregister(pipe)
        return chunk

    def _read_output(self, pipe: int) -> None:
        chunk = self._read(pipe)
        self.output_ended = not chunk
        self.lines += self._splitter.feed(chunk or b"\n")

    def _read_errors(self, pipe: int) -> None:
        self.stderr = (self.stderr + self._read(pipe))[-STDERR_BYTES:]

    def _accept(self) -> None:
        connection = self._server.accept()[0]
        connection.settimeout(30)
        self._connections.add(connection)
        self._selector.register(connection, selectors.EVENT_READ, partial(self._receive, connection, []))

    def _receive(self, connection: socket.socket, parts: list[bytes]) -> None:
        with suppress(OSError):
            if chunk := connection.recv(CHUNK):
                return parts.append(chunk)
        self._selector.unregister(connection)
        return self.calls.append(Call(b"".join(parts), connection))
