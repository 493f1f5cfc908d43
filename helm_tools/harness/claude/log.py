"""A session's log: its stream, without secrets and of bounded size."""

import json
import os
from contextlib import suppress
from pathlib import Path

from helm_tools.shared.secrets import redact

LONGEST_LINE = 32_000
LARGEST_FILE = 4 * 2**20
_MARGIN = 8_000  # a secret must be whole to be recognised, so lines are cut after they are redacted


class SessionLog:
    """When the file is full it becomes `<name>.old`, so the end of a long session is always there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._size = 0

    def write(self, line: bytes) -> None:
        entry = redact(line[: LONGEST_LINE + _MARGIN].decode(errors="replace"))
        if len(line) > LONGEST_LINE:
            entry = json.dumps({"type": "clipped", "bytes": len(line), "start": entry[:LONGEST_LINE]})
        with suppress(OSError):  # a full disk is the store's to report, and no reason to lose a reply
            if self._size > LARGEST_FILE:
                self.path.replace(f"{self.path}.old")
                self._size = 0
            with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                self._size += file.write(entry.encode() + b"\n")
