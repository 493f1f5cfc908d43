"""Chat, handoffs and taking over, in whole runs with real Claude Code. Only the model is scripted."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

from helm_tools.chat import delivery
from helm_tools.chat.model import THE_PERSON
from helm_tools.chat.room import post
from helm_tools.chat.seats import seat_named
from helm_tools.demo.script import bash, hang, say, served, tool, verdict, write
from tests.support import runs
from tests.support.joining import JOIN, claude
from tests.support.model import scripted_model
from tests.support.programs import helmctl
from tests.support.runs import CHANGED, FIX, committing, until

ORDER = 'Keep `old_api()` & $HOME <b>\n  "as" it\'s é😀'
GIVES_UP = say("## Escalation\nThat is all.")


def posting(text, then, sender=None):
    """The message is posted while the model is thinking."""

    def step(request):
        post(seat_named(sender) if sender else THE_PERSON, text, ["count-first"])
        return then

    return step


def turns(model, stage, visit=0):
    return [request for request in model.requests_of(stage) if request.visit == visit]


def kill_and_resume(run_id):
    os.kill(runs.status(run_id)["supervisor_pid"], signal.SIGKILL)
    runs.reaches(run_id, "interrupted")
    assert f"{run_id} (interrupted)" in helmctl("statusline").stdout
    return helmctl("resume", run_id, "--json")


def test_two_runs_and_a_joined_session_talk(tmp_path, webhook):
    checkout = runs.project(tmp_path)
    runs.set_policy(notify=[webhook.address])
    pipe, others_spoke, second_spoke = tmp_path / "pipe", threading.Event(), threading.Event()
    os.mkfifo(pipe)
    first_script = {
        "implementation": [
            [
                FIX,
                bash(f"cat {pipe}"),
                bash("helmctl chat post --to person 'The total was \"wrong\" since 2019'"),
                hang(others_spoke, bash("true")),
                posting("Sent just before the stop", CHANGED),
                posting("Sent just before the crash", bash("echo last")),
                hang(),
            ],
            [CHANGED],
            [committing({"NEWS": "The first price counts.\n"}), CHANGED],
        ],
        "review": [[posting("Also write the NEWS", verdict())], [verdict()]],
    }
    tell = bash("helmctl chat post --to count-first --to designer 'I am in cart.py too'")
    second_script = {"implementation": [[write("cart.py", "mine = 1\n"), tell, GIVES_UP]]}
    designer_steps = [JOIN, hang(second_spoke, bash("helmctl chat post '@count-first use cents'"))]

    with scripted_model(first_script) as first:
        run_id = runs.run(checkout, "--detach", quick=True)["id"]
        until(lambda: len(turns(first, "implementation")) == 2)
        with pipe.open("w") as call_in_progress:
            assert runs.ask("chat", "post", "--to", "shop", "-", stdin=ORDER)["delivered"] is False
            call_in_progress.write("the tool's own output\n")
        until(lambda: len(turns(first, "implementation")) == 4)

        with (
            scripted_model(second_script | {"plain": [designer_steps]}) as others,
            claude(checkout) as session,
        ):
            until(lambda: seat_named("designer"))
            second_id = runs.run(checkout, quick=True, branch_name="second", code=3)["id"]
            second_spoke.set()
            assert session.wait(200) == 0
        assert helmctl("statusline").stdout == (
            f"Helm · 1 needs you: {second_id} (escalated) · 1 working: {run_id} (implementation)\n"
        )
        others_spoke.set()

        until(lambda: len(turns(first, "implementation")) == 7)
        assert [each.text for each in delivery.undelivered(run_id)] == ["Sent just before the crash"]
        status = json.loads(kill_and_resume(run_id).stdout)

    assert status["state"] == "merged", runs.all_logs()
    told = [request.news for request in turns(first, "implementation")]
    assert ORDER in told[2] and "the tool's own output" in told[2]
    assert turns(first, "implementation")[-1].text.count(ORDER) == 1
    assert f"from {second_id}, another agent: advice" in told[4] and "from designer, another" in told[4]
    assert told[4].index("I am in cart.py too") < told[4].index("use cents")
    assert "Sent just before the stop" in told[5]
    after_the_crash = turns(first, "implementation", 1)[0].text
    kept = (ORDER, "Sent just before the stop", "Sent just before the crash", "use cents")
    assert [after_the_crash.count(text) for text in kept] == [1, 1, 1, 1]
    assert all(line in first.requests_of("review")[0].text for line in ORDER.splitlines())
    assert "use cents" not in first.requests_of("testing")[0].text + first.requests_of("review")[0].text

    assert "Also write the NEWS" in turns(first, "implementation", 2)[0].text
    assert runs.on_target(checkout, "NEWS") == "The first price counts.\n"
    assert all(m["delivered"] for m in runs.ask("chat", "read") if m["sender"] == "person")

    assert f"{run_id} has cart.py until" in others.requests_of("implementation")[1].news
    assert "I am in cart.py too" in others.requests_of("plain")[2].news
    assert runs.ask("claim", "list", "--dir", checkout) == []

    until(lambda: len(webhook.received) >= 3)
    assert sorted(each["title"] for each in webhook.received) == sorted(
        [f"Helm: {run_id} has a message for you", f"Helm: {second_id} needs you", f"Helm: {run_id} merged"]
    )
    news = runs.ask("news")
    assert [each["state"] for each in news] == ["message", "escalated", "merged"]
    assert "says: \"The total was 'wrong' since 2019\"" in news[0]["text"]
    assert runs.ask("news") == []


def handoff(next_action):
    return f"DONE: the fix is committed\nREMAINING: the report\nNEXT: {next_action}"


def test_a_stage_outlives_compactions_and_a_crash(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "100000")
    long_order = "Mind the rounding. " * 400

    def fills_the_context(step):
        return served(step, input_tokens=150_000)

    def read_the_brief(request):
        return tool("Read", file_path=re.search(r"brief again, now: (.*)", request.text)[1])

    script = {
        "summary": [
            [say("<summary>DONE: much\nREMAINING:\nNEXT:</summary>")],
            [say(f"<analysis>Musings.</analysis><summary>{handoff('count the cents')}</summary>")],
            [say("<summary>The work goes on.</summary>")],
        ],
        "implementation": [
            [
                posting(ORDER, FIX),
                posting("Sent as the context fills", fills_the_context(bash("true"))),
                bash("touch too-early"),
                say("DONE:\nREMAINING:\nNEXT:"),
                say(handoff("run the suite")),
                posting(long_order, bash("echo on")),
                fills_the_context(bash("echo full")),
                bash("touch too-early"),
                read_the_brief,
                hang(),
            ],
            [
                bash("true"),
                fills_the_context(bash("true")),
                read_the_brief,
                bash("true"),
                say(handoff("report")),
                say("All in place."),
            ],
        ],
        "testing": [[GIVES_UP]],
    }

    with scripted_model(script) as model:
        status = runs.run(runs.project(tmp_path), "--detach", quick=True)
        until(lambda: len(turns(model, "implementation")) == 10)
        assert kill_and_resume(status["id"]).returncode == 3

    seen = turns(model, "implementation")
    assert "NEXT: the very next action" in model.requests_of("summary")[0].news
    assert "git add -A" not in seen[2].text
    fresh = ("no new dependency", ORDER, "Sent as the context fills")
    assert all(text in seen[2].text.partition("Helm stage: implementation")[2] for text in fresh)
    assert "The handoff has nothing under REMAINING, NEXT" in seen[3].news
    assert "The handoff has nothing under DONE, REMAINING, NEXT" in seen[4].news
    assert "Helm has saved the handoff" in seen[5].news

    assert all(text in seen[7].text for text in (*fresh, "NEXT: count the cents"))
    assert "run the suite" not in seen[7].text and long_order not in seen[7].text
    assert "Read your whole brief first" in seen[8].news
    assert long_order.strip() in seen[9].news
    assert not Path(status["worktree"], "too-early").exists()

    after_the_crash = turns(model, "implementation", 1)[0].text
    assert "> NEXT: count the cents" in after_the_crash and "Musings" not in after_the_crash
    assert Path(status["artifacts_dir"], "implementation.md").read_text() == "All in place.\n"
    assert "count the cents" not in model.requests_of("testing")[0].text


def test_the_person_takes_over_in_tmux_and_their_changes_are_proved(tmp_path, terminal, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    checkout = runs.project(tmp_path)
    script = {"implementation": [[hang()], [FIX, CHANGED]], "plain": [[say("I know this run.")]]}
    attach = f"{shlex.quote(sys.executable)} -m helm_tools attach shop"

    with scripted_model(script) as model:
        status = runs.run(
            checkout, "--detach", quick=True, merge="ask", env={"DATABASE": "db-${HELMCTL_RUN}"}
        )
        run_id = status["id"]
        until(lambda: model.requests_of("implementation"))
        for flags, refusal in (([], "needs a terminal"), (["--pane"], "needs tmux")):
            done = helmctl("attach", "shop", *flags)
            assert (done.returncode, refusal in done.stderr) == (2, True)
        assert runs.status(run_id)["state"] == "running"

        onboarded = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {runs.status(run_id)["worktree"]: {"hasTrustDialogAccepted": True}},
        }
        (Path.home() / ".claude.json").write_text(json.dumps(onboarded))
        terminal.tmux("new-session", "-d", "-x", "240", "-y", "50", "-c", tmp_path, "/bin/sh")
        terminal.type(f"{attach} --pane")
        terminal.see("Claude Code")
        terminal.see("shift+tab")
        terminal.type("Where am I?")
        terminal.see("I know this run.")
        assert runs.status(run_id)["state"] == "paused"
        [asked] = model.requests_of("plain")
        assert f"helmctl resume {run_id}" in asked.system and "no new dependency" in asked.system
        assert status["worktree"] in asked.system + asked.text
        terminal.tmux("kill-pane")

        ready = runs.ask("resume", "shop")
        assert "The person has worked here" in turns(model, "implementation", 1)[0].text

        terminal.type(f"clear; {attach} --shell")
        runs.reaches(run_id, "paused")
        terminal.type("echo $DATABASE > by-hand; exit")
        terminal.see(f"Next: helmctl resume {run_id}")
        again = runs.ask("resume", "shop")

    assert (ready["state"], again["state"]) == ("ready", "ready")
    assert ready["head"] != again["head"] == again["proof"]["commit"] == again["verdict"]["commit"]
    shown = subprocess.check_output(["git", "show", f"{again['head']}:by-hand"], cwd=checkout, text=True)
    assert shown == f"db-{run_id}\n"
