"""The skill's hook and monitor, from an installed plugin, in an interactive Claude Code in tmux."""

import os
import shlex
import sys

from helm_tools.demo.script import bash, say
from tests.support.model import scripted_model
from tests.support.programs import claude_program
from tests.support.terminal import PROMPT, install


def noting_python(folder):
    """Helm's interpreter, behind a script that notes what bin/helmctl asked of it."""
    calls, python = folder / "calls", folder / "python"
    calls.touch()
    python.write_text(f'#!/bin/sh\necho "$*" >> "{calls}"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    return python, calls


def test_looking_is_free_and_approving_always_asks(plugin, terminal, tmp_path, monkeypatch):
    python, calls = noting_python(tmp_path)
    monkeypatch.setenv("HELMCTL_PYTHON", str(python))
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[2])  # only the plugin's helmctl
    install(plugin, tmp_path)
    steps = [
        say("At your service."),
        bash("helmctl chat seats"),
        bash("helmctl packet check - <<'EOF'\ntask: |\n  Refuse `a@`\nbudget: {usd: 5}\nEOF"),
        bash("helmctl chat seats; touch smuggled"),
        bash("helmctl approve shop --commit abc1234 --detach"),
    ]
    with scripted_model({"plain": [steps]}):
        argv = [
            str(claude_program()),
            "--permission-mode",
            "default",
            "--allowedTools",
            "Bash(helmctl approve *)",
        ]
        terminal.tmux("new-session", "-d", "-x", "160", "-y", "50", "-c", tmp_path, shlex.join(argv))
        terminal.see("for shortcuts")
        terminal.type("/helm:orchestrator hello")
        terminal.see("At your service.")
        terminal.until(lambda: "news --follow" in calls.read_text())

        terminal.type("Who is there?")  # a later turn, when a skill's own allowed-tools would have lapsed
        terminal.see(PROMPT)
        assert "touch smuggled" in terminal.screen()
        assert calls.read_text().count("chat seats") == 1
        assert "packet check -" in calls.read_text()
        assert not (tmp_path / "smuggled").exists()

        terminal.agree("touch smuggled")
        terminal.see("This approves commit abc1234 of the Helm run shop")
        terminal.see(PROMPT)
        assert "approve" not in calls.read_text()
