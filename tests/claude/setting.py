"""Puts Claude Code in the situations that users have it in."""

import json
import os


def wrapped(tmp_path, line):
    """Real Claude Code, started by a line of shell."""
    program = tmp_path / "claude"
    program.write_text(f"#!/bin/sh\nclaude='{os.environ['HELMCTL_CLAUDE']}'\n{line}\n")
    program.chmod(0o755)
    return os.environ | {"HELMCTL_CLAUDE": str(program)}


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
