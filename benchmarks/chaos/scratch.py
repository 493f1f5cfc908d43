"""A scratch home and state folder for this process, with none of the caller's settings."""

import os

from benchmarks import proving
from tests.support.programs import claude_program


def enter(home):
    home.mkdir(parents=True, exist_ok=True)
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n[gc]\nauto = 0\n")
    chosen = proving.environment(home) | {
        "GIT_CONFIG_NOSYSTEM": "1",
        "HELMCTL_NO_DESKTOP": "1",
        "HELMCTL_CLAUDE": str(claude_program()),
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    os.environ.clear()
    os.environ.update(chosen)
