"""Keeps the machine awake while a supervisor lives, where the system has a way."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from helm_tools.shared.process import Tree

_WAYS = (
    ("caffeinate", "-i"),
    ("systemd-inhibit", "--what=idle:sleep", "--who=Helm", "--why=A run is at work", "--mode=block", "cat"),
)


@contextmanager
def kept_awake() -> Iterator[None]:
    argv = next((way for way in _WAYS if shutil.which(way[0])), None)
    if argv is None:
        yield
        return
    with Tree(argv, cwd=Path("/"), env=os.environ, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
        yield
