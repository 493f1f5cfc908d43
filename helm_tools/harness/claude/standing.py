"""What is last known of each account and endpoint. All runs on this machine share it."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import msgspec

from helm_tools.harness.model import Fault, FaultKind, ResolvedRoute, Window
from helm_tools.store import facts
from helm_tools.store.db import transaction

SCOPE = "route_standing"
FIRST_WAIT_SECONDS = 2
LONGEST_WAIT_SECONDS = 300


@dataclass(frozen=True)
class Standing:
    fault: Fault | None = None
    until: float = 0  # it is not tried before this time
    failures: int = 0  # in a row
    windows: dict[str, Window] = field(default_factory=dict)
    measured_at: float | None = None  # when the windows were reported


def of_account(route: ResolvedRoute) -> Standing:
    """A usage limit binds every route that the account pays for."""
    return _load(route.payer)


def of_model(route: ResolvedRoute) -> Standing:
    """One model can be overloaded while another, at the same endpoint, serves."""
    return _load(_model_key(route))


def note_fault(route: ResolvedRoute, fault: Fault) -> None:
    """A fault that a person must fix sets no wait: the next try comes when they say so."""
    key = route.payer if fault.kind is FaultKind.USAGE_LIMIT else _model_key(route)
    with transaction():
        now, last = time.time(), _load(key)
        # Runs that met the same outage at the same time count as one failure.
        failures = last.failures + (now >= last.until)
        wait = min(FIRST_WAIT_SECONDS * 2 ** min(failures - 1, 20), LONGEST_WAIT_SECONDS)
        until = fault.resets_at if fault.resets_at and fault.resets_at > now else now + wait
        until = max(last.until, until if fault.passes else 0)
        _save(key, replace(last, fault=fault, until=until, failures=failures))


def note_success(route: ResolvedRoute) -> None:
    with transaction():
        facts.drop(SCOPE, _model_key(route))
        last = of_account(route)
        if last.fault and last.until <= time.time():  # else another run has met the limit since
            _save(route.payer, replace(last, fault=None, until=0, failures=0))


def note_windows(route: ResolvedRoute, windows: Iterable[Window]) -> None:
    if reported := {window.name: window for window in windows}:
        with transaction():
            last = of_account(route)
            _save(route.payer, replace(last, windows=last.windows | reported, measured_at=time.time()))


def _model_key(route: ResolvedRoute) -> str:
    return f"{route.payer} {route.model or ''}"


def _load(key: str) -> Standing:
    return msgspec.convert(facts.get(SCOPE, key) or {}, Standing)


def _save(key: str, standing: Standing) -> None:
    facts.put(SCOPE, key, msgspec.to_builtins(standing))
