"""What `helmctl accounts` shows."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from helm_tools.harness.model import ResolvedRoute, Window
from helm_tools.harness.routes import DEFAULT, of_account, of_model, resolve, serves, who_pays, why_not
from helm_tools.policy.model import Policy, Route
from helm_tools.shared.errors import Blocker
from helm_tools.shared.times import iso_if_known, local


@dataclass(frozen=True)
class Headroom:
    window: str
    percent: float
    resets_at: str | None


@dataclass(frozen=True)
class AccountReport:
    route: str | None  # None for an account that no route uses
    account: str | None
    model: str | None
    payer: str
    state: str  # "ready", or the blocker's code
    blocker: Blocker | None
    wake_at: str | None
    headroom: tuple[Headroom, ...]
    measured_at: str | None


def account_reports(policy: Policy, environ: Mapping[str, str]) -> list[AccountReport]:
    """One for each route that serves by itself, and for each account that has none."""
    routes = {DEFAULT: Route()} | policy.routes
    serving = [name for name, route in routes.items() if serves(route)]
    reports = [_report(policy, resolve(policy, name, environ), environ) for name in serving]
    for account in sorted(policy.accounts.keys() - {report.account for report in reports}):
        alone = replace(policy, routes={account: Route(account=account)})
        reports.append(replace(_report(alone, resolve(alone, account, environ), environ), route=None))
    return reports


def _report(policy: Policy, route: ResolvedRoute, environ: Mapping[str, str]) -> AccountReport:
    now = time.time()
    refusal = why_not(policy, route, environ, now)
    blocker = refusal.blocker if refusal else None
    if not blocker and (fault := of_model(route).fault) and not fault.passes:
        blocker = Blocker(fault.kind.value, f"its last session failed: {fault.message}", fault.next_step)
    known = of_account(route)
    return AccountReport(
        route=route.name,
        account=route.account,
        model=route.model,
        payer=who_pays(environ, route).description,
        state=blocker.code if blocker else "ready",
        blocker=blocker,
        wake_at=iso_if_known(refusal.wake_at if refusal else None),
        headroom=tuple(_headroom(w) for w in known.windows.values() if not w.resets_at or w.resets_at > now),
        measured_at=iso_if_known(known.measured_at),
    )


def _headroom(window: Window) -> Headroom:
    return Headroom(
        window.name, max(0, round(100 - (window.used_percent or 0), 1)), iso_if_known(window.resets_at)
    )


def report_text(report: AccountReport) -> str:
    until = f" until {local(report.wake_at)}" if report.wake_at else ""
    name = report.route or f"{report.account} (no route uses it)"
    model = f" ({report.model})" if report.model else ""
    lines = [f"{name}{model}: {report.state.replace('_', ' ')}{until}", f"paid by {report.payer}"]
    measured = local(report.measured_at) if report.measured_at else "an unknown day"
    for each in report.headroom:
        resets = f", resets {local(each.resets_at)}" if each.resets_at else ""
        left = f"{each.percent:g}% of the {each.window.replace('_', '-')} window"
        lines.append(f"{left} was left on {measured}{resets}")
    if report.blocker:
        lines += [report.blocker.message, report.blocker.next_step]
    return "\n  ".join(lines)
