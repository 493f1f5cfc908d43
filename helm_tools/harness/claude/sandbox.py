"""Confines a session: its commands by Claude Code's own sandbox, and its reading by a hook."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from helm_tools.git.repo import SOURCE_FILE, Repo
from helm_tools.harness.claude.hooks import HookEvent
from helm_tools.harness.claude.settings import home_of
from helm_tools.harness.model import SessionSpec, ToolCall
from helm_tools.sandbox.mounts import borrowed_objects, pointing_at, private_paths, shared_cache, toolchains
from helm_tools.shared import process
from helm_tools.shared.data import Json, text
from helm_tools.shared.environment import git_settings
from helm_tools.shared.paths import plugin_root

CREDENTIALS_IN_HOME = (
    ".aws",
    ".azure",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".claude/projects",
    ".claude/settings.json",
    ".codex/auth.json",
    ".codex/config.toml",
    ".codex/sessions",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/tea",
    ".docker",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".ssh",
    "Library/Keychains",
)
# While a command runs, the sandbox mounts a device at each of these that does not exist yet.
_PLACEHOLDERS = (
    *(f".{name}" for name in ("bash_profile", "bashrc", "profile", "zprofile", "zshrc", "ripgreprc")),
    *(f".{name}" for name in ("gitconfig", "gitmodules", "idea", "mcp.json", "vscode")),
    *(f".claude/{name}" for name in ("agents", "commands", "hooks", "output-styles", "routines", "skills")),
    *(f".claude/{name}.json" for name in ("launch", "scheduled_tasks", "settings", "settings.local")),
    ".claude/loop.md",
    ".claude/workflows",
)
_IGNORE_FILE = "ignore"
_PATH_FIELD = {"Read": "file_path", "Grep": "path", "Glob": "path"}


def ignore_placeholders(
    spec: SessionSpec, env: Mapping[str, str], private: Path, protected: Iterable[str]
) -> dict[str, str]:
    """Variables that hide the placeholders from git, where they would make `git add -A` fail.

    The sandbox also puts one at each path that a permission rule has `protected`.
    """
    asked = ["git", "config", "--path", "core.excludesFile"]
    usual = Path(env.get("XDG_CONFIG_HOME") or home_of(env) / ".config", "git", "ignore")
    own = spec.cwd / (process.run(asked, env=env, cwd=spec.cwd, timeout=60).out.rstrip("\n") or usual)
    absent = "".join(
        f"\n/{name}" for name in (*_PLACEHOLDERS, *protected) if not os.path.lexists(spec.cwd / name)
    )
    (private / _IGNORE_FILE).write_bytes((own.read_bytes() if own.is_file() else b"") + absent.encode())
    return git_settings(env, [("core.excludesFile", str(private / _IGNORE_FILE))])


def sandbox_settings(spec: SessionSpec, private: Path) -> Json:
    writable = [str(path) for path in (spec.cwd, *spec.writable_dirs)]
    writable += [str(_package_cache(spec))] if spec.writable_dirs else []
    included = [value for name, value in spec.extra_env.items() if name.startswith("GIT_CONFIG_VALUE_")]
    readable = [*spec.readable_dirs, private / _IGNORE_FILE, *filter(os.path.isfile, included)]
    checkout = Repo(spec.cwd)
    git_dir, theirs = checkout.common_dir, checkout.project_git_dir
    readable += [*borrowed_objects(git_dir), theirs / "lfs"]
    # Claude Code would let commands write in every folder that it is given to read.
    read_only = [folder for folder in spec.readable_dirs if folder not in spec.writable_dirs]
    read_only += [theirs / name for name in ("HEAD", "index", "info")]  # within a linked worktree's reach
    read_only += [git_dir / name for name in ("info", "objects/info", "shared-hooks", SOURCE_FILE)]
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "autoAllowBashIfSandboxed": False,  # the hook decides
        "network": {"allowedDomains": list(spec.policy.allowed_hosts), "allowLocalBinding": True},
        "filesystem": {
            "denyRead": [str(path) for path in hidden_paths(spec, private)],
            "allowRead": [*writable, *map(str, readable)],
            "allowWrite": writable,
            "denyWrite": [str(path) for path in read_only if path.exists()],
        },
    }


def cache_variables(spec: SessionSpec) -> dict[str, str]:
    """The home folder is read-only, and Go, Cargo and npm fail without a cache that they can write."""
    if not spec.writable_dirs:
        return {}
    return {"XDG_CACHE_HOME": str(spec.writable_dirs[0] / "caches")} | pointing_at(_package_cache(spec))


def _package_cache(spec: SessionSpec) -> Path:
    """The one that the set-up command filled for this worktree."""
    return shared_cache(Repo(spec.cwd).project_git_dir, spec.cwd).resolve()


def hidden_paths(spec: SessionSpec, private: Path) -> list[Path]:
    logins = [home_of(spec.environ) / name for name in CREDENTIALS_IN_HOME]
    paths = dict.fromkeys(
        [private, *private_paths(spec.policy, spec.environ), *logins, *_users_checkout(spec)]
    )
    return [path for path in paths if os.path.exists(path)]


def _users_checkout(spec: SessionSpec) -> list[Path]:
    """What is in it, such as its .env, less what the session runs on."""
    shared = Repo(spec.cwd).project_git_dir
    if shared.name != ".git" or shared.parent == spec.cwd:
        return []
    needed = [shared, spec.cwd, plugin_root(), *toolchains(spec.environ, home_of(spec.environ))]
    entries = (entry for entry in shared.parent.iterdir() if not entry.is_symlink())
    return [entry for entry in entries if not any(path.is_relative_to(entry) for path in needed)]


class Fence:
    """Read, Grep and Glob run outside the sandbox, so a hook keeps them from what the session may not see."""

    def __init__(self, spec: SessionSpec, private: Path) -> None:
        self._spec, self._private = spec, private

    @cached_property
    def _hidden(self) -> list[Path]:
        # /proc has Claude Code's own variables, and so its key.
        return [Path("/proc"), *(path.resolve() for path in hidden_paths(self._spec, self._private))]

    def refusal(self, event: HookEvent) -> str | None:
        spec, tool = self._spec, event.call.tool
        usable = [*_PATH_FIELD, *(["Bash"] if spec.writable_dirs else [])]
        if spec.read_only and tool not in (*usable, "StructuredOutput"):
            return f"This review may not use {tool}. Use {', '.join(usable)}."
        if tool not in _PATH_FIELD or not (spec.read_only or spec.policy.sandbox):
            return None
        given = [folder.resolve() for folder in (spec.cwd, *spec.readable_dirs, *spec.writable_dirs)]
        # Claude Code leaves long tool results there, for the model to read.
        saved = (
            [Path(event.transcript).resolve().with_suffix("") / "tool-results"] if event.transcript else []
        )
        for path in _paths_read(event.call, spec.cwd):
            if any(path.is_relative_to(folder) for folder in (*given, *saved)):
                continue
            if spec.read_only:
                return f"A review reads only in {' and '.join(map(str, given))}, and follows no link out."
            if any(path.is_relative_to(each) or each.is_relative_to(path) for each in self._hidden):
                return f"The sandbox hides {path}, or something in it. Keep to the worktree."
        return None


def _paths_read(call: ToolCall, cwd: Path) -> set[Path]:
    """Where a call of Read, Grep or Glob would look, with links followed."""
    path = cwd / call.cwd / _expanded(text(call.input, _PATH_FIELD[call.tool]))
    if call.tool == "Glob":  # a pattern that is absolute, or climbs, takes the place of the path
        path /= re.split(r"[*?{\[]", _expanded(text(call.input, "pattern")))[0]
    # Claude Code drops `..` before it follows links, and the system after.
    return {Path(os.path.realpath(each)) for each in (path, os.path.normpath(path))}


def _expanded(path: str) -> str:
    return os.path.expanduser(path.replace("\0", "").strip())
