"""Finds the Claude Code program."""

import importlib.util
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from helm_tools.claude.environment import inherited
from helm_tools.shared import process
from helm_tools.shared.errors import HelmError

_INSTALL = "install Claude Code (https://code.claude.com/docs/en/setup), or set HELMCTL_CLAUDE to its path"


def find_claude(environ: Mapping[str, str]) -> Path:
    """HELMCTL_CLAUDE, or `claude` on PATH, or the build that comes with the `demo` extra."""
    chosen = environ.get("HELMCTL_CLAUDE")
    found = shutil.which(os.path.expanduser(chosen or "claude"), path=environ.get("PATH", os.defpath))
    if found:
        return Path(found).absolute()
    if chosen:
        message = f"HELMCTL_CLAUDE is {chosen}, which is not a program"
        raise HelmError(message, "set it to Claude Code's path, or unset it", code="no_claude")
    package = importlib.util.find_spec("claude_agent_sdk")
    if package and package.origin and (bundled := Path(package.origin).parent / "_bundled/claude").is_file():
        return bundled
    raise HelmError("there is no `claude` on PATH", _INSTALL, code="no_claude")


def claude_version(environ: Mapping[str, str]) -> str:
    program = find_claude(environ)
    done = process.run([str(program), "--version"], env=inherited(environ), timeout=60)
    if found := re.search(r"(\d+\.\d+\.\d+)\S* \(Claude Code\)", done.out):
        return found[1]
    said = " ".join((done.err or done.out).split())
    raise HelmError(f"{program} does not answer as Claude Code: {said!r:.200}", _INSTALL, code="no_claude")
