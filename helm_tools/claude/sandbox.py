"""Settings for Claude Code's own sandbox, which confines the agents' commands."""

import os
from pathlib import Path

from helm_tools.claude.model import Json, SessionSpec
from helm_tools.claude.settings import home_of
from helm_tools.sandbox.mounts import CREDENTIAL_VARIABLES
from helm_tools.shared.paths import policy_file, state_dir

CREDENTIALS_IN_HOME = (
    ".aws",
    ".azure",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".claude/projects",
    ".claude/settings.json",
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


def sandbox_settings(spec: SessionSpec, private: Path) -> Json:
    writable = [str(path) for path in (spec.cwd, *spec.writable_dirs)]
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "autoAllowBashIfSandboxed": False,  # the hook decides
        "network": {"allowedDomains": list(spec.policy.allowed_hosts), "allowLocalBinding": True},
        "filesystem": {
            "denyRead": [str(path) for path in (private, *_hidden(spec)) if os.path.exists(path)],
            "allowRead": [*writable, *map(str, spec.readable_dirs)],
            "allowWrite": writable,
        },
    }


def _hidden(spec: SessionSpec) -> list[Path]:
    named = [spec.environ.get(name, "") for name in CREDENTIAL_VARIABLES]
    return [
        state_dir(),
        policy_file(),
        *(home_of(spec.environ) / name for name in CREDENTIALS_IN_HOME),
        *(Path(path) for path in named if os.path.isabs(path)),
        *(Path(account.config_dir).expanduser() for account in spec.policy.accounts.values()),
    ]
