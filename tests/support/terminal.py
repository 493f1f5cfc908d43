"""An interactive Claude Code in tmux."""

import json
import subprocess
import time
from pathlib import Path

from tests.support.programs import claude_program, require

PROMPT = "Do you want to proceed?"


class Terminal:
    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *args):
        return subprocess.run(
            [require("tmux"), "-S", self.socket, *args], capture_output=True, text=True
        ).stdout

    def screen(self):
        return " ".join(self.tmux("capture-pane", "-p").split())

    def until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, self.screen()
            time.sleep(0.2)

    def see(self, text):
        self.until(lambda: text in self.screen())

    def agree(self, shown):
        """Claude Code drops a key that comes just after a prompt has appeared."""

        def answered():
            time.sleep(0.5)
            self.tmux("send-keys", "Enter")
            time.sleep(2)
            screen = self.screen()
            return PROMPT not in screen or shown not in screen.rpartition("Bash command")[2]

        self.until(answered)

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        self.see(text)
        self.tmux("send-keys", "Enter")


def install(plugin, project):
    for args in (["marketplace", "add", plugin], ["install", "helm@helm"]):
        subprocess.run([claude_program(), "plugin", *args], check=True, capture_output=True, cwd=project)
    seen = Path.home() / ".claude.json"
    onboarded = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    seen.write_text(json.dumps(json.loads(seen.read_text()) | onboarded))
