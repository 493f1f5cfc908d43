"""A command's log: redacted as it is written, and bounded both in memory and on disk."""

import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from helm_tools.shared.secrets import redact
from helm_tools.shared.text import plain

HEAD_BYTES = 64 << 20
END_BYTES = 1 << 20
BATCH_BYTES = 256 << 10
LONGEST_LINE = 4000


class LogWriter:
    """Keeps all the output, or, of a flood, its start and its end."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._pending = bytearray()
        self._written = 0
        self._flushed_at = 0.0
        self.dropped = 0

    def add(self, chunk: bytes) -> None:
        self._pending += chunk
        if self._written >= HEAD_BYTES:
            excess = max(len(self._pending) - END_BYTES, 0)
            self.dropped += excess
            del self._pending[:excess]
        elif len(self._pending) > BATCH_BYTES or time.monotonic() - self._flushed_at > 1:
            self._write(self._safe_cut())

    def finish(self) -> None:
        if self.dropped:
            self._file.write(f"\n[Helm left out {self.dropped} bytes of output here]\n".encode())
        self._write(len(self._pending))

    def _safe_cut(self) -> int:
        """A secret that is cut in two would not be recognised. Only a private key spans lines."""
        pending = self._pending
        key = pending.rfind(b"-----BEGIN ")
        end = key if key > pending.rfind(b"-----END ") else len(pending)
        cut = pending.rfind(b"\n", 0, end) + 1
        if len(pending) - cut > BATCH_BYTES:
            return pending.rfind(b" ", -LONGEST_LINE) + 1 or len(pending)
        return cut

    def _write(self, size: int) -> None:
        if size:
            self._file.write(redact(self._pending[:size].decode(errors="replace")).encode())
            self._file.flush()
            del self._pending[:size]
            self._written += size
            self._flushed_at = time.monotonic()


def blocks(log: Path) -> Iterator[str]:
    """The log as plain text, in pieces that end with a line."""
    with log.open(encoding="utf-8", errors="replace") as file:
        while block := file.read(BATCH_BYTES):
            yield plain(block + file.readline(LONGEST_LINE))


def tail(log: Path, size: int = 6000) -> str:
    """The end of a log, or nothing if it is gone."""
    try:
        with log.open("rb") as file:
            start = max(file.seek(0, 2) - size, 0)
            file.seek(start)
            text = plain(file.read().decode(errors="replace"))
    except OSError:
        return ""
    return ("[...]\n" + (text.partition("\n")[2].strip("\n") or text) if start else text).rstrip()


def digest(log: Path) -> str:
    with log.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
