"""Puts Claude Code in the situations that users have it in."""

import json
import os
import time
from functools import partial

from helm_tools.harness.claude import stream
from helm_tools.harness.monitor import Watchdog


def wrapped(tmp_path, line):
    """Real Claude Code, started by a line of shell."""
    program = tmp_path / "claude"
    program.write_text(f"#!/bin/sh\nclaude='{os.environ['HELMCTL_CLAUDE']}'\n{line}\n")
    program.chmod(0o755)
    return os.environ | {"HELMCTL_CLAUDE": str(program)}


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def count_stalls_only_while(monkeypatch, counts):
    """A busy machine can take longer than a short `stall_seconds` to start Claude Code, or a command."""
    counted, last = 0.0, time.monotonic()

    def clock():
        nonlocal counted, last
        before, last = last, time.monotonic()
        counted += last - before if counts() else 0
        return counted

    monkeypatch.setattr(stream, "Watchdog", partial(Watchdog, clock=clock))
