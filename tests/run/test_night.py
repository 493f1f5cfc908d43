"""Crashes, limits, budgets, stalls and secrets."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helm_tools.demo.script import bash, hang, http_error, no_credit, say, served, usage_limit
from helm_tools.shared.runtime import PLUGIN_PARTS
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.programs import ROOT, helmctl
from tests.support.runs import CHANGED, FIX, HONEST, committing

HALF_DONE = [FIX, bash("echo half > notes.md; setsid sleep 600 >/dev/null 2>&1 &"), hang()]
FINISH = [bash("git add -A && git commit -qm Notes"), CHANGED]


def hanging(model):
    runs.until(lambda: any(request.turn == 2 for request in model.requests_of("implementation")))


def test_a_killed_supervisor_loses_nothing_and_two_resumes_give_one(tmp_path):
    checkout = runs.project(tmp_path)
    with scripted_model({"implementation": [HALF_DONE, FINISH]}) as model:
        status = runs.run(checkout, "--detach")
        hanging(model)
        os.kill(status["supervisor_pid"], signal.SIGKILL)
        runs.until(lambda: not runs.processes_of())
        interrupted = runs.ask("status", "shop")
        assert (interrupted["state"], interrupted["supervisor_pid"]) == ("interrupted", None)
        assert interrupted["cost_usd"] > 0
        Path(repos.git(status["worktree"], "rev-parse", "--absolute-git-dir"), "index.lock").touch()
        other = runs.ask("resume", "shop", env={"ANTHROPIC_API_KEY": "another"}, code=1)
        assert other["errors"][0]["code"] == "other_payer"

        with ThreadPoolExecutor() as pool:
            ends = list(pool.map(lambda _: runs.ask("resume", "shop"), range(2)))

    assert [end["state"] for end in ends] == ["merged", "merged"]
    assert runs.on_target(checkout, "notes.md") == "half\n"
    starts = [request for request in model.requests if request.turn == 0 and request.stage != "lead"]
    assert (
        " ".join(each.stage for each in starts)
        == "discovery planning implementation implementation testing pr review"
    )
    assert "You were interrupted" in starts[3].text


def test_a_killed_claude_code_and_a_stall_cost_no_attempt(tmp_path):
    runs.set_policy(limits={"attempts": 1, "stall_seconds": 12})
    script = {"implementation": [HALF_DONE, FINISH], "pr": [[hang()], [say("# Count it\n\nIt counts.")]]}
    with scripted_model(script) as model:
        status = runs.run(runs.project(tmp_path), "--detach", quick=True)
        hanging(model)
        next(each for each in runs.processes_of() if each.name() == "claude").kill()

        assert runs.ask("wait", "shop")["state"] == "merged"
    assert runs.log_of(status["id"]).count("session ended early") == 2


def test_cancel_ends_every_process_keeps_the_work_and_tears_down(tmp_path):
    checkout = runs.project(tmp_path)
    with scripted_model({"implementation": [HALF_DONE]}) as model:
        teardown = f"echo $DATABASE >> '{tmp_path}/dropped'"
        runs.run(
            checkout, "--detach", quick=True, teardown_command=teardown, env={"DATABASE": "db_${HELMCTL_RUN}"}
        )
        hanging(model)

        status = runs.ask("cancel", "shop")

    assert status["state"] == "cancelled"
    runs.until(lambda: not runs.processes_of())
    assert Path(status["worktree"], "notes.md").read_text() == "half\n"
    assert repos.git(checkout, "show", f"refs/helm/runs/{status['id']}:notes.md") == "half"
    assert (tmp_path / "dropped").read_text() == f"db_{status['id']}\n"
    assert runs.ask("wait", "shop", code=4)["state"] == "cancelled"


def test_what_the_person_changes_in_a_paused_run_is_proved(tmp_path):
    with scripted_model(HONEST | {"review": [[hang()], []]}) as model:
        runs.run(runs.project(tmp_path), "--detach", quick=True)
        runs.until(lambda: model.requests_of("review"))
        paused = runs.ask("pause", "shop")
        Path(paused["worktree"], "by-hand.md").write_text("mine\n")

        status = runs.ask("resume", "shop")

    assert paused["head"] != status["head"] == status["proof"]["commit"]
    assert runs.on_target(tmp_path / "shop", "by-hand.md") == "mine\n"


def test_a_usage_limit_waits_for_its_reset_and_words_about_one_do_not(tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
    runs.set_policy(limits={"attempts": 1})
    resets = []

    def limited(_):
        resets.append(time.time() + 6)
        return usage_limit(resets[0])

    script = {
        "implementation": [[limited], [FIX, CHANGED]],
        "pr": [[say("# Count it\n\nYou've hit your usage limit. Claude AI usage limit reached|4102444800")]],
    }
    with scripted_model(script):
        run_id = runs.run(runs.project(tmp_path), "--detach", quick=True)["id"]
        waiting = runs.reaches(run_id, "waiting")
        assert (waiting["blockers"][0]["code"], bool(waiting["wake_at"])) == ("usage_limit", True)

        assert runs.ask("wait", "shop")["state"] == "merged"
    assert runs.log_of(run_id).count("waiting:") == 1


def test_a_limit_on_one_model_falls_back_and_resume_tries_again(tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
    runs.set_policy(
        routes={"default": {"model": "opus", "fallback": ["small"]}, "small": {"model": "sonnet"}}
    )
    limits = [[usage_limit(time.time() + 86400, f"seven_day_{line}")] for line in ("opus", "sonnet")]
    with scripted_model({"implementation": [*limits, [FIX, CHANGED]]}) as model:
        run_id = runs.run(runs.project(tmp_path), "--detach", quick=True)["id"]
        assert runs.reaches(run_id, "waiting")["blockers"][0]["code"] == "usage_limit"

        assert runs.ask("resume", "shop")["state"] == "merged"
    asked = {each.visit: each.body["model"].split("-")[1] for each in model.requests_of("implementation")}
    assert asked == {0: "opus", 1: "sonnet", 2: "opus"}


def test_overload_backs_off_and_no_credit_escalates_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    runs.set_policy(limits={"attempts": 1})
    with scripted_model({"implementation": [[http_error(529)], [no_credit()], [FIX, CHANGED]]}):
        status = runs.run(runs.project(tmp_path), quick=True, code=3)
        assert status["escalation"]["code"] == "billing"
        assert "waiting:" in runs.log_of(status["id"])

        assert runs.ask("resume", "shop", env={"ANTHROPIC_API_KEY": "topped-up"})["state"] == "merged"


def test_the_budget_is_the_runs_and_resume_can_raise_it(tmp_path):
    dear = [served(bash(f"echo {turn}"), input_tokens=30_000) for turn in range(30)]
    with scripted_model({"implementation": [dear, [FIX, CHANGED]]}) as model:
        status = runs.run(runs.project(tmp_path), quick=True, budget={"usd": 0.4}, code=3)
        assert status["escalation"]["code"] == "budget_usd"
        assert 0.4 <= status["cost_usd"] <= 0.4 + 0.16
        asked = len(model.requests)
        assert runs.ask("resume", "shop", code=3)["cost_usd"] == status["cost_usd"]
        assert len(model.requests) == asked

        assert runs.ask("resume", "shop", "--usd", "5")["state"] == "merged"


def test_the_minutes_stop_a_hanging_model(tmp_path):
    with scripted_model({"lead": [[hang()]]}):
        status = runs.run(runs.project(tmp_path), budget={"minutes": 0.05}, code=3)
    assert status["escalation"]["code"] == "budget_minutes"


def test_the_days_budget_makes_a_run_wait_for_tomorrow(tmp_path):
    runs.set_policy(limits={"daily_usd": 0.1})
    with scripted_model({"discovery": [[served(say("## Summary"), input_tokens=100_000)]]}):
        waiting = runs.reaches(runs.run(runs.project(tmp_path), "--detach")["id"], "waiting")
        assert (waiting["blockers"][0]["code"], bool(waiting["wake_at"])) == ("daily_usd", True)
        assert runs.ask("cancel", "shop")["state"] == "cancelled"


def test_a_loop_is_warned_then_costs_an_attempt_and_the_last_gets_a_stronger_model(tmp_path):
    runs.set_policy(
        limits={"attempts": 2}, routes={"strong": {"model": "claude-mighty"}}, last_attempt_route="strong"
    )
    with scripted_model({"implementation": [[bash("false")] * 40, [FIX, CHANGED]]}) as model:
        assert runs.run(runs.project(tmp_path), quick=True)["state"] == "merged"

    looping = [request for request in model.requests_of("implementation") if request.visit == 0]
    assert len(looping) < 12
    assert "with nothing changed in between" in looping[-1].text
    assert (
        model.requests_of("implementation")[-1].body["model"] == "claude-mighty" != looping[0].body["model"]
    )


def test_a_secret_is_never_pushed_or_written_down(tmp_path):
    checkout, token = runs.project(tmp_path), "ghp_" + "a1B2" * 9
    leak = [
        FIX,
        committing({"config.py": f"TOKEN = '{token}'\n"}),
        bash("git rm -q config.py; git commit -qm Oops"),
    ]
    runs.set_policy(limits={"attempts": 1})
    with scripted_model({"implementation": [[*leak, say(f"## Changes\nI used {token}.")]]}):
        status = runs.run(checkout, quick=True, code=3)

    assert "adds a GitHub token in config.py" in status["escalation"]["message"]
    assert runs.origin_tip(checkout, "count-first") == ""
    state = Path(os.environ["HELMCTL_HOME"])
    assert state.stat().st_mode & 0o077 == 0
    assert [path for path in state.rglob("*") if path.is_file() and token.encode() in path.read_bytes()] == []


def test_a_run_outlives_the_plugins_folder_and_ignores_its_callers_variables(tmp_path):
    leaked = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "x", "GIT_DIR": "/nowhere"}
    plugin, go = tmp_path / "plugin", threading.Event()
    for part in ("helm_tools", *PLUGIN_PARTS):
        shutil.copytree(ROOT / part, plugin / part)
    argv = [sys.executable, "-I", plugin / "helm_tools" / "__main__.py", "run", "-", "--detach"]
    packet = json.dumps(runs.packet(runs.project(tmp_path), quick=True))
    with scripted_model({"implementation": [[hang(go, then=FIX), CHANGED]]}) as model:
        subprocess.run(argv, input=packet, text=True, env=os.environ | leaked, check=True, timeout=100)
        runs.until(lambda: model.requests_of("implementation"))
        shutil.rmtree(plugin)
        go.set()

        assert "merged as" in helmctl("wait", "shop").stdout
