"""Copies the orchestrator's skills to where Codex and other agents look for skills."""

import re
import shlex
from pathlib import Path

import yaml

from helm_tools.harness.claude.plugins import read_prompt
from helm_tools.intake.installed import lasting_argv
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import plugin_root, write_atomically

NAMES = ("orchestrator", "issue", "epic", "setup")
MARK = "<!-- Written by `helmctl skills install`, which also replaces it. -->"
_ELSEWHERE = """\
You are not in Claude Code, so three things differ from what follows:

- If `helmctl` is not on your PATH, it is `{program}`. It needs the network and writes outside the \
workspace, so ask to run it outside your sandbox.
- No monitor wakes you. `helmctl news` gives what happened since you last asked.
- No permission prompt guards `helmctl approve`. Run it only when the person has said so, of that commit.
"""


def _files(folder: Path) -> dict[str, Path]:
    files = {name: folder / f"helm-{name}" / "SKILL.md" for name in NAMES}
    for file in files.values():
        if file.exists() and MARK not in file.read_text(errors="replace"):
            raise HelmError(
                f"{file} exists, and Helm did not write it", "move it away first", code="not_ours"
            )
    return files


def install(folder: Path) -> list[Path]:
    files, note = _files(folder), _ELSEWHERE.format(program=shlex.join(lasting_argv()))
    for name, file in files.items():
        front, text = read_prompt(plugin_root() / "skills" / name / "SKILL.md")
        head = yaml.safe_dump({"name": f"helm-{name}", "description": front["description"]}, sort_keys=False)
        text = re.sub(r"\bhelm:(?=\w)", "helm-", text.strip())
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, f"---\n{head}---\n{MARK}\n{note}\n{text}\n")
    return list(files.values())


def remove(folder: Path) -> list[Path]:
    found = [file for file in _files(folder).values() if file.exists()]
    for file in found:
        file.unlink()
        if not any(file.parent.iterdir()):
            file.parent.rmdir()
    return found
