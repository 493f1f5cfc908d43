"""Listens to a building session: the order of the stages, and what each one came to."""

import time

from helm_tools.harness.model import Deny, ResolvedRoute
from helm_tools.harness.routes import lead_model, outside_hours, small_model
from helm_tools.policy.model import StagePolicy
from helm_tools.run import artifacts
from helm_tools.run import events as e
from helm_tools.run.machine import Step, next_step
from helm_tools.run.session.agent import Agent, conclude
from helm_tools.run.session.footprint import Footprint
from helm_tools.run.session.watching import Watcher
from helm_tools.run.work import Work
from helm_tools.shared.stage import Stage

MOST_NUDGES = 2
MOST_REFUSALS = 12
# A quick suite is worth waiting for inside a hook. For a slow one the session ends, and another follows.
BASELINE_PATIENCE_SECONDS = 20


def route_name(work: Work) -> str | None:
    run, policy = work.run, work.policy
    if policy.last_attempt_route and 1 < run.attempt >= run.limits.attempts:
        return policy.last_attempt_route
    return _stage_policy(work).route


def _stage_policy(work: Work) -> StagePolicy:
    return work.policy.stages.get(work.run.stage, StagePolicy())


def _terms(work: Work) -> tuple[str | None, str | None, bool]:
    """What is fixed for a whole session: the route, the effort, and whether its stage only writes prose."""
    return route_name(work), _stage_policy(work).effort, work.run.stage is Stage.PR


class Lead(Watcher):
    stage: Agent | None = None

    def __init__(self, work: Work, route: ResolvedRoute) -> None:
        super().__init__(work, route)
        self.gave_up = ""
        self.footprint = Footprint(work)
        self._terms = named, self.effort, prose = _terms(work)
        # A small model may be why the last attempt failed, so it gets only the first.
        first = work.run.attempt == 1
        self.model = lead_model(work.policy, route) if first or "lead" in work.policy.stages else ""
        self.stage_model = small_model(route) if first and prose and not named else ""
        self._closed = False  # this session starts no further stage
        self._nudges = 0
        self._refusals = 0

    def due(self) -> Stage | None:
        run = self.work.run
        return None if self._closed or next_step(run) is not Step.BUILD else run.stage

    def next_line(self) -> str:
        return f"Next stage: {self.due() or 'none'}"

    def stop_reason(self) -> str | None:
        looping = self.stage.looping if self.stage else ""
        if looping or self._refusals >= MOST_REFUSALS:
            self.gave_up = looping or "the lead kept making calls that Helm refuses"
            return self.gave_up
        return super().stop_reason()

    def start_stage(self, name: str | None) -> str | Deny:
        work, due = self.work, self.due()
        if name is not None and self.stage:
            return Deny("One stage at a time: wait for the one that is at work.")
        if due is None or name != due:
            self._refusals += 1
            reason = "The lead only delegates." if name is None else "That stage is not due."
            return Deny(f"{reason}\n{self.next_line()}")
        artifacts.install(work.run.id, work.worktree)
        self.stage = Agent(work, self.footprint)
        brief = self.stage.brief()
        work.apply(e.StageStarted(due, work.run.attempt))
        return brief

    def stage_returned(self, messages: list[str], error: str | None) -> str:
        work, agent = self.work, self.stage
        if agent is None:
            return ""
        self.stage, self._nudges = None, 0
        agent.close()
        if error is not None:  # the session's outcome says whether the model's endpoint failed
            self._closed = True
            self.gave_up = f"the {agent.stage} subagent broke off: {error:.300}"
            return self.next_line()
        self.footprint.stage_ended()
        work.apply(conclude(work, agent, agent.reports(messages)))
        if self.due() is Stage.IMPLEMENTATION:
            work.baseline.wait(BASELINE_PATIENCE_SECONDS)
            self._closed = work.reload().needs_baseline
        too_late = outside_hours(work.policy.limits, time.time())
        if too_late or self.due() is None or _terms(work) != self._terms:
            self._closed = True
        return self.next_line()

    def is_finished(self) -> bool:
        return self._closed

    def before_end(self) -> str:
        if self.due() is None or self._nudges >= MOST_NUDGES:
            return ""
        self._nudges += 1
        self.stage = None  # Claude Code refused the call after Helm had allowed it
        return f"The work is not finished.\n{self.next_line()}"
