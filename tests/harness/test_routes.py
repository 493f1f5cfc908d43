"""Choosing a route, saying who pays, and `helmctl accounts`."""

import datetime
import json
import os
import time

import pytest

from helm_tools.harness.claude.environment import who_pays
from helm_tools.harness.model import Ending, Fault, FaultKind, Outcome, ResolvedRoute, Window
from helm_tools.harness.routes import (
    choose_route,
    default_route,
    do_without,
    key_blockers,
    lead_model,
    note_outcome,
    outside_hours,
    small_model,
    try_again,
)
from helm_tools.policy.model import Account, Limits, Policy, Review, Route, StagePolicy
from tests.harness.setting import write_json
from tests.support.programs import helmctl

NOW = 2_000_000_000
SERVED = Outcome(Ending.FINISHED, served_models=("claude-x",))


@pytest.fixture
def clock(monkeypatch):
    now = [NOW]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def choose(policy, name=None):
    return choose_route(policy, name, os.environ)


def failed(kind, resets_at=None):
    return Outcome(Ending.FAULT, fault=Fault(kind, "it failed", "fix it", resets_at))


def with_accounts(default, disabled="", **changes):
    accounts = {name: Account(f"~/{name}", name in disabled) for name in "abc"}
    routes = {"default": default} | {name: Route(account=name) for name in "abc"}
    return Policy(routes=routes, accounts=accounts, **changes)


def test_with_no_policy_the_caller_pays():
    assert choose(Policy()) == ResolvedRoute(payer=who_pays(os.environ, ResolvedRoute()).fingerprint)


def test_a_round_robin_takes_turns_and_skips_a_disabled_account(scratch_home):
    policy = with_accounts(Route(round_robin=("a", "b", "c")), disabled="a")
    assert default_route(policy).config_dir == str(scratch_home / "b")
    assert [choose(policy).name for _ in range(4)] == ["b", "c", "b", "c"]


def test_an_exhausted_account_is_not_tried_until_it_resets(clock):
    policy = with_accounts(Route(account="a", model="opus", fallback=("a", "b", "default")))
    note_outcome(choose(policy), failed(FaultKind.USAGE_LIMIT, NOW + 900))
    assert choose(policy).name == "b"
    note_outcome(choose(policy), failed(FaultKind.USAGE_LIMIT, NOW + 500))
    assert (choose(policy).wake_at, choose(policy).blocker.code) == (NOW + 500, "usage_limit")
    clock[0] += 900
    assert choose(policy).name == "default"


@pytest.mark.parametrize("first", [None, "opus", "claude-opus-5-6"])
def test_a_limit_on_one_model_leaves_the_others_usable(clock, first):
    others = {"long": Route("Opus[1m]"), "small": Route("sonnet")}
    policy = Policy(routes={"default": Route(first, fallback=("long", "small")), **others})
    route, limit = choose(policy), Fault(FaultKind.USAGE_LIMIT, "weekly", "wait", NOW + 900, "opus")
    note_outcome(route, Outcome(Ending.FAULT, fault=limit))
    note_outcome(route, SERVED)  # by a run that started earlier
    assert choose(policy).name == "small"
    note_outcome(choose(policy), SERVED)
    assert (choose(policy, "long").wake_at, choose(policy, "long").blocker.code) == (NOW + 900, "usage_limit")
    try_again()
    assert choose(policy).name == "default"


def test_the_reserve_of_one_models_window_leaves_the_others_usable(clock):
    routes = {"default": Route("opus", fallback=("small",)), "small": Route("sonnet")}
    policy = Policy(routes=routes, limits=Limits(reserve_percent=20))
    note_outcome(choose(policy), Outcome(Ending.FINISHED, windows=(Window("seven_day_opus", 90, NOW + 60),)))
    assert choose(policy).name == "small"


def test_another_runs_late_success_does_not_lift_a_limit(clock):
    route = choose(Policy())
    note_outcome(route, failed(FaultKind.USAGE_LIMIT, NOW + 900))
    note_outcome(route, SERVED)
    assert choose(Policy()).wake_at == NOW + 900


@pytest.mark.parametrize("fault", [failed(FaultKind.OVERLOADED), failed(FaultKind.USAGE_LIMIT, NOW - 5)])
def test_waits_double_up_to_a_cap_and_a_success_resets_them(clock, fault):
    def wait_after_a_failure():
        route = choose(Policy())
        note_outcome(route, fault)
        note_outcome(route, fault)  # another run, in the same outage
        before, clock[0] = clock[0], choose(Policy()).wake_at
        return clock[0] - before

    assert [wait_after_a_failure() for _ in range(10)] == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    note_outcome(choose(Policy()), SERVED)
    assert wait_after_a_failure() == 2


def test_an_overloaded_model_falls_back_on_the_same_account(clock):
    policy = Policy(routes={"default": Route("opus", fallback=("small",)), "small": Route("sonnet")})
    note_outcome(choose(policy), failed(FaultKind.OVERLOADED))
    assert choose(policy).model == "sonnet"


def test_a_fixed_login_is_tried_at_once():
    note_outcome(choose(Policy()), failed(FaultKind.AUTH))
    assert isinstance(choose(Policy()), ResolvedRoute)


def test_the_reserve_is_kept_until_the_window_resets(clock):
    policy = Policy(limits=Limits(reserve_percent=20))
    note_outcome(choose(policy), Outcome(Ending.FINISHED, windows=(Window("five_hour", 79, NOW + 60),)))
    note_outcome(choose(policy), Outcome(Ending.FINISHED, windows=(Window("seven_day", 80, NOW + 99),)))
    assert (choose(policy).wake_at, choose(policy).blocker.code) == (NOW + 99, "reserve")
    assert isinstance(choose(Policy()), ResolvedRoute)
    clock[0] += 99
    assert isinstance(choose(policy), ResolvedRoute)


@pytest.mark.parametrize(
    ("hours", "hour", "wakes"),
    [
        ("22:00-07:00", 23, None),
        ("22:00-07:00", 6, None),
        ("22:00-07:00", 7, (1, 22)),
        ("09:00-17:00", 9, None),
        ("09:00-17:00", 8, (1, 9)),
        ("09:00-17:00", 17, (2, 9)),
    ],
)
def test_hours(hours, hour, wakes):
    def at(day, hour):
        return datetime.datetime(2030, 5, day, hour).timestamp()

    closed = outside_hours(Limits(hours=hours), at(1, hour))
    assert (closed and closed.wake_at) == (wakes and at(*wakes))


@pytest.mark.parametrize(
    ("policy", "name", "code"),
    [
        (Policy(), "gone", "no_route"),
        (Policy(routes={"a": Route(round_robin=("b",)), "b": Route(round_robin=("a",))}), "a", "no_route"),
        (with_accounts(Route(account="a"), disabled="a"), None, "account_disabled"),
        (Policy(routes={"x": Route(key_env="X_KEY", fallback=("default",))}), "x", "route_key"),
    ],
)
def test_what_waiting_cannot_fix(policy, name, code):
    assert (choose(policy, name).wake_at, choose(policy, name).blocker.code) == (None, code)


def test_a_missing_key_is_found_before_the_run():
    routes = {"second": Route(key_env="SECOND_KEY"), "unused": Route(key_env="OTHER_KEY")}
    policy = Policy(routes=routes, review=Review(route="second"))
    assert ["SECOND_KEY" in blocker.message for blocker in key_blockers(policy, {})] == [True]
    assert key_blockers(policy, {"SECOND_KEY": "k"}) == []


def test_who_pays(scratch_home):
    def payer(**variables):
        return who_pays({"HOME": str(scratch_home), **variables}, ResolvedRoute())

    write_json(scratch_home / ".claude.json", {"oauthAccount": {"emailAddress": "a@example.org"}})
    payers = {
        "login of a@example.org": payer(),
        "billed by the token": payer(ANTHROPIC_API_KEY="hidden-1", CLAUDE_CODE_OAUTH_TOKEN="hidden-2"),
        "ANTHROPIC_API_KEY": payer(ANTHROPIC_API_KEY="hidden-3"),
        "subscription": payer(CLAUDE_CODE_OAUTH_TOKEN="hidden-2"),
        "Bedrock account (work)": payer(CLAUDE_CODE_USE_BEDROCK="1", AWS_PROFILE="work"),
        "at gate:8": payer(ANTHROPIC_BASE_URL="https://me:hidden@gate:8/hidden"),
    }
    write_json(scratch_home / ".claude/settings.json", {"env": {"ANTHROPIC_AUTH_TOKEN": "hidden-4"}})
    payers["ANTHROPIC_AUTH_TOKEN"] = payer()
    assert [words for words, each in payers.items() if words not in each.description] == []
    assert len({each.fingerprint for each in payers.values()}) == len(payers)
    assert "hidden" not in str(payers)


def test_the_accounts_command(tmp_path, monkeypatch):
    accounts = {
        name: {"config_dir": str(tmp_path / name), "disabled": name == "spare"} for name in ("a", "spare")
    }
    write_json(tmp_path / "policy.yaml", {"accounts": accounts, "routes": {"night": {"account": "a"}}})
    monkeypatch.setenv("HELMCTL_POLICY", str(tmp_path / "policy.yaml"))
    policy = Policy(routes={"night": Route(account="a")}, accounts={"a": Account(str(tmp_path / "a"))})
    route, resets_at = choose(policy, "night"), int(time.time()) + 3600
    note_outcome(route, Outcome(Ending.FINISHED, windows=(Window("seven_day", 42, resets_at),)))
    note_outcome(route, failed(FaultKind.USAGE_LIMIT, resets_at))

    reports = json.loads(helmctl("accounts", "--json").stdout)
    assert [each["state"] for each in reports] == ["ready", "usage_limit", "account_disabled"]
    assert datetime.datetime.fromisoformat(reports[1]["wake_at"]).timestamp() == resets_at
    assert "58% of the seven-day window" in helmctl("accounts").stdout


@pytest.mark.parametrize(
    ("route", "small"),
    [
        (ResolvedRoute(), "haiku"),
        (ResolvedRoute(model="opus", base_url="http://127.0.0.1:1"), "haiku"),
        (ResolvedRoute(model="gpt-5", base_url="http://127.0.0.1:1"), ""),
        (ResolvedRoute(model="claude-haiku-4-5"), ""),
    ],
)
def test_a_small_model_is_tried_wherever_there_may_be_one(route, small):
    assert small_model(route) == small


@pytest.mark.parametrize(
    ("kind", "line", "rest"),
    [
        (FaultKind.MODEL_NOT_FOUND, "", 24 * 3600),
        (FaultKind.AUTH, "", 24 * 3600),
        (FaultKind.OVERLOADED, "", 600),
        (FaultKind.OTHER, "", 600),
        (FaultKind.USAGE_LIMIT, "haiku", 600),
        (FaultKind.USAGE_LIMIT, "opus", 0),
        (FaultKind.USAGE_LIMIT, "", 0),
        (FaultKind.BILLING, "", 0),
    ],
)
def test_a_small_model_that_fails_rests_and_its_route_does_not(clock, kind, line, rest):
    policy = Policy(routes={"named": Route(model="haiku")})
    route = choose(policy)
    assert do_without(route, "haiku", Fault(kind, "it failed", "", line=line)) == bool(rest)
    clock[0] += rest - 1
    assert small_model(route) == ("" if rest else "haiku")
    assert (choose(policy), choose(policy, "named").model) == (route, "haiku")
    clock[0] += 2
    assert small_model(route) == "haiku"


@pytest.mark.parametrize(
    ("own", "model"),
    [
        (Route(model="sonnet"), "sonnet"),
        (Route(model="sonnet", account="a"), "sonnet"),
        (Route(account="a"), ""),
        (Route(model="sonnet", account="b"), "haiku"),
        (Route(model="sonnet", account="b", fallback=("default",)), ""),
    ],
)
def test_the_leads_route_gives_its_model_where_the_same_account_pays(own, model):
    policy = with_accounts(Route(account="a"), stages={"lead": StagePolicy("own")})
    policy.routes["own"] = own
    assert lead_model(policy, choose(policy)) == model
