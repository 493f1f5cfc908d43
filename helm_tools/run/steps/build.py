"""One session in which the lead takes the run through its agents' stages."""

import contextlib
import os
from pathlib import Path

from helm_tools.git import incidental
from helm_tools.git.merging import identity
from helm_tools.git.push_block import push_block
from helm_tools.harness.claude import local
from helm_tools.harness.claude.preflight import claude_version, hook_warnings, setting_blockers
from helm_tools.harness.model import Ending, Outcome, SessionSpec
from helm_tools.harness.session import run_session
from helm_tools.proof import lint
from helm_tools.proof.model import Baseline, Stopped
from helm_tools.run import budget, change, environment, pins, storage
from helm_tools.run import events as e
from helm_tools.run.session import watching
from helm_tools.run.session.lead import Lead, route_name
from helm_tools.run.work import Work
from helm_tools.run.worktree import set_up
from helm_tools.shared import runtime
from helm_tools.shared.environment import git_settings, without
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Stop
from helm_tools.store import events


def build(work: Work) -> None:
    if not (set_up(work) and _linters_are_installed(work) and claude_is_ready(work)):
        return
    if work.run.needs_baseline:
        _start_baseline(work)
    if work.run.stage is Stage.IMPLEMENTATION and not _wait_for_baseline(work):
        return
    route = watching.open_route(work, route_name(work))
    if route is None:
        return
    pins.join(work)
    lead = Lead(work, route)
    overlay = environment.overlay(work.run, work.worktree.path, os.environ)
    overlay.ensure()
    spec = SessionSpec(
        agent="lead",
        prompt=f"/helm:bootstrap\n{lead.next_line()}",
        cwd=work.worktree.path,
        project_dir=project_dir(work),
        folder=work.folders.logs,
        environ=without(os.environ, overlay.dropped()),
        extra_env=session_variables(work, overlay.variables()),
        route=route,
        lead_model=lead.model,
        stage_model=lead.stage_model,
        effort=lead.effort,
        has_notebooks=_has_notebooks(work),
        policy=work.policy,
        max_usd=budget.dollars_left(work.run, work.policy.limits),
        stall_seconds=work.run.limits.stall_seconds,
        tool_timeout_seconds=work.run.packet.test_timeout_seconds,
        readable_dirs=(
            work.folders.artifacts,
            work.folders.temp,
            work.folders.git_settings,
            work.folders.suite_output,
            runtime.lasting_copy(),
        ),
        writable_dirs=(work.folders.temp, overlay.path),
    )
    try:
        outcome = run_session(spec, lead)
    finally:
        if lead.stage:
            lead.stage.close()
    work.baseline.wait(0)
    lead.footprint.look()
    work.save_branch()
    if watching.falls_back(work, route, lead.stage_model if lead.stage else lead.model, outcome):
        return
    if watching.ran_to_its_end(work, route, outcome) or (outcome.ending is Ending.STOPPED and lead.gave_up):
        _count_unfinished(work, lead, outcome)


def _has_notebooks(work: Work) -> bool:
    run = work.run
    asked = " ".join([run.packet.task, *run.instructions]).lower()
    return "notebook" in asked or any(".ipynb" in text for text in (asked, *work.repo.files(run.head)))


def _count_unfinished(work: Work, lead: Lead, outcome: Outcome) -> None:
    """A clean exit means nothing. If a stage was still due, that is a failed attempt."""
    stage = work.run.stage
    if not (lead.gave_up or lead.due()):
        return
    reason = lead.gave_up or f"the session ended without finishing {stage}"
    if outcome.denied_tools:
        reason += f"; Claude Code denied these tools: {', '.join(outcome.denied_tools)}"
    work.apply(e.StageFailed(stage, reason))


def session_variables(work: Work, overlay: dict[str, str]) -> dict[str, str]:
    variables = push_block(work.worktree, work.folders.git_settings, os.environ)
    excludes = change.excludes_file(work.run, work.worktree)
    variables |= git_settings(variables, [("core.excludesFile", str(excludes))]) | {
        "GIT_EDITOR": "true",
        "PATH": os.pathsep.join([str(runtime.helmctl_program().parent), overlay["PATH"]]),
    }
    return overlay | identity(work.worktree) | variables | environment.own_session_variables(work.run)


def _linters_are_installed(work: Work) -> bool:
    """If not, the run has escalated, before a session is paid for. Later on, the proof tells."""
    packet = work.run.packet
    for command in () if work.run.last_proof else packet.lint_commands:
        tool, check = lint.installation_check(command) or ("", "")
        if (
            check
            and not work.run_command(check, "lint-tools", packet.test_timeout_seconds, work.must_stop).ok
        ):
            message = f"{tool} is not installed, and the lint command `{command}` starts it"
            work.escalate(Stop.SUITE_CANNOT_START, message, next_step=lint.INSTALL_IT)
            return False
    return True


def _start_baseline(work: Work) -> None:
    run, job = work.run, work.baseline
    prover = work.prover(stop=lambda: job.ended.is_set() or work.stopping.is_set())

    def take() -> None:
        with contextlib.suppress(
            Stopped, HelmError, OSError
        ):  # `_wait_for_baseline` reports the same trouble
            baseline = prover.baseline(run.base)
            if not baseline.cannot_start:
                _foresee_rewrites(work, baseline)
                storage.apply(run.id, e.BaselineTaken(baseline))

    job.start(take)


def _foresee_rewrites(work: Work, baseline: Baseline) -> None:
    """What the suite does to a lock file on the target, it will also do when an agent runs it."""
    for name, blob in baseline.receipt.blobs_after.items() if work.has_own_repository else ():
        incidental.foresee(work.worktree, name, blob)


def _wait_for_baseline(work: Work) -> bool:
    """Wait for the baseline. False if the suite cannot start, and the run has escalated."""
    if not work.baseline.wait(0):
        work.say("waiting for the baseline")
        with work.clock.stopped():  # most of it may be the queue; the suite has a timeout of its own
            work.baseline.wait()
    if not work.reload().needs_baseline:
        return True
    baseline = work.prover().baseline(work.run.base)
    if not baseline.cannot_start:
        work.apply(e.BaselineTaken(baseline))
        return True
    if baseline.receipt.setup_failed:
        work.escalate(
            Stop.SETUP_FAILED,
            "setup_command worked in the agents' worktree, and failed when it ran again in the proof's",
            evidence=f"```\n{baseline.output}\n```",
            next_step=f"helmctl cancel {work.run.id}, and start again with a setup_command that can run "
            "twice, or a teardown_command that undoes it",
        )
        return False
    work.escalate(
        Stop.SUITE_CANNOT_START,
        f"the suite cannot start on {work.run.packet.pr_target}: `{baseline.receipt.command}` "
        f"exited with {baseline.receipt.exit_code}",
        evidence=f"```\n{baseline.output}\n```",
        next_step="install what it lacks (if a command is wrong, cancel and start a new run)",
    )
    return False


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
        raise HelmError(message, "move it back, then resume", code=Stop.NO_PROJECT)
    if any(not file.tracked for file in local.in_project(folder)):
        marker.touch()
