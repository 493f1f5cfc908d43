"""What Helm writes outside its own folders: the service that keeps `serve` running, and skills for Codex.

The service is a systemd user unit or a launchd file, and holds no secret.
"""

import importlib.metadata
import os
import plistlib
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from helm_tools.harness.claude.plugins import read_prompt
from helm_tools.policy.load import load_policy
from helm_tools.shared import runtime
from helm_tools.shared.environment import without
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import (
    PACKAGE,
    config_home,
    own_locations,
    plugin_root,
    policy_file,
    state_subdir,
    write_atomically,
)
from helm_tools.shared.secrets import is_secret

SKILLS = ("orchestrator", "issue", "epic", "setup")
SKILL_MARK = "<!-- Written by `helmctl skills install`, which also replaces it. -->"
_ELSEWHERE = """\
You are not in Claude Code, so three things differ from what follows:

- If `helmctl` is not on your PATH, it is `{program}`. It needs the network and writes outside the \
workspace, so ask to run it outside your sandbox.
- No monitor wakes you. `helmctl news` gives what happened since you last asked.
- No permission prompt guards `helmctl approve`. Run it only when the person has said so, of that commit.
"""
SERVICE_MARK = "Written by helmctl serve"
LABEL = "helmctl.serve"
_CARRIED = re.compile(
    r"PATH|LANG|LC_ALL|TZ|XDG_CONFIG_HOME|GH_\w+|GIT(?:HUB|EA)_\w+|HELMCTL_(?:CLAUDE|POLICY)|ANTHROPIC_\w+|"
    r"CLAUDE_CONFIG_DIR|CLAUDE_CODE_(?:USE_\w+|OAUTH_TOKEN|DISABLE_NONESSENTIAL_TRAFFIC)|AWS_\w+|"
    r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_FILE|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
)


def _lasting_argv() -> list[str]:
    """An installed package is upgraded in place. An update deletes a plugin's folder, so that is copied."""
    if any(importlib.metadata.distributions(name="helm-tools")):
        return runtime.helmctl_argv()
    copy = state_subdir("installed") / PACKAGE.name
    if copy != PACKAGE:
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(runtime.lasting_copy(), copy)
    return runtime.helmctl_argv(copy)


def _require_ours(file: Path, mark: str) -> None:
    if file.exists() and mark not in file.read_text(errors="replace"):
        raise HelmError(f"{file} exists, and Helm did not write it", "move it away first", code="not_ours")


def _skill_files(folder: Path) -> dict[str, Path]:
    files = {name: folder / f"helm-{name}" / "SKILL.md" for name in SKILLS}
    for file in files.values():
        _require_ours(file, SKILL_MARK)
    return files


def install_skills(folder: Path) -> list[Path]:
    files, note = _skill_files(folder), _ELSEWHERE.format(program=shlex.join(_lasting_argv()))
    for name, file in files.items():
        front, text = read_prompt(plugin_root() / "skills" / name / "SKILL.md")
        head = yaml.safe_dump({"name": f"helm-{name}", "description": front["description"]}, sort_keys=False)
        text = re.sub(r"\bhelm:(?=\w)", "helm-", text.strip())
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, f"---\n{head}---\n{SKILL_MARK}\n{note}\n{text}\n")
    return list(files.values())


def remove_skills(folder: Path) -> list[Path]:
    found = [file for file in _skill_files(folder).values() if file.exists()]
    for file in found:
        file.unlink()
        if not any(file.parent.iterdir()):
            file.parent.rmdir()
    return found


@dataclass(frozen=True)
class Service:
    path: Path
    start: str  # the command that turns it on
    secrets_file: Path
    secrets: tuple[str, ...]  # the variables that the person must put there


def install_service(kind: str, options: Sequence[str]) -> Service:
    """`kind` is "systemd" or "launchd". `options` are those of `serve`."""
    keys = load_policy().key_variables
    wanted = {name: value for name, value in os.environ.items() if _CARRIED.fullmatch(name)}
    secrets = keys | {name for name, value in wanted.items() if is_secret(name, value)}
    plain = without(wanted, secrets) | own_locations()
    argv = [*_lasting_argv(), "serve", "--no-link", *options]
    secrets_file = policy_file().with_name("serve.env")
    if kind == "systemd":
        path, text = config_home() / "systemd/user/helmctl.service", _unit(argv, plain, secrets_file)
        start = "systemctl --user daemon-reload && systemctl --user enable helmctl"
        start += " && systemctl --user restart helmctl"
    else:
        path, text = Path.home() / f"Library/LaunchAgents/{LABEL}.plist", _plist(argv, plain, secrets_file)
        start = f"launchctl bootstrap gui/{os.getuid()} {shlex.quote(str(path))}"
    _require_ours(path, SERVICE_MARK)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text)
    return Service(path, start, secrets_file, tuple(sorted(secrets)))


def _unit(argv: Sequence[str], variables: Mapping[str, str], secrets_file: Path) -> str:
    lines = [
        f"# {SERVICE_MARK}",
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
    return plistlib.dumps(job).decode().replace("<plist", f"<!-- {SERVICE_MARK} -->\n<plist", 1)
