"""Finds the Claude Code program."""

import importlib.util
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from helm_tools.harness.claude.environment import inherited
from helm_tools.shared import process
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop

OLDEST_VERSION = "2.1.283"  # scripts/tools installs it for the tests
OLDEST_SANDBOX_AS_ROOT = "2.1.314"  # with 2.1.283, every command fails in apply-seccomp
_INSTALL = "install Claude Code (https://code.claude.com/docs/en/setup), or set HELMCTL_CLAUDE to its path"


def find_claude(environ: Mapping[str, str]) -> Path:
    """HELMCTL_CLAUDE, or `claude` on PATH, or the build that comes with the `demo` extra."""
    chosen = environ.get("HELMCTL_CLAUDE")
    found = shutil.which(os.path.expanduser(chosen or "claude"), path=environ.get("PATH", os.defpath))
    if found:
        return Path(found).absolute()
    if chosen:
        message = f"HELMCTL_CLAUDE is {chosen}, which is not a program"
        raise HelmError(message, "set it to Claude Code's path, or unset it", code=Stop.NO_CLAUDE)
    package = importlib.util.find_spec("claude_agent_sdk")
    if package and package.origin and (bundled := Path(package.origin).parent / "_bundled/claude").is_file():
        return bundled
    raise HelmError("there is no `claude` on PATH", _INSTALL, code=Stop.NO_CLAUDE)


def claude_version(environ: Mapping[str, str], *, sandbox: bool = False) -> str:
    """It raises for a version that Helm does not support. `sandbox` is the policy's."""
    program = find_claude(environ)
    done = process.run([str(program), "--version"], env=inherited(environ), timeout=60)
    found = re.search(r"(\d+\.\d+\.\d+)\S* \(Claude Code\)", done.out)
    if not found:
        said = " ".join((done.err or done.out).split())
        raise HelmError(
            f"{program} does not answer as Claude Code: {said!r:.200}", _INSTALL, code=Stop.NO_CLAUDE
        )
    oldest, purpose = OLDEST_VERSION, ""
    if sandbox and sys.platform == "linux" and os.geteuid() == 0:
        oldest, purpose = OLDEST_SANDBOX_AS_ROOT, " for the sandbox as root"
    if _numbers(found[1]) < _numbers(oldest):
        message = f"{program} is Claude Code {found[1]}, and Helm needs {oldest} or later{purpose}"
        raise HelmError(message, f"update it with `{_update_command(program)}`", code=Stop.CLAUDE_TOO_OLD)
    return found[1]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _update_command(program: Path) -> str:
    """`claude update` leaves a package manager's copy as it is."""
    parts = program.resolve().parts
    if "Caskroom" in parts[:-1]:
        return f"brew upgrade {parts[parts.index('Caskroom') + 1]}"
    if "node_modules" in parts:
        return "npm install -g @anthropic-ai/claude-code@latest"
    if "claude_agent_sdk" in parts:
        return "pip install --upgrade claude-agent-sdk"
    return shlex.join([str(program), "update"])
