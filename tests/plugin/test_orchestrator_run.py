"""A person, an interactive orchestrator from an installed plugin, and a real run. The model is scripted."""

import os
import signal
import sys
import threading

import psutil
import yaml

from helm_tools.demo.script import bash, hang, say
from helm_tools.run import registry
from tests.support import runs
from tests.support.model import scripted_model
from tests.support.programs import claude_program, helmctl
from tests.support.runs import CHANGED, FIX
from tests.support.terminal import PROMPT, install


def orchestrator(packet):
    """Does as the skill says, on each thing that it is told."""
    replies = {
        "is ready:": say("The shop run waits for your word."),
        "merged into main": say("The shop run has merged."),
        "Fix the total": bash(f"helmctl run - --detach <<'EOF'\n{yaml.safe_dump(packet)}EOF"),
        "Tell the shop run": bash("helmctl chat post --to shop 'Keep the old API'"),
        "Posted message": say("I passed it on."),
        "Merge it": bash("helmctl approve shop --detach"),
    }
    return lambda request: next((step for cue, step in replies.items() if cue in request.news), say("Noted."))


def open_session(screen, folder, words):
    argv = [str(claude_program()), "--permission-mode", "default"]
    screen.tmux("new-session", "-d", "-x", "160", "-y", "50", "-c", folder, *argv)
    screen.see("Claude Code")
    screen.see("manual mode")
    screen.type(f"/helm:orchestrator {words}")


def confirm(screen, shown):
    screen.see(PROMPT)
    screen.see(shown)
    screen.agree(shown)


def monitors():
    following = {p for p in psutil.process_iter(["cmdline"]) if "--follow" in (p.info["cmdline"] or [])}
    return following.intersection(runs.processes_of())


def test_it_spawns_steers_and_hears_of_a_run(plugin, terminal, tmp_path, monkeypatch):
    checkout = runs.project(tmp_path)
    monkeypatch.setenv("HELMCTL_PYTHON", sys.executable)
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[2])  # only the plugin's helmctl
    install(plugin, checkout)
    assert runs.ask("statusline", "install")["installed"]
    away = threading.Event()
    script = {
        "plain": orchestrator(runs.packet(checkout, quick=True, merge="ask")),
        "implementation": [[hang(away, FIX), CHANGED]],
    }

    with scripted_model(script) as model:
        open_session(terminal, checkout, "Fix the total in the shop")
        confirm(terminal, "helmctl run - --detach")
        runs.until(lambda: model.requests_of("implementation"))
        run_id = registry.find("shop")
        terminal.see(f"1 working: {run_id} (implementation)")

        terminal.type("Tell the shop run to keep the old API")
        confirm(terminal, "helmctl chat post")
        terminal.see("I passed it on.")
        runs.until(monitors)

        os.kill(int(terminal.tmux("display-message", "-p", "#{pane_pid}")), signal.SIGKILL)
        runs.until(lambda: not monitors(), 60)  # one that stayed would use up the news
        away.set()
        head = runs.reaches(run_id, "ready")["head"]

        open_session(terminal, checkout, "I am back")
        terminal.see("The shop run waits for your word.")
        terminal.see(f"1 needs you: {run_id} (ready)")
        terminal.type("Merge it")
        confirm(terminal, f"This approves commit {head} of the Helm run shop")
        terminal.see("The shop run has merged.")

    delivered = model.requests_of("implementation")[1].news
    assert "from the person: an instruction" in delivered and "Keep the old API" in delivered
    heard = model.requests_of("plain")[-1].text
    assert (heard.count("is ready:"), heard.count("merged into main")) == (1, 1)
    assert runs.on_target(checkout, "cart.py") == runs.FIXED
    assert helmctl("news").stdout == ""
