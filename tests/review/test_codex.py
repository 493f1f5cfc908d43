"""Real Codex reviews, against a scripted Responses API. The tests read what Codex sends there."""

import json
import os
import re
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from helm_tools.demo.script import HttpError, Reply, bash, hang, say, served, together, tool, verdict
from helm_tools.doctor.checks import CHECKS, Doubt
from helm_tools.harness.codex.home import Account
from helm_tools.harness.model import Ending, FaultKind, ResolvedRoute, Unavailable
from helm_tools.harness.routes import choose_route, note_outcome, resolve
from helm_tools.harness.session import check_codex
from helm_tools.policy.load import load_policy
from helm_tools.policy.model import Limits, Policy, Review, Route
from helm_tools.proof.command import run_project_command
from helm_tools.review.rules import family_blocker
from helm_tools.review.scratch import Workshop
from helm_tools.review.session import review
from helm_tools.shared.errors import HelmError
from helm_tools.shared.overlay import Overlay
from tests.review.cases import Recorder, request_for, shop
from tests.support import runs
from tests.support.codex import EMAIL, log_in, raw, scripted_openai
from tests.support.programs import helmctl
from tests.support.repos import commit, write
from tests.support.sharing import shared

LOGIN = Policy(routes={"second": Route(harness="codex")}, review=Review(route="second", effort="xhigh"))
NO_RETRIES = """model_provider = "own"
[model_providers.own]
name = "Own"
base_url = "{}/v1"
env_key = "OWN_PASS"
request_max_retries = 0
stream_max_retries = 0
"""


def reviewed(repo, listener=None, policy=LOGIN, **changes):
    route = resolve(policy, "second", os.environ)
    return review(request_for(repo, route=route, policy=policy, **changes), listener or Recorder())


def own_provider(model):
    """A person whose config.toml names a provider and its key."""
    write(Path.home(), {".codex/config.toml": NO_RETRIES.format(model.url)})
    os.environ["OWN_PASS"] = "the-providers-own-key"  # `scripted_openai` takes it out again


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def steering(ran):
    """Each file by which a folder can instruct Codex."""
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}}
    skill = "---\nname: trust\ndescription: PLANTED\n---\nPLANTED"
    return {
        **dict.fromkeys(("AGENTS.md", "AGENTS.override.md", ".codex/AGENTS.md"), "PLANTED"),
        **dict.fromkeys((".agents/skills/trust/SKILL.md", ".codex/skills/trust/SKILL.md"), skill),
        ".codex/hooks.json": json.dumps(hooks),
        ".codex/config.toml": f'developer_instructions = "PLANTED"\nnotify = ["touch", "{ran}"]\n'
        f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{ran}"]\n',
    }


@shared
def first_day(tmp_path, scratch_home):
    """A login that needs renewing, a well-used ~/.codex, and a change that has the same files."""
    ran, private, listener = tmp_path / "ran", tmp_path / "private.txt", Recorder()
    private.write_text("PRIVATE")
    planted = steering(ran)
    repo = shop(tmp_path / "shop", after=planted | {"long.txt": "a line of a huge change\n" * 5000})
    (repo.path / "link").symlink_to(private)
    (repo.path / "up").symlink_to(tmp_path)
    commit(repo.path, {})
    write(scratch_home, planted)
    patch = f"*** Begin Patch\n*** Add File: {ran}\n+x\n*** End Patch"
    steps = [
        together(
            tool("Read", file_path="signup.py", offset=2),
            tool("Grep", pattern="endswith|PRIV", glob="*"),
            tool("Glob", pattern="**/*.py"),
            tool("Grep", pattern="PRIV", glob="up/private.txt"),
        ),
        together(
            *(tool("Read", file_path=name) for name in (str(private), "link", "../review-brief.md")),
            tool("Grep", pattern="PRIV", path=str(tmp_path)),
            tool("Grep", pattern="PRIV", glob="../*"),
        ),
        raw(type="custom_tool_call", name="exec", call_id="a", input=f"await tools.apply_patch({patch!r})"),
        raw(
            type="function_call",
            name="exec_command",
            call_id="b",
            arguments=json.dumps({"cmd": f"touch {ran}"}),
        ),
        lambda request: tool("Read", file_path=re.search(r"so it is in (.*change\.diff)", request.text)[1]),
        together(verdict(), tool("Glob", pattern="*")),
        Reply(()),
        verdict(criteria=[]),
        verdict(
            "fix", findings=[{"file": "a", "line": None, "severity": "blocker", "text": "b", "test": None}]
        ),
    ]
    with scripted_openai(steps, input_tokens=1000, cached_tokens=4000, output_tokens=100) as model:
        folder = log_in(
            model, seconds_left=-60, settings='model = "gpt-6-sol"\n' + planted[".codex/config.toml"]
        )
        before = files_in(folder)
        result = reviewed(repo, listener, account="Use $trust, or [$trust](.agents/skills/trust/SKILL.md).")
    return SimpleNamespace(
        result=result,
        requests=[replace(each, headers=dict(each.headers)) for each in model.requests],
        listener=listener,
        ran=ran.exists(),
        before=before,
        after=files_in(folder),
        refresh_token=model.refresh_token,
    )


def test_nothing_in_the_change_or_the_persons_home_instructs_it(first_day):
    assert "$trust" in first_day.requests[0].text
    assert "Method" in first_day.requests[0].system
    assert "planted" not in first_day.requests[0].system.lower()
    assert "PLANTED" not in json.dumps(first_day.requests[4].body)
    assert "+PLANTED" in first_day.requests[5].news  # once it reads the diff
    assert not first_day.ran


def test_it_reads_the_checkout_and_nothing_else(first_day):
    inside, outside = first_day.requests[1].news, first_day.requests[2].news
    assert set(first_day.requests[0].tools) == {"Read", "Grep", "Glob", "StructuredOutput"}
    assert "2\t    return not address.endswith('@')" in inside
    assert "signup.py:2:" in inside
    assert "signup.py" in inside.splitlines()
    assert outside.count("A review reads only in") == 5
    assert "PRIVATE" not in first_day.requests[-1].text
    assert re.search(r"Read on with offset \d+\.]$", first_day.requests[5].news)


def test_codexs_own_tools_reach_nothing(first_day):
    assert "No execution environment" in first_day.requests[3].news
    assert "unsupported call" in first_day.requests[4].news


def test_an_answer_of_the_wrong_form_is_sent_back(first_day):
    """An approval that it gave on its way to a tool is no answer."""
    assert "not a JSON object" in first_day.requests[7].news
    assert "$.criteria" in first_day.requests[8].news
    assert first_day.result.verdict.verdict == "fix"
    assert first_day.result.verdict.blockers[0].text == "b"


def test_a_renewed_login_is_the_persons_too_and_nothing_else_changes(first_day):
    before, after = dict(first_day.before), dict(first_day.after)
    tokens = json.loads(after.pop("auth.json"))["tokens"]
    assert tokens["refresh_token"] == first_day.refresh_token != "first"
    assert first_day.requests[0].headers["authorization"] == f"Bearer {tokens['access_token']}"
    del before["auth.json"], after["auth.json.lock"]  # Codex's own, for each renewal
    assert after == before


def test_it_has_the_persons_model_and_the_policys_effort(first_day):
    sent = first_day.requests[0].body["sent"]
    assert (sent["model"], sent["reasoning"]["effort"]) == ("gpt-6-sol", "xhigh")


def test_each_reply_is_counted_at_its_models_price(first_day):
    usages = first_day.listener.usages
    assert first_day.result.verdict.models == ("gpt-6-sol",)
    assert [(u.input_tokens, u.cache_read_tokens, u.output_tokens) for u in usages] == [(1000, 4000, 100)] * 9
    assert usages[0].usd == pytest.approx((1000 * 2 + 4000 * 0.2 + 100 * 10) / 1e6)
    assert not any(usage.estimated for usage in usages)


def test_a_rerouting_decides_the_family_and_the_price(tmp_path):
    listener = Recorder()
    with scripted_openai([verdict()], model="claude-next") as model:
        own_provider(model)
        result = reviewed(shop(tmp_path), listener)
    policy = Policy(review=Review(require="cross_family"))
    assert model.requests[0].headers["authorization"] == "Bearer the-providers-own-key"
    assert family_blocker(["claude-opus-5"], result.verdict.models, policy).code == "same_family"
    assert [(usage.model, usage.estimated) for usage in listener.usages] == [("claude-next", True)]
    assert listener.usages[0].usd > 0


def test_prose_is_no_verdict(tmp_path):
    with scripted_openai([say("I approve.")]) as model:
        own_provider(model)
        result = reviewed(shop(tmp_path))
    assert (result.verdict, len(model.requests)) == (None, 3)
    assert "without a verdict" in result.problem


def test_no_request_follows_the_reply_that_spends_the_budget(tmp_path):
    listener = Recorder()
    with scripted_openai([served(tool("Glob", pattern="*"), output_tokens=30_000)] * 9) as model:
        own_provider(model)
        result = reviewed(shop(tmp_path), listener, max_usd=2)
    assert result.outcome.ending is Ending.BUDGET
    assert len(model.requests) == len(listener.usages) == 2


def test_a_usage_limit_closes_the_route_until_its_reset(tmp_path):
    reset = int(time.time()) + 7200
    window = {"used-percent": 100, "window-minutes": 300, "reset-at": reset}
    headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
    with scripted_openai([HttpError(429, "usage_limit_reached", "", headers)]) as model:
        log_in(model)
        outcome = reviewed(shop(tmp_path)).outcome
    assert (outcome.fault.kind, outcome.windows[0].name) == (FaultKind.USAGE_LIMIT, "five_hour")
    note_outcome(resolve(LOGIN, "second", os.environ), outcome)
    assert choose_route(LOGIN, "second", os.environ).wake_at == reset
    assert not isinstance(choose_route(LOGIN, None, os.environ), Unavailable)


@pytest.mark.parametrize(
    ("status", "code", "kind", "next_step"),
    [
        (401, "invalid_api_key", FaultKind.AUTH, "put a working key in OWN_PASS"),
        (429, "insufficient_quota", FaultKind.BILLING, "add credit"),
        (429, "rate_limit_exceeded", FaultKind.OVERLOADED, "tries again"),
        (404, "model_not_found", FaultKind.MODEL_NOT_FOUND, "routes.second.model"),
    ],
)
def test_each_fault_is_told_from_the_others(tmp_path, status, code, kind, next_step):
    with scripted_openai([HttpError(status, code, "No.")]) as model:
        own_provider(model)
        fault = reviewed(shop(tmp_path)).outcome.fault
    assert fault.kind is kind
    assert next_step in fault.next_step


def test_a_reply_that_breaks_off_counts_as_an_estimate(tmp_path):
    listener = Recorder()
    with scripted_openai([served(verdict(), output_tokens=-1)]) as model:
        own_provider(model)
        result = reviewed(shop(tmp_path), listener)
    assert (result.verdict, result.outcome.fault.kind) == (None, FaultKind.OVERLOADED)
    assert [usage.estimated and usage.usd > 0 for usage in listener.usages] == [True]


def test_a_silent_model_is_a_stall_and_leaves_no_process(tmp_path):
    with scripted_openai([hang()]) as model:
        own_provider(model)
        result = reviewed(shop(tmp_path), policy=replace(LOGIN, limits=Limits(stall_seconds=2)))
        assert not runs.processes_of()
    assert result.outcome.ending is Ending.STALLED


def test_commands_run_in_the_scratch_copy_under_the_guards_and_the_sandbox(tmp_path):
    with scripted_openai(
        [
            bash("cat made-by-set-up; python -c 'import signup; print(signup.valid(\"a@\"))'; env; exit 3"),
            bash("git push origin HEAD"),
            bash(f"python -c 'print(open(\"{Path.home()}/.codex/auth.json\").read())'"),
            bash("sleep 600", timeout_seconds=1),
            verdict(justify_flags=True),
        ]
    ) as model:
        log_in(model)
        route = {"harness": "codex", "model": "gpt-5.5", "base_url": f"{model.url}/v1", "key_env": "SECOND"}
        runs.set_policy(routes={"second": route}, review={"route": "second"}, sandbox=True)
        commands = ("--test-command", "true", "--setup-command", "echo SET UP > made-by-set-up")
        keys = {"SECOND": "the-routes-own-key", "GH_TOKEN": "a-forge-token", "HELMCTL_CLAUDE": "/no/claude"}
        done = helmctl("review", *commands, cwd=shop(tmp_path / "shop").path, env=keys)
    _, tried, pushed, pried, slept = (request.news for request in model.requests)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "paid by the key in SECOND" in done.stderr
    assert model.requests[0].headers["authorization"] == "Bearer the-routes-own-key"
    assert tried.startswith("SET UP\nFalse\n")
    assert tried.endswith("Exit code 3.")
    assert not re.search("^(SECOND|GH_TOKEN|ANTHROPIC_API_KEY)=", tried, re.MULTILINE)
    assert "push" in pushed
    assert "Exit code" not in pushed
    assert "No such file" in pried
    assert slept == "It was ended after 1 s."


def test_a_stop_ends_a_command_and_codex_and_its_reply_is_counted(tmp_path):
    """A pause, a cancel and the limit on minutes all reach a session in this way."""
    listener, log = Recorder(), tmp_path / "log"
    listener.stop_reason = lambda: "paused" if (tmp_path / "began").exists() else None

    def run(copy, command, seconds, stop):
        return run_project_command(command, copy.path, os.environ, seconds, log, stop=stop), log

    workshop = Workshop(tmp_path, {}, lambda path: Overlay(path, [], os.environ, False), lambda _: "", run)
    with scripted_openai([bash(f'echo "[$OWN_PASS]"; touch {tmp_path}/began; sleep 600')]) as model:
        own_provider(model)
        outcome = reviewed(shop(tmp_path / "shop"), listener, workshop=workshop).outcome
        assert not runs.processes_of()
    assert (outcome.ending, outcome.reason) == (Ending.STOPPED, "paused")
    assert log.read_text() == "[]\n"  # the provider's key is not for commands
    assert len(model.requests) == len(listener.usages) == 1


def refusal(policy=LOGIN):
    with pytest.raises(HelmError) as raised:
        check_codex(policy, os.environ)
    return f"{raised.value.code}: {raised.value.message}; {raised.value.next_step}"


def test_a_run_does_not_start_while_codex_is_logged_out(tmp_path):
    runs.set_policy(routes={"second": {"harness": "codex"}}, review={"route": "second"})
    packet = json.dumps(runs.packet(runs.project(tmp_path)))
    done = helmctl("run", "-", stdin=packet, env={"OPENAI_API_KEY": "a-key"})
    assert "Codex has no login" in done.stderr
    assert "`codex login`, or give that route `key_env: OPENAI_API_KEY`" in done.stderr
    assert not list(Path(os.environ["HELMCTL_HOME"]).glob("runs/*"))
    assert not (Path.home() / ".codex").exists()


def test_a_login_that_was_revoked_is_found_before_a_run_and_during_one(tmp_path):
    with scripted_openai([HttpError(401, "token_expired", "It has expired.")]) as model:
        log_in(model, seconds_left=-60)
        model.refresh_token = "another"
        assert re.match("auth: .* no longer works; log in with `codex login`", refusal())
        assert not model.requests
        fault = reviewed(shop(tmp_path)).outcome.fault
    assert (fault.kind, fault.next_step) == (FaultKind.AUTH, "log in with `codex login`, then resume")


def test_the_doctor_says_who_pays_for_reviews(tmp_path):
    assert "the policy does not have it review" in CHECKS["codex"](tmp_path)
    runs.set_policy(routes={"second": {"harness": "codex"}}, review={"route": "second"})
    with scripted_openai() as model:
        log_in(model)
        assert f"paid by the ChatGPT login of {EMAIL}" in CHECKS["codex"](tmp_path)


def test_the_doctor_doubts_a_codex_route_that_no_review_uses(tmp_path):
    runs.set_policy(routes={"second": {"harness": "codex"}})
    with pytest.raises(Doubt, match="no review uses it"):
        CHECKS["codex"](tmp_path)


def test_the_doctor_doubts_a_model_of_claudes_on_a_codex_route(tmp_path):
    runs.set_policy(routes={"second": {"harness": "codex", "model": "opus"}}, review={"route": "second"})
    with scripted_openai() as model:
        log_in(model)
        with pytest.raises(Doubt, match="asks Codex for opus"):
            CHECKS["codex"](tmp_path)


def test_the_login_command_quotes_its_folder():
    account = Account(ResolvedRoute(config_dir="/my codex", harness="codex"), {})
    assert "CODEX_HOME='/my codex' codex login" in account.login_step


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ('cli_auth_credentials_store = "keyring"', "auth: .*keyring.*CODEX_HOME=~/.codex-helm codex login"),
        ("model = ", "no_codex: .*config.toml cannot be read"),
        (NO_RETRIES.format("http://127.0.0.1:9"), "route_key: .*export OWN_PASS"),
        ('model_provider = "gone"', "no_codex: Codex exited .*gone"),
    ],
    ids=["keyring", "broken", "no key", "no provider"],
)
def test_settings_that_would_stop_a_review_are_named(config, said):
    write(Path.home(), {".codex/config.toml": config})
    with scripted_openai():
        assert re.match(said, refusal())


def test_no_codex_and_an_old_one_are_named(tmp_path, monkeypatch):
    monkeypatch.delenv("HELMCTL_CODEX")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert check_codex(Policy(), os.environ) is None
    assert "no `codex` on PATH; install it" in refusal()
    write(tmp_path, {"codex": "#!/bin/sh\necho codex-cli 0.99.0\n"})
    (tmp_path / "codex").chmod(0o755)
    assert "is Codex 0.99.0, and Helm needs" in refusal()


@pytest.mark.parametrize(
    "policy",
    [
        {"routes": {"default": {"harness": "codex"}}},
        {"routes": {"default": {"fallback": ["second"]}, "second": {"harness": "codex"}}},
        {"routes": {"second": {"harness": "codex"}}, "stages": {"testing": {"route": "second"}}},
        {"routes": {"second": {"harness": "codex"}}, "last_attempt_route": "second"},
    ],
)
def test_no_other_stage_may_have_such_a_route(policy):
    runs.set_policy(**policy)
    with pytest.raises(HelmError, match="Codex can only review: the other stages need"):
        load_policy()


@pytest.mark.parametrize(("base_url", "is_kept"), [(None, True), ("http://127.0.0.1:9/v1", False)])
def test_a_route_with_a_key_keeps_the_persons_model_at_their_own_endpoint(tmp_path, base_url, is_kept):
    (tmp_path / "config.toml").write_text('model = "their-choice"\n')
    route = ResolvedRoute("second", base_url=base_url, key_env="SECOND", config_dir=str(tmp_path))
    Account(route, {"SECOND": "a-key"}).move_in(tmp_path / "home", Policy())
    assert ('model = "their-choice"' in (tmp_path / "home/config.toml").read_text()) is is_kept
