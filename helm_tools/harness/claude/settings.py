"""Reads the settings files that Claude Code will obey."""

import os
import plistlib
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.parsers.expat import ExpatError

from helm_tools.shared.data import Json, items, mapping, parse

MANAGED_DIR = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)
PROFILES_DIR = Path("/Library/Managed Preferences")
_PROFILE = "com.anthropic.claudecode.plist"


@dataclass(frozen=True)
class Settings:
    path: Path
    values: Json

    def rules(self) -> list[tuple[str, str]]:
        """Its `deny` and `ask` rules, each with its kind."""
        listed = (
            (kind, rule) for kind in ("deny", "ask") for rule in items(self.values, "permissions", kind)
        )
        return [(kind, rule) for kind, rule in listed if isinstance(rule, str) and rule]


def home_of(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def config_dir(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CLAUDE_CONFIG_DIR") or home_of(environ) / ".claude")


def read(path: Path) -> Settings:
    """Like Claude Code under `-p`, it passes over a file that cannot be read."""
    load = plistlib.loads if path.suffix == ".plist" else parse
    try:
        return Settings(path, mapping(load(path.read_bytes())) if path.is_file() else {})
    except (OSError, ValueError, ExpatError):
        return Settings(path, {})


def global_config(environ: Mapping[str, str]) -> Settings:
    """Claude Code's own record: who is logged in, and variables from its early releases."""
    return read(Path(environ.get("CLAUDE_CONFIG_DIR") or home_of(environ), ".claude.json"))


def personal(environ: Mapping[str, str]) -> list[Settings]:
    old = global_config(environ)
    return [Settings(old.path, {"env": old.values.get("env")}), read(config_dir(environ) / "settings.json")]


def of_project(folder: Path) -> Settings:
    """The only file of a checkout that a session reads by itself. `local.py` carries the others."""
    return read(folder / ".claude" / "settings.json")


def managed(environ: Mapping[str, str]) -> list[Settings]:
    """An administrator's files and macOS profiles, and what the organisation's server last sent."""
    parts = sorted(MANAGED_DIR.glob("managed-settings.d/*.json"))
    profiles = [PROFILES_DIR / user / _PROFILE for user in dict.fromkeys(["", environ.get("USER", "")])]
    sent = config_dir(environ) / "remote-settings.json"
    return [read(path) for path in (MANAGED_DIR / "managed-settings.json", *parts, *profiles, sent)]


def managed_mcp() -> Path | None:
    """The file in which an administrator has fixed the set of MCP servers."""
    path = MANAGED_DIR / "managed-mcp.json"
    return path if os.path.isfile(path) else None


def variables(files: Iterable[Settings]) -> dict[str, str]:
    """What the files' `env` sets. It beats the process's own environment."""
    return {name: str(value) for file in files for name, value in mapping(file.values, "env").items()}
