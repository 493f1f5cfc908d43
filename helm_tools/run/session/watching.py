"""What the building and the reviewing session share: the route, the spending, and a bad end."""

import os
import time
from dataclasses import dataclass, replace

from helm_tools.chat.seats import set_activity
from helm_tools.harness.model import Ending, FaultKind, Listener, Outcome, ResolvedRoute, Unavailable, Usage
from helm_tools.harness.routes import choose_route, do_without, note_outcome
from helm_tools.run import budget
from helm_tools.run import events as e
from helm_tools.run.work import Work
from helm_tools.shared.stops import Stop


@dataclass
class Watcher(Listener):
    """Hears what any of a run's sessions does and spends."""

    work: Work
    route: ResolvedRoute

    def activity(self, text: str) -> None:
        if not text.startswith(("Agent ", "StructuredOutput")):  # the run's own events say these better
            self.work.say(text)

    def spent(self, usage: Usage) -> None:
        work = self.work
        work.run = budget.record_usage(work.run, usage, self.route.account or self.route.name)
        if usage.output_tokens > 0:
            set_activity(work.run.id, str(work.run.stage), usage.model)

    def stop_reason(self) -> str | None:
        return self.work.stop_reason()


def open_route(work: Work, name: str | None) -> ResolvedRoute | None:
    """A route that can serve now. With none, the run waits or has escalated."""
    if blocker := budget.day_blocker(work.policy.limits):
        work.apply(e.Waiting((blocker,), time.time(), budget.tomorrow()))
        return None
    route = choose_route(work.policy, name, os.environ)
    if not isinstance(route, Unavailable):
        return route
    blocker = route.blocker
    if route.wake_at is None:
        work.escalate(blocker.code, blocker.message, next_step=blocker.next_step)
    else:
        work.apply(e.Waiting((blocker,), time.time(), route.wake_at))
    return None


def falls_back(work: Work, route: ResolvedRoute, model: str, outcome: Outcome) -> bool:
    """Whether the session ended only because a role's own model failed. The next has the route's."""
    if not (outcome.fault and do_without(route, model, outcome.fault)):
        return False
    note_outcome(route, replace(outcome, fault=None, served_models=()))
    work.say(f"going on without the model {model}: {outcome.fault.message}")
    return True


def ran_to_its_end(work: Work, route: ResolvedRoute, outcome: Outcome) -> bool:
    """If it did not, what follows from that is recorded. None of it costs an attempt."""
    note_outcome(route, outcome)
    fault = outcome.fault
    if outcome.ending is Ending.BUDGET and not budget.day_blocker(work.policy.limits):
        work.apply(e.Escalated(budget.out_of_dollars(work.run)))
    elif outcome.ending is Ending.HOOKS_SILENT:
        next_step = "`helmctl doctor` names the setting that stops them"
        work.escalate(Stop.HOOKS_SILENT, outcome.reason, evidence=outcome.stderr, next_step=next_step)
    elif outcome.ending in (Ending.STALLED, Ending.CRASHED):
        work.apply(e.Restarted(outcome.ending.value, outcome.reason))
    elif fault and fault.kind is FaultKind.OTHER:
        work.apply(e.Restarted(Stop.MODEL_FAULT, fault.message))
    elif fault and fault.passes:
        work.say(fault.message)  # the route is now marked: the next session takes another, or waits
    elif fault:
        work.escalate(fault.kind.value, fault.message, next_step=fault.next_step)
    return outcome.ending is Ending.FINISHED
