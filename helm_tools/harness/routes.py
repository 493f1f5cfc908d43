"""Chooses the route for a session: the first, in the policy's order, that can serve now.

What is last known of each account and endpoint, its standing, is shared by all runs on this machine.
"""

import datetime
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import msgspec

from helm_tools.harness.catalog import line_of
from helm_tools.harness.claude import environment
from helm_tools.harness.model import Fault, FaultKind, Outcome, Payer, ResolvedRoute, Unavailable, Window
from helm_tools.policy.model import Limits, Policy, Route
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stops import Stop
from helm_tools.store import facts
from helm_tools.store.db import transaction

DEFAULT = "default"
_TURNS = "route_turns"
_CODES = {FaultKind.USAGE_LIMIT: "usage_limit", FaultKind.OVERLOADED: "route_down"}
SCOPE = "route_standing"
FIRST_WAIT_SECONDS = 2
LONGEST_WAIT_SECONDS = 300
SMALL_MODEL = "haiku"
# How long a role does without a model that failed it: one that may come back, and one that the account lacks.
SHORT_REST_SECONDS = 600
LONG_REST_SECONDS = 24 * 3600


def choose_route(policy: Policy, name: str | None, environ: Mapping[str, str]) -> ResolvedRoute | Unavailable:
    """Each call takes a turn of a round robin. `default_route` only looks."""
    name, now = name or DEFAULT, time.time()
    if name != DEFAULT and name not in policy.routes:
        blocker = Blocker(Stop.NO_ROUTE, f"the policy has no route {name}", "define it under routes")
        return Unavailable(None, blocker)
    if closed := outside_hours(policy.limits, now):
        return closed
    refusals = []
    with transaction():
        for candidate in _candidates(policy, name, facts.in_scope(_TURNS), set()):
            route = resolve(policy, candidate, environ)
            refusal = why_not(policy, route, environ, now)
            if refusal is None:
                _take_turn(policy, candidate)
                return route
            if refusal.blocker.code == Stop.ROUTE_KEY:  # a mistake, which a fallback would only hide
                return refusal
            refusals.append(refusal)
    circle = Blocker(Stop.NO_ROUTE, f"the route {name} leads only to itself", "give it a model or an account")
    return min(refusals, key=lambda each: each.wake_at or float("inf"), default=Unavailable(None, circle))


def default_route(policy: Policy) -> ResolvedRoute:
    """The route that the default one tries first, for saying who pays."""
    routes = (_unpaid(policy, name) for name in _candidates(policy, DEFAULT, {}, set()))
    return next((route for route in routes if not _disabled(policy, route)), ResolvedRoute())


def review_routes(policy: Policy) -> list[ResolvedRoute]:
    """Each that may come to serve a review."""
    names = _candidates(policy, policy.review.route or DEFAULT, {}, set())
    return [route for name in names if not _disabled(policy, route := _unpaid(policy, name))]


def who_pays(environ: Mapping[str, str], route: ResolvedRoute) -> Payer:
    if route.harness == "codex":
        from helm_tools.harness.codex import home

        return home.Account(route, environ).payer()
    return environment.who_pays(environ, route)


def small_model(route: ResolvedRoute) -> str:
    """For a role that needs little judgment. Empty if the route's own model must serve."""
    needless = environment.has_one_model(route) or line_of(route.model) == SMALL_MODEL
    return "" if needless or _rests(route, SMALL_MODEL) else SMALL_MODEL


def lead_model(policy: Policy, route: ResolvedRoute) -> str:
    """The lead shares its stage's process, so only its model can differ from that stage's route."""
    name = policy.stages["lead"].route if "lead" in policy.stages else None
    for own in (_unpaid(policy, each) for each in (_candidates(policy, name, {}, set()) if name else ())):
        fits = _paid_by(own) in (_paid_by(route), _paid_by(ResolvedRoute()))
        if fits and own.model in (None, route.model):
            return ""
        if fits and own.model and not _rests(route, own.model):
            return own.model
    return small_model(route)


def _paid_by(route: ResolvedRoute) -> tuple[str | None, ...]:
    return route.base_url, route.key_env, route.account


def _rests(route: ResolvedRoute, model: str) -> bool:
    other = replace(route, model=model)
    standings = (_load(_role_key(route, model)), of_model(other), _of_line(other))
    return any(each.until > time.time() for each in standings)


def do_without(route: ResolvedRoute, model: str, fault: Fault | None) -> bool:
    """Whether the route's own model may serve where a role's other one failed. That one then rests.

    Gateways and clouds refuse a model in many ways, a 401 among them. If the whole route is at fault, the
    next session meets it again.
    """
    if not (fault and model) or fault.kind in (FaultKind.RESERVE, FaultKind.BILLING):
        return False
    if fault.kind is FaultKind.USAGE_LIMIT and not (fault.line and fault.line == line_of(model)):
        return False
    lasting = fault.kind in (FaultKind.MODEL_NOT_FOUND, FaultKind.AUTH)
    rest = time.time() + (LONG_REST_SECONDS if lasting else SHORT_REST_SECONDS)
    _save(_role_key(route, model), Standing(fault, max(rest, fault.resets_at or 0)))
    return True


def key_blockers(policy: Policy, environ: Mapping[str, str]) -> list[Blocker]:
    """Each missing key of a route that a run may need, so that none is found out after hours of work."""
    named = [
        DEFAULT,
        policy.review.route,
        policy.last_attempt_route,
        *(s.route for s in policy.stages.values()),
    ]
    seen: set[str] = set()
    routes = [_unpaid(policy, each) for name in named if name for each in _candidates(policy, name, {}, seen)]
    return [blocker for route in routes if (blocker := _lacks_key(route, environ))]


def resolve(policy: Policy, name: str, environ: Mapping[str, str]) -> ResolvedRoute:
    route = _unpaid(policy, name)
    return replace(route, payer=who_pays(environ, route).fingerprint)


def why_not(
    policy: Policy, route: ResolvedRoute, environ: Mapping[str, str], now: float
) -> Unavailable | None:
    if _disabled(policy, route):
        message = f"the account {route.account} is disabled"
        return Unavailable(
            None, Blocker(Stop.ACCOUNT_DISABLED, message, "enable it in the policy, then resume")
        )
    if blocker := _lacks_key(route, environ):
        return Unavailable(None, blocker)
    account = of_account(route)
    waits = [(each.until, each.fault) for each in (account, of_model(route), _of_line(route)) if each.fault]
    if reserve := into_reserve(account.windows.values(), route, policy.limits, now):
        waits.append((reserve.resets_at or 0, reserve))
    until, fault = max(waits, key=lambda wait: wait[0], default=(0, None))
    if not fault or until <= now:
        return None
    message = f"the route {route.name} cannot serve: {fault.message}"
    return Unavailable(until, Blocker(_CODES.get(fault.kind, fault.kind.value), message, fault.next_step))


def _candidates(policy: Policy, name: str, turns: Mapping[str, str], seen: set[str]) -> Iterator[str]:
    """A round robin's members, from the one after the last that served. Then the fallbacks."""
    if name in seen:
        return
    seen.add(name)
    route = policy.routes.get(name, Route())
    members = _members(name, route)
    start = members.index(turns[name]) + 1 if turns.get(name) in members else 0
    for member in members[start:] + members[:start]:
        yield from [name] if member == name else _candidates(policy, member, turns, seen)
    for fallback in route.fallback:
        yield from _candidates(policy, fallback, turns, seen)


def serves(route: Route) -> bool:
    """A round robin takes a turn itself only if it has a model, an endpoint or an account of its own."""
    own = route.model or route.base_url or route.key_env or route.account or route.harness != "claude"
    return bool(own or not route.round_robin)


def _members(name: str, route: Route) -> list[str]:
    return list(dict.fromkeys([*([name] if serves(route) else []), *route.round_robin]))


def _take_turn(policy: Policy, served: str) -> None:
    for name, route in policy.routes.items():
        if route.round_robin and served in _members(name, route):
            facts.put(_TURNS, name, served)


def _unpaid(policy: Policy, name: str) -> ResolvedRoute:
    route = policy.routes.get(name, Route())
    folder = os.path.expanduser(policy.accounts[route.account].config_dir) if route.account else None
    return ResolvedRoute(
        name, route.model, route.base_url, route.key_env, route.account, folder, harness=route.harness
    )


def _disabled(policy: Policy, route: ResolvedRoute) -> bool:
    return bool(route.account and policy.accounts[route.account].disabled)


def _lacks_key(route: ResolvedRoute, environ: Mapping[str, str]) -> Blocker | None:
    if not route.key_env or environ.get(route.key_env, "").strip():
        return None
    message = f"the route {route.name} takes its key from {route.key_env}, which is not set"
    return Blocker(Stop.ROUTE_KEY, message, f"export {route.key_env}, then try again")


def outside_hours(limits: Limits, now: float) -> Unavailable | None:
    if not limits.hours:
        return None
    start, end = map(datetime.time.fromisoformat, limits.hours.split("-"))
    local = datetime.datetime.fromtimestamp(now)
    clock = local.time()
    if (start <= clock < end) if start < end else (clock >= start or clock < end):
        return None
    day = local.date() + datetime.timedelta(days=clock >= start)
    message = f"the policy lets runs work in the hours {limits.hours}"
    blocker = Blocker(Stop.OUTSIDE_HOURS, message, f"it goes on by itself at {start:%H:%M}")
    return Unavailable(datetime.datetime.combine(day, start).timestamp(), blocker)


def into_reserve(windows: Iterable[Window], route: ResolvedRoute, limits: Limits, now: float) -> Fault | None:
    """A window that has reached the share which is kept for the person acts as a usage limit."""
    ceiling = 100 - limits.reserve_percent
    line = line_of(route.model)  # with none, the route may use any
    binding = [w for w in windows if not line or line_of(w.name) in ("", line)]
    full = [w for w in binding if (w.used_percent or 0) >= ceiling and (w.resets_at or 0) > now]
    if not full or not limits.reserve_percent:
        return None
    last = max(full, key=lambda window: window.resets_at or 0)
    message = (
        f"{last.used_percent:g}% of the {last.name.replace('_', '-')} usage window is used, "
        f"and the policy keeps {limits.reserve_percent:g}% for you"
    )
    return Fault(
        FaultKind.RESERVE, message, "the run goes on by itself when the window resets", last.resets_at
    )


@dataclass(frozen=True)
class Standing:
    fault: Fault | None = None
    until: float = 0  # it is not tried before this time
    failures: int = 0  # in a row
    windows: dict[str, Window] = field(default_factory=dict)
    measured_at: float | None = None  # when the windows were reported

    def after(self, fault: Fault, now: float) -> "Standing":
        """A fault that a person must fix sets no wait: the next try comes when they say so."""
        failures = self.failures + (now >= self.until)  # runs that met the same outage count as one
        wait = min(FIRST_WAIT_SECONDS * 2 ** min(failures - 1, 20), LONGEST_WAIT_SECONDS)
        until = fault.resets_at if fault.resets_at and fault.resets_at > now else now + wait
        until = max(self.until, until if fault.passes else 0)
        return replace(self, fault=fault, until=until, failures=failures)


def of_account(route: ResolvedRoute) -> Standing:
    """Most usage limits bind every route that the account pays for."""
    return _load(route.payer)


def of_model(route: ResolvedRoute) -> Standing:
    """One model can be overloaded while another, at the same endpoint, serves."""
    return _load(_model_key(route))


def _of_line(route: ResolvedRoute) -> Standing:
    """A limit on one line of models binds each of its names, and leaves the other lines usable."""
    return _load(_line_key(route, line_of(route.model)))


def try_again() -> None:
    """End every wait. The person may have raised a limit, and a refused request costs nothing."""
    with transaction():
        for key in facts.in_scope(SCOPE):
            _save(key, replace(_load(key), until=0))


def note_outcome(route: ResolvedRoute, outcome: Outcome) -> None:
    fault, now = outcome.fault, time.time()
    with transaction():
        account = of_account(route)
        if reported := {window.name: window for window in outcome.windows}:
            account = replace(account, windows=account.windows | reported, measured_at=now)
        if fault and fault.line:  # a route that names no model shows its line only by meeting the limit
            for key in (_model_key(route), _line_key(route, fault.line)):
                _save(key, _load(key).after(fault, now))
        elif fault and fault.kind is FaultKind.USAGE_LIMIT:
            account = account.after(fault, now)
        elif fault and fault.kind is not FaultKind.RESERVE:  # the windows tell of that
            _save(_model_key(route), of_model(route).after(fault, now))
        elif outcome.served_models:
            if not ((last := of_model(route)).fault and last.fault.line and last.until > now):
                facts.drop(SCOPE, _model_key(route))
            if account.until <= now:  # else another run has met the limit since
                account = replace(account, fault=None, until=0, failures=0)
        _save(route.payer, account)


def _model_key(route: ResolvedRoute) -> str:
    return f"{route.payer} {route.model or ''}"


def _role_key(route: ResolvedRoute, model: str) -> str:
    """Apart from the model's own standing, since a route that names it must not wait for so long."""
    return f"{route.payer} role {model}"


def _line_key(route: ResolvedRoute, line: str) -> str:
    return f"{route.payer} line {line}"


def _load(key: str) -> Standing:
    return msgspec.convert(facts.get(SCOPE, key) or {}, Standing)


def _save(key: str, standing: Standing) -> None:
    facts.put(SCOPE, key, msgspec.to_builtins(standing))
