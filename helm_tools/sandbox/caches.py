"""Package caches for confined commands, which cannot write to the user's own."""

import hashlib
import os
from pathlib import Path

from helm_tools.shared.paths import state_subdir

_VARIABLES = {
    "CARGO_HOME": "cargo",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-modules",
    "GRADLE_USER_HOME": "gradle",
    "PIP_CACHE_DIR": "pip",
    "POETRY_CACHE_DIR": "poetry",
    "UV_CACHE_DIR": "uv",
    "YARN_CACHE_FOLDER": "yarn",
    "npm_config_cache": "npm",
    "npm_config_store_dir": "pnpm",  # which would otherwise make its store inside the worktree
}


def shared_cache(common_dir: Path, checkout: Path) -> Path:
    """One for all runs of a repository, by the checkout's name: what agents write never reaches a proof."""
    return state_subdir("caches", hashlib.sha256(os.fsencode(common_dir)).hexdigest()[:12], checkout.name)


def pointing_at(cache: Path) -> dict[str, str]:
    return {name: str(cache / folder) for name, folder in _VARIABLES.items()}
