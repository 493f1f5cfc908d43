"""Hands a run's worktree to the person: what is opened there, and what the agents hear of it afterwards."""

import os
import shlex
from collections.abc import Mapping

from helm_tools.harness.claude.preflight import find_claude
from helm_tools.run import artifacts, environment
from helm_tools.run.folders import Folders
from helm_tools.run.record import Run
from helm_tools.run.session import briefs
from helm_tools.run.state import ENDED
from helm_tools.shared import process, runtime
from helm_tools.shared.environment import without
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_dir
from helm_tools.shared.stage import WRITING_STAGES
from helm_tools.store import events

_KIND = "attached"
_BY_HAND = (
    "## The person has worked here\n"
    "They took over this worktree for a while. Changes that you did not make may be theirs, committed or "
    "not: keep them, and commit them with your work."
)
# A pane has the tmux server's variables, not the caller's.
_FOR_THE_PANE = (
    "PATH",
    "SHELL",
    "HELMCTL_POLICY",
    "HELMCTL_CLAUDE",
    "CLAUDE_CONFIG_DIR",
    "HELMCTL_CODEX",
    "CODEX_HOME",
)
_LONGEST_INTRODUCTION = 20_000


def require_worktree(run: Run) -> None:
    if run.state in ENDED:
        raise HelmError(f"{run.id} is already {run.state}", f"see `helmctl diff {run.id}`", code="ended")
    if not (Folders.of(run.id).worktree / ".git").exists():
        message = f"{run.id} is {run.state}, and has no worktree"
        raise HelmError(message, "it makes one when it starts or resumes; attach then", code="no_worktree")


def program(run: Run, environ: Mapping[str, str], *, shell: bool) -> list[str]:
    if shell:
        return [environ.get("SHELL") or "/bin/sh"]
    return [str(find_claude(environ)), "--append-system-prompt", _introduction(run)]


def _introduction(run: Run) -> str:
    lines = [
        f"The user has taken over the Helm run {run.id}, which is paused in its stage {run.stage}.",
        f"This is its worktree. Stay on the branch {run.branch}, and do not push.",
        f"When they run `helmctl resume {run.id}`, Helm proves and reviews what was changed here.",
        f"The task is in {artifacts.path_for_agents(run.id, 'task.md')}.",
        f"The plan and the other reports are in {Folders.of(run.id).artifacts}.",
        f"The test command is: {run.packet.test_command}",
        *(f"A constraint: {each}" for each in run.packet.constraints),
        *(f"The user told the run: {each}" for each in briefs.instructions(run)),
    ]
    return "\n".join(lines).replace("\0", "")[:_LONGEST_INTRODUCTION]


def variables(run: Run, environ: Mapping[str, str]) -> dict[str, str]:
    """The run's ports and names, but not its markers: this is the person, who may resume from here."""
    markers = environment.markers(run)
    own = {n: value for n, value in environment.own_session_variables(run).items() if n not in markers}
    overlay = environment.overlay(run, Folders.of(run.id).worktree, environ)
    overlay.ensure()
    environ = without(environ, overlay.dropped()) | overlay.variables()
    return {**environ, **own, "HELMCTL_HOME": str(state_dir()), "PWD": str(Folders.of(run.id).worktree)}


def record(run: Run) -> None:
    events.append(run.id, _KIND, "the person took over the worktree")


def note_for(run: Run) -> str:
    return _BY_HAND if run.stage in WRITING_STAGES and events.read(run.id, kinds=[_KIND], limit=1) else ""


def open_pane(run: Run, *, shell: bool) -> None:
    """The pane attaches in its own terminal."""
    passed = [f"{name}={os.environ[name]}" for name in _FOR_THE_PANE if name in os.environ]
    again = [*runtime.helmctl_argv(), "attach", run.id, *(["--shell"] if shell else [])]
    command = shlex.join(["env", f"HELMCTL_HOME={state_dir()}", *passed, *again])
    done = process.run(["tmux", "split-window", "-h", command], env=os.environ, timeout=30)
    if done.code:
        message = f"{run.id} is paused, but tmux opened no pane: {done.err.strip()}"
        raise HelmError(message, f"run `helmctl attach {run.id}` in a terminal", code="tmux")
