"""Counts what a run spends, as it spends it, and says when a budget is used up."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Protocol

from helm_tools.harness.model import Usage
from helm_tools.policy.model import Limits
from helm_tools.run import events as e
from helm_tools.run import storage
from helm_tools.run.record import Escalation, Run
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import WRITING_STAGES
from helm_tools.shared.stops import Stop
from helm_tools.store.db import query, transaction

SAVE_EVERY_SECONDS = 3


class Lender(Protocol):
    def most(self, run: Run) -> float:
        """The budget that the run could have now."""

    def lend(self, run: Run) -> Run: ...


lender: Lender | None = None  # set in the supervisor of a run that belongs to an epic


def topped_up(run: Run) -> Run:
    return lender.lend(run) if lender and run.spent.cost_usd >= run.limits.usd else run


def record_usage(run: Run, usage: Usage, account: str) -> Run:
    tokens = [usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens]
    stage = usage.agent if usage.agent not in ("", "lead", "reviewer") else run.stage
    wrote = usage.agent in WRITING_STAGES and any(count > 0 for count in tokens)
    with transaction():
        query(
            "INSERT INTO spending (at, run, stage, account, model, input_tokens, output_tokens, "
            "cache_read_tokens, cache_write_tokens, usd, estimated) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [time.time(), run.id, stage, account, usage.model, *tokens, usage.usd, usage.estimated],
        )
        run = storage.apply(run.id, e.Spent(usage.usd, 0, usage.estimated, usage.model if wrote else None))
    return topped_up(run)


class Clock:
    """The time at work that is not saved yet. It stands still while the run waits or the machine sleeps."""

    def __init__(self) -> None:
        self._since: float | None = time.monotonic()
        self._earlier = 0.0

    @property
    def unsaved(self) -> float:
        return self._earlier + (0 if self._since is None else time.monotonic() - self._since)

    def set_waiting(self, waiting: bool) -> None:
        self._earlier, self._since = self.unsaved, None if waiting else time.monotonic()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        was_waiting = self._since is None
        self.set_waiting(True)
        try:
            yield
        finally:
            self.set_waiting(was_waiting)

    def save(self, run: Run) -> Run:
        seconds = self.unsaved
        with transaction():
            sql = "INSERT INTO spending (at, run, stage, seconds) VALUES (?, ?, ?, ?)"
            query(sql, [time.time(), run.id, run.stage, seconds])
            run = storage.apply(run.id, e.Spent(seconds=seconds))
        self._earlier -= seconds
        return run


def overspent(run: Run, unsaved_seconds: float, *, dollars: bool) -> Escalation | None:
    """`dollars` is False for work that calls no model."""
    usd, minutes = run.limits.usd, run.limits.minutes
    if dollars and run.spent.cost_usd >= usd:
        return out_of_dollars(run)
    if run.spent.seconds + unsaved_seconds >= minutes * 60:
        message = f"the budget of {minutes:g} minutes is used up"
        return Escalation(
            Stop.BUDGET_MINUTES, message, next_step=f"helmctl resume {run.id} --minutes {2 * minutes:g}"
        )
    return None


def out_of_dollars(run: Run) -> Escalation:
    message = f"the budget of ${run.limits.usd:g} is used up (${run.spent.cost_usd:.2f} spent)"
    more = round(max(run.limits.usd, run.spent.cost_usd) * 2, 2)
    return Escalation(Stop.BUDGET_USD, message, next_step=f"helmctl resume {run.id} --usd {more:g}")


def _midnight() -> datetime:
    return datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)


def tomorrow() -> float:
    return (_midnight() + timedelta(days=1)).timestamp()


def _spent_today() -> tuple[float, float]:
    row = query("SELECT total(usd), total(seconds) FROM spending WHERE at >= ?", [_midnight().timestamp()])[0]
    return row[0], row[1] / 60


def day_blocker(limits: Limits) -> Blocker | None:
    if limits.daily_usd is None and limits.daily_minutes is None:
        return None
    usd, minutes = _spent_today()
    next_step = "it goes on at midnight; or raise that limit in the policy, and resume it"
    if limits.daily_usd is not None and usd >= limits.daily_usd:
        return Blocker(
            Stop.DAILY_USD, f"today's ${limits.daily_usd:g} (limits.daily_usd) is spent", next_step
        )
    if limits.daily_minutes is not None and minutes >= limits.daily_minutes:
        message = f"today's {limits.daily_minutes:g} minutes (limits.daily_minutes) are used"
        return Blocker(Stop.DAILY_MINUTES, message, next_step)
    return None


def dollars_left(run: Run, limits: Limits) -> float:
    """For the harness's own cap, which cannot be raised once a session has begun."""
    left = (lender.most(run) if lender else run.limits.usd) - run.spent.cost_usd
    return left if limits.daily_usd is None else min(left, limits.daily_usd - _spent_today()[0])
