"""Puts Helm's status line into Claude Code's settings, where the user has none."""

import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from helm_tools.harness.claude.settings import config_dir
from helm_tools.shared import runtime
from helm_tools.shared.data import Json
from helm_tools.shared.errors import BadInput
from helm_tools.shared.paths import state_dir, state_subdir, write_atomically

REFRESH_SECONDS = 5
_LAUNCHER = """\
#!/bin/sh
# An update replaces the plugin's folder, so this starts the copy of Helm that was used last.
export HELMCTL_HOME={state}
for copy in $(ls -t "$HELMCTL_HOME/runtime"); do
    exec "$HELMCTL_HOME/runtime/$copy/helm_tools/_plugin/bin/helmctl" statusline
done
"""


@dataclass(frozen=True)
class Installation:
    installed: bool
    settings: Path
    command: str


def install() -> Installation:
    path = (config_dir(os.environ) / "settings.json").resolve()  # it may be a link into the user's dotfiles
    settings, command = _read(path), _launcher()
    if theirs := settings.get("statusLine"):
        return Installation(isinstance(theirs, dict) and theirs.get("command") == command, path, command)
    settings["statusLine"] = {"type": "command", "command": command, "refreshInterval": REFRESH_SECONDS}
    mode = path.stat().st_mode if path.exists() else 0o600
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
    path.chmod(mode)
    return Installation(True, path, command)


def _read(path: Path) -> Json:
    next_step = "fix it, then try again; nothing was changed"
    try:
        settings = json.loads((path.read_bytes().strip() if path.exists() else b"") or b"{}")
    except ValueError as error:
        raise BadInput(f"{path} is not JSON: {error}", next_step) from None
    if not isinstance(settings, dict):
        raise BadInput(f"{path} does not hold a JSON object", next_step)
    return settings


def _launcher() -> str:
    runtime.lasting_copy()
    path = state_subdir() / "statusline"
    write_atomically(path, _LAUNCHER.format(state=shlex.quote(str(state_dir()))))
    path.chmod(0o700)
    return shlex.quote(str(path))
