"""Answers the hooks of a building session: the order of the stages, and what each one came to."""

import time

from helm_tools.harness.claude.allowance import outside_hours
from helm_tools.harness.model import Json, ResolvedRoute
from helm_tools.run import artifacts
from helm_tools.run import events as e
from helm_tools.run.machine import Step, next_step
from helm_tools.run.session.agent import Agent, allow, block, conclude, context, deny
from helm_tools.run.session.outsiders import Outsiders
from helm_tools.run.session.watching import Watcher
from helm_tools.run.work import Work
from helm_tools.shared.stage import Stage

MOST_NUDGES = 2
MOST_REFUSALS = 12
# A quick suite is worth waiting for inside a hook. For a slow one the session ends, and another follows.
BASELINE_PATIENCE_SECONDS = 20
_DELEGATES = ("Agent", "Task")


def route_name(work: Work) -> str | None:
    run, policy = work.run, work.policy
    if policy.last_attempt_route and 1 < run.attempt >= run.limits.attempts:
        return policy.last_attempt_route
    return policy.stages[run.stage].route if run.stage in policy.stages else None


class Lead(Watcher):
    def __init__(self, work: Work, route: ResolvedRoute) -> None:
        super().__init__(work, route)
        self.gave_up = ""
        self.outsiders = Outsiders(work)
        self._route_name = route_name(work)
        self._live: Agent | None = None
        self._closed = False  # this session starts no further stage
        self._nudges = 0
        self._refusals = 0

    def due(self) -> Stage | None:
        run = self.work.run
        return None if self._closed or next_step(run) is not Step.BUILD else run.stage

    def next_line(self) -> str:
        return f"Next stage: {self.due() or 'none'}"

    def stop_reason(self) -> str | None:
        looping = self._live.looping if self._live else ""
        if looping or self._refusals >= MOST_REFUSALS:
            self.gave_up = looping or "the lead kept making calls that Helm refuses"
            return self.gave_up
        return super().stop_reason()

    def hook(self, event: Json) -> Json:
        name = event.get("hook_event_name")
        if event.get("agent_id") or name in ("PreCompact", "PostCompact", "SessionStart"):
            if self._live:
                self.work.baseline.wait(0)
                return self._live.hook(event)
            return deny("No stage is at work.") if name == "PreToolUse" else {}
        if name == "PreToolUse":
            return self._before_call(event)
        if name == "Stop":
            return self._before_stop()
        if self._live and event.get("tool_use_id") == self._live.call:
            return self._after_stage(self._live, event)
        return {}

    def _before_call(self, event: Json) -> Json:
        stage, asked = self.due(), event.get("tool_input", {}).get("subagent_type")
        if event.get("tool_name") not in _DELEGATES:
            return self._refuse("The lead only delegates.")
        if self._live:
            return deny("One stage at a time: wait for the one that is at work.")
        if stage is None or asked != f"helm:{stage}":
            return self._refuse("That stage is not due.")
        artifacts.install(self.work.run.id, self.work.worktree)
        self._live = Agent(self.work, event.get("tool_use_id", ""), self.outsiders)
        brief = self._live.brief()
        self.work.apply(e.StageStarted(stage, self.work.run.attempt))
        return allow({"subagent_type": asked, "description": str(stage), "prompt": brief})

    def _refuse(self, reason: str) -> Json:
        self._refusals += 1
        return deny(f"{reason}\n{self.next_line()}")

    def _after_stage(self, agent: Agent, event: Json) -> Json:
        name, work = event["hook_event_name"], self.work
        self._live, self._nudges = None, 0
        if name == "PostToolUseFailure":  # the session's outcome says whether the model's endpoint failed
            self._closed = True
            self.gave_up = f"the {agent.stage} subagent broke off: {event.get('error', '')!s:.300}"
            return context(name, self.next_line())
        self.outsiders.stage_ended()
        work.apply(conclude(work, agent, agent.reports(event.get("helm_messages", []))))
        if self.due() is Stage.IMPLEMENTATION:
            work.baseline.wait(BASELINE_PATIENCE_SECONDS)
            self._closed = work.reload().needs_baseline
        too_late = outside_hours(work.policy.limits, time.time())
        if too_late or self.due() is None or route_name(work) != self._route_name:
            self._closed = True
        return context(name, self.next_line())

    def _before_stop(self) -> Json:
        if self.due() is None or self._nudges >= MOST_NUDGES:
            return {}
        self._nudges += 1
        self._live = None  # Claude Code refused the call after Helm had allowed it
        return block(f"The work is not finished.\n{self.next_line()}")
