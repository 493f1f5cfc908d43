"""Finds the real programs that tests drive. A missing one fails the test."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.untouched import untouched

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
# What installers need to reach this machine's package index, taken before a test empties the environment.
INSTALLER_ENV = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("PIP_", "UV_", "NPM_CONFIG_", "SSL_CERT_", "REQUESTS_CA_", "NODE_EXTRA_CA_"))
    or name.upper().endswith("_PROXY")
}


OLDEST_CLAUDE = TOOLS / "claude-oldest" / "claude"
_WANTS_OLDEST = os.environ.get("HELM_TEST_CLAUDE") == "oldest"


def claude_program():
    if _WANTS_OLDEST:
        return OLDEST_CLAUDE
    package = importlib.util.find_spec("claude_agent_sdk")
    assert package, "claude-agent-sdk is not installed; run scripts/test"
    return Path(package.origin).parent / "_bundled" / "claude"


def require(program):
    found = shutil.which(program)
    assert found, f"{program} is not installed; run scripts/test"
    return found


def helmctl(*args, stdin="", cwd=None, env=None, timeout=200):
    with untouched(args, cwd):
        return subprocess.run(
            [sys.executable, "-m", "helm_tools", *map(str, args)],
            input=stdin,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
