"""Faults of the endpoint and budgets, through real Claude Code."""

import json
import time

import pytest

from helm_tools.demo.script import bash, http_error, no_credit, say, usage_limit
from helm_tools.harness.model import Ending, FaultKind, ResolvedRoute, Window
from helm_tools.policy.model import Limits, Policy, Price
from tests.harness.listener import Recorder
from tests.harness.setting import count_stalls_only_while
from tests.support.model import scripted_model


@pytest.fixture
def subscriber(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")


@pytest.mark.parametrize(
    ("stage", "error", "kind"),
    [
        ("testing", http_error(529), FaultKind.OVERLOADED),
        ("testing", no_credit(), FaultKind.BILLING),
        ("lead", http_error(429), FaultKind.OVERLOADED),
        ("lead", http_error(404), FaultKind.MODEL_NOT_FOUND),
        ("lead", http_error(403), FaultKind.AUTH),
        ("testing", http_error(400), FaultKind.OTHER),
    ],
)
def test_a_fault_ends_the_session_before_the_stage_is_judged(session, monkeypatch, stage, error, kind):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    with scripted_model({stage: [[error]]}) as model:
        outcome, heard = session()
    assert (outcome.ending, outcome.fault.kind) == (Ending.FAULT, kind)
    assert outcome.fault.message and outcome.fault.next_step
    assert not heard.heard.keys() & {"stage_returned", "before_end"}
    assert model.requests[-1].stage == stage


def test_a_bad_key_is_not_retried_for_minutes(session):
    with scripted_model({"testing": [[http_error(401)]]}) as model:
        outcome, _ = session()
    assert outcome.fault.kind is FaultKind.AUTH
    assert not outcome.fault.passes
    assert len(model.requests_of("testing")) <= 4


@pytest.mark.parametrize("retries", ["0", "10"])
def test_a_route_that_is_down_is_waited_for(session, monkeypatch, retries):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", retries)
    with scripted_model():
        pass  # nothing listens on its port now
    heard = Recorder()
    count_stalls_only_while(monkeypatch, lambda: any("retrying" in line for line in heard.activities))
    outcome, _ = session(listener=heard, stall_seconds=2)
    assert outcome.fault.kind is FaultKind.OVERLOADED


@pytest.mark.parametrize(
    ("window", "line"),
    [("five_hour", ""), ("seven_day_opus", "opus"), ("seven_day_overage_included", "fable")],
)
def test_a_usage_limit_in_a_subagent_has_its_reset_time_and_its_model(session, subscriber, window, line):
    resets_at = int(time.time()) + 3600
    with scripted_model({"testing": [[usage_limit(resets_at, window)]]}):
        fault = session()[0].fault
    assert (fault.kind, fault.resets_at, fault.line) == (FaultKind.USAGE_LIMIT, resets_at, line)
    assert line in fault.message.lower()


def test_words_about_a_limit_and_a_fault_that_passes_are_no_fault(session):
    words = say("API Error: 429 rate_limit. You've hit your 5-hour limit · resets 3am")
    with scripted_model({"testing": [[http_error(529), words]]}):
        outcome, heard = session()
    assert (outcome.ending, outcome.fault) == (Ending.FINISHED, None)
    assert "retrying: the model's endpoint answered HTTP 529" in heard.activities


def test_a_session_stops_at_the_share_that_is_kept_for_the_person(session, subscriber):
    resets_at = int(time.time()) + 3600
    told = {"status": "allowed", "5h-utilization": "0.85", "5h-reset": str(resets_at)}
    with scripted_model(headers={f"anthropic-ratelimit-unified-{name}": v for name, v in told.items()}):
        outcome, _ = session(policy=Policy(limits=Limits(reserve_percent=20)))
    assert outcome.windows == (Window("five_hour", 85, resets_at),)
    assert (outcome.fault.kind, outcome.fault.resets_at) == (FaultKind.RESERVE, resets_at)


@pytest.mark.parametrize(
    ("model_name", "prices", "usd_a_request"),
    [
        ("claude-sonnet-4-5", {}, 0.15),
        ("dear-1", {"dear-*": Price(0, 1000)}, 10),
        ("cheap-1", {"cheap-*": Price(0, 1)}, 0.01),
    ],
)
def test_a_budget_is_passed_by_one_request_at_most(session, model_name, prices, usd_a_request):
    budget = 3.5 * usd_a_request
    with scripted_model({"testing": lambda _: bash("true")}, input_tokens=0, output_tokens=10_000) as model:
        outcome, heard = session(
            max_usd=budget, route=ResolvedRoute(model=model_name), policy=Policy(prices=prices)
        )
    assert outcome.ending is Ending.BUDGET
    assert len(model.requests) in (4, 5)  # the fourth crosses the line
    assert budget <= heard.total("usd") <= 5.01 * usd_a_request


def test_with_no_budget_nothing_starts(session):
    with scripted_model() as model:
        outcome, _ = session(max_usd=0)
    assert (outcome.ending, model.requests) == (Ending.BUDGET, [])


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        *((name, 1000) for name in ("fable", "opus", "sonnet", "claude-fable-5", "claude-mythos-5-1")),
        ("claude-mythos-5-2", 1000),
        ("haiku", 93_000),  # with the cached ones, the longest prompt at the lower price
        ("haiku", 93_001),
    ],
)
def test_list_prices_are_claude_codes_own(session, name, tokens):
    with scripted_model(input_tokens=tokens, output_tokens=300, cached_tokens=7000):
        outcome, heard = session("none", route=ResolvedRoute(model=name))
    live = [usage for usage in heard.usage if usage.input_tokens or usage.output_tokens]  # not the correction
    total = json.loads(outcome.log.read_text().splitlines()[-1])["total_cost_usd"]
    assert not any(usage.estimated for usage in live)
    assert sum(usage.usd for usage in live) == pytest.approx(total)
