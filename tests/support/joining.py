"""An ordinary Claude Code session, with the plugin, that can join a room."""

import subprocess
from contextlib import contextmanager

from helm_tools.demo.script import bash
from tests.support.programs import ROOT, claude_program

JOIN = bash("helmctl chat join --as designer")


@contextmanager
def claude(project, *options):
    argv = [claude_program(), "-p", "Work.", "--plugin-dir", ROOT, "--permission-mode", "dontAsk", *options]
    with subprocess.Popen(
        [*argv, "--allowedTools", "Bash,Agent"], cwd=project, stdin=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.kill()
