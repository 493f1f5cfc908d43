"""Shares an epic's budget among its runs: what is spent and what is set aside never pass its total."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.intake import links
from helm_tools.intake.epics import storage as epics
from helm_tools.intake.epics.graph import Child
from helm_tools.intake.epics.storage import Epic
from helm_tools.policy.authority import authority
from helm_tools.policy.load import load_policy
from helm_tools.run import events as e
from helm_tools.run import fleet_copies, registry, storage
from helm_tools.run.record import Run
from helm_tools.run.state import ENDED, NEEDS_PERSON
from helm_tools.store.db import transaction

LEAST_USD = 0.01
# A loan covers what is spent and half as much again, so that most of what is free stays free.
GROWTH = 1.5
LEAST_LOAN_USD = 0.5


def runs_of(epic: Epic) -> list[registry.Status]:
    """Those that its budget pays for."""
    return [registry.status_of(link.run) for link in links.of_epic(epic.id) if link.run not in epic.settled]


def unallotted_usd(epic: Epic, runs: Iterable[registry.Status]) -> float:
    return epic.usd - sum(map(_allotted, runs))


def free_usd(epic: Epic, runs: Iterable[registry.Status]) -> float:
    """What a run that waits for a person has left counts as free: it can borrow when it goes on."""
    return epic.usd - sum(float(run["cost_usd"]) if _is_idle(run) else _allotted(run) for run in runs)


def _is_idle(run: registry.Status) -> bool:
    return run["state"] in NEEDS_PERSON and not fleet_copies.is_copy(run)


def _allotted(run: registry.Status) -> float:
    return float(run["cost_usd"] if run["state"] in ENDED else max(run["cost_usd"], run["budget"]["usd"]))


def _cents(usd: float) -> float:
    return math.floor(round(usd * 100, 6)) / 100


def with_share(child: Child, free: float, unstarted: int) -> Child:
    """It starts with an even share of what is free."""
    share = min(max(_cents(free / unstarted), LEAST_USD), child.packet.budget.usd or load_policy().limits.usd)
    return replace(child, packet=replace(child.packet, budget=replace(child.packet.budget, usd=share)))


def balance(epic: Epic, run_id: str) -> None:
    """Once this run has got money, take it from runs that stand still. If they lack it, it gets less."""
    with transaction():
        runs = runs_of(epic)
        over = sum(map(_allotted, runs)) - epic.usd
        idle = [run for run in runs if run["id"] != run_id and _is_idle(run)]
        own = [run for run in runs if run["id"] == run_id and not fleet_copies.is_copy(run)]
        for run in [*idle, *own]:
            has = _allotted(run)
            keeps = max(_cents(has - over), run["cost_usd"], LEAST_USD)
            if round(over, 6) > 0 and keeps < has:
                storage.apply(run["id"], e.Allotted(keeps))
                over -= has - keeps


@dataclass(frozen=True)
class Lender:
    """Raises a run's budget from its epic's, up to what its task would have had alone."""

    epic_id: str

    def most(self, run: Run) -> float:
        return self._most(run, self._own_limit(run))

    def lend(self, run: Run) -> Run:
        limit = self._own_limit(run)  # it asks git, so not while the store is held
        with transaction():
            run = storage.load(run.id)
            used = max(run.spent.cost_usd, run.limits.usd)
            usd = min(_cents(max(used * GROWTH, used + LEAST_LOAN_USD)), self._most(run, limit))
            if usd > used:
                storage.apply(run.id, e.Allotted(usd))
                balance(epics.load(self.epic_id), run.id)
            return storage.load(run.id)

    def _most(self, run: Run, limit: float) -> float:
        epic = epics.load(self.epic_id)
        free = free_usd(epic, (other for other in runs_of(epic) if other["id"] != run.id))
        return max(run.limits.usd, min(limit, _cents(free)))

    def _own_limit(self, run: Run) -> float:
        from helm_tools.draft.defaults import narrowed_by_repository

        epic = epics.load(self.epic_id)
        child = next((each for each in epic.graph.children if each.source == run.source), None)
        if child is None or not run.base:
            return 0
        return authority(
            narrowed_by_repository(child.packet, Repo(Path(run.project)), run.base), load_policy()
        ).usd
