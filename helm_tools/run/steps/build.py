"""One session in which the lead takes the run through its agents' stages."""

import os

from helm_tools.claude.model import Ending, Outcome, SessionSpec
from helm_tools.claude.session import run_session
from helm_tools.git.merging import identity
from helm_tools.git.push_block import push_block
from helm_tools.hooks.agents import agent_overrides
from helm_tools.run.core import events as e
from helm_tools.run.session import baseline, readiness, watching
from helm_tools.run.session.lead import Lead, route_name
from helm_tools.run.steps import prepare
from helm_tools.run.stored import budget
from helm_tools.run.work import Work
from helm_tools.run.workplace import change, environment, runtime
from helm_tools.shared.environment import git_settings, without
from helm_tools.shared.stage import Stage


def build(work: Work) -> None:
    if not (prepare.set_up(work) and readiness.claude_is_ready(work)):
        return
    baseline.start(work)
    if work.run.stage is Stage.IMPLEMENTATION and not baseline.settle(work):
        return
    route = watching.open_route(work, route_name(work))
    if route is None:
        return
    lead = Lead(work, route)
    overlay = environment.overlay(work.run, work.worktree.path, os.environ)
    overlay.ensure()
    spec = SessionSpec(
        agent="lead",
        prompt=f"/helm:bootstrap\n{lead.next_line()}",
        cwd=work.worktree.path,
        project_dir=readiness.project_dir(work),
        folder=work.folders.logs,
        environ=without(os.environ, overlay.dropped()),
        extra_env=session_variables(work, overlay.variables()),
        route=route,
        policy=work.policy,
        agents=agent_overrides(work.policy.stages),
        max_usd=budget.dollars_left(work.run, work.policy.limits),
        stall_seconds=work.run.limits.stall_seconds,
        tool_timeout_seconds=work.run.packet.test_timeout_seconds,
        readable_dirs=(
            work.folders.artifacts,
            work.folders.temp,
            work.folders.git_settings,
            runtime.lasting_copy(),
        ),
        writable_dirs=(work.folders.temp, overlay.path),
    )
    outcome = run_session(spec, lead)
    work.baseline_may_start.set()
    lead.outsiders.look()
    work.save_branch()
    if watching.ran_to_its_end(work, route, outcome) or (outcome.ending is Ending.STOPPED and lead.gave_up):
        _count_unfinished(work, lead, outcome)


def _count_unfinished(work: Work, lead: Lead, outcome: Outcome) -> None:
    """A clean exit means nothing. If a stage was still due, that is a failed attempt."""
    stage = work.run.stage
    if not (lead.gave_up or lead.due()):
        return
    reason = lead.gave_up or f"the session ended without finishing {stage}"
    if outcome.denied_tools:
        reason += f"; Claude Code denied these tools: {', '.join(sorted(set(outcome.denied_tools)))}"
    work.apply(e.StageFailed(stage, reason))


def session_variables(work: Work, overlay: dict[str, str]) -> dict[str, str]:
    variables = push_block(work.worktree, work.folders.git_settings, os.environ)
    excludes = change.excludes_file(work.run, work.worktree)
    variables |= git_settings(variables, [("core.excludesFile", str(excludes))]) | {
        "GIT_EDITOR": "true",
        "PATH": os.pathsep.join([str(runtime.helmctl_program().parent), overlay["PATH"]]),
    }
    return overlay | identity(work.worktree) | variables | environment.own_session_variables(work.run)
