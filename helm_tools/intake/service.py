"""Writes the systemd user unit or the launchd file that keeps `helmctl serve` running. It holds no secret."""

import os
import plistlib
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from helm_tools.intake.installed import lasting_argv
from helm_tools.policy.load import load_policy
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import policy_file, state_dir, state_subdir, write_atomically
from helm_tools.shared.secrets import is_secret

MARK = "Written by helmctl serve"
LABEL = "helmctl.serve"
_CARRIED = re.compile(
    r"PATH|LANG|LC_ALL|TZ|XDG_CONFIG_HOME|GH_\w+|GIT(?:HUB|EA)_\w+|HELMCTL_(?:CLAUDE|POLICY)|ANTHROPIC_\w+|"
    r"CLAUDE_CONFIG_DIR|CLAUDE_CODE_(?:USE_\w+|OAUTH_TOKEN|DISABLE_NONESSENTIAL_TRAFFIC)|AWS_\w+|"
    r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_FILE|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
)


@dataclass(frozen=True)
class Service:
    path: Path
    start: str  # the command that turns it on
    secrets_file: Path
    secrets: tuple[str, ...]  # the variables that the person must put there


def install(kind: str, options: Sequence[str]) -> Service:
    """`kind` is "systemd" or "launchd". `options` are those of `serve`."""
    keys = load_policy().key_variables
    wanted = {name: value for name, value in os.environ.items() if _CARRIED.fullmatch(name)}
    secrets = keys | {name for name, value in wanted.items() if is_secret(name, value)}
    plain = {name: value for name, value in wanted.items() if name not in secrets}
    plain["HELMCTL_HOME"] = str(state_dir())
    if "HELMCTL_POLICY" in plain:
        plain["HELMCTL_POLICY"] = str(policy_file())
    argv = [*lasting_argv(), "serve", "--no-link", *options]
    secrets_file = policy_file().with_name("serve.env")
    if kind == "systemd":
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        path, text = config / "systemd/user/helmctl.service", _unit(argv, plain, secrets_file)
        start = "systemctl --user daemon-reload && systemctl --user enable helmctl"
        start += " && systemctl --user restart helmctl"
    else:
        path, text = Path.home() / f"Library/LaunchAgents/{LABEL}.plist", _plist(argv, plain, secrets_file)
        start = f"launchctl bootstrap gui/{os.getuid()} {shlex.quote(str(path))}"
    if path.exists() and MARK not in path.read_text(errors="replace"):
        raise HelmError(f"{path} exists, and Helm did not write it", "move it away first", code="not_ours")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text)
    return Service(path, start, secrets_file, tuple(sorted(secrets)))


def _unit(argv: Sequence[str], variables: Mapping[str, str], secrets_file: Path) -> str:
    lines = [
        f"# {MARK}",
        "[Unit]",
        "Description=Helm: issues, epics, schedules and revival",
        "",
        "[Service]",
        f"ExecStart={' '.join(_quoted(word.replace('$', '$$')) for word in argv)}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in sorted(variables.items())),
        f"EnvironmentFile=-{str(secrets_file).replace('%', '%%')}",
        "# The supervisors that it started must outlive a restart.",
        "KillMode=process",
        "Restart=on-failure",
        "RestartSec=10",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def _quoted(word: str) -> str:
    return '"' + word.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"})) + '"'


def _plist(argv: Sequence[str], variables: Mapping[str, str], secrets_file: Path) -> str:
    log = str(state_subdir() / "serve.log")
    with_secrets = 'set -a; [ ! -f "$0" ] || . "$0"; exec "$@"'  # launchd reads no file of variables
    job = {
        "Label": LABEL,
        "ProgramArguments": ["/bin/sh", "-c", with_secrets, str(secrets_file), *argv],
        "EnvironmentVariables": dict(variables),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "AbandonProcessGroup": True,
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    return plistlib.dumps(job).decode().replace("<plist", f"<!-- {MARK} -->\n<plist", 1)
