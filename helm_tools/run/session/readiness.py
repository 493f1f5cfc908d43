"""Checks Claude Code against the run's own checkout, after its set-up and before a session spends."""

import os
from pathlib import Path

from helm_tools.claude import local
from helm_tools.claude.preflight import hook_warnings, setting_blockers
from helm_tools.claude.program import claude_version
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.store import events


def project_dir(work: Work) -> Path:
    """Where the person's local settings are. The packet may name a worktree that they have since removed."""
    named = Path(work.run.packet.project_dir)
    return named if named.is_dir() else Path(work.run.project)


def claude_is_ready(work: Work) -> bool:
    """If not, the run has escalated. Settings and the program can both change while a run lasts."""
    claude_version(os.environ, sandbox=work.policy.sandbox)
    folder, checkout = project_dir(work), work.worktree.path
    _keep_local_settings(work, folder)
    if blockers := setting_blockers(folder, os.environ, work.policy, checkout=checkout):
        first = blockers[0]
        work.escalate(first.code, first.message, next_step=first.next_step)
        return False
    for warning in hook_warnings(folder, os.environ, checkout):
        if all(event.text != warning for event in events.read(work.run.id, kinds=["warning"])):
            events.append(work.run.id, "warning", warning)
    return True


def _keep_local_settings(work: Work, folder: Path) -> None:
    """A run that began under the person's deny rules does not go on without them."""
    marker = work.folders.root / "has-local-settings"
    if marker.exists() and not folder.is_dir():
        message = f"{folder} is gone, and with it the Claude Code settings that this run obeys"
        raise HelmError(message, "move it back, then resume", code="no_project")
    if any(not file.tracked for file in local.in_project(folder)):
        marker.touch()
