"""`helmctl permit`: the hook of the orchestrator skill."""

import json
import os
import sys

import click

from helm_tools.cli.output import print_json
from helm_tools.shared.errors import HelmError


@click.command(hidden=True, epilog="\b\nExample:\n  helmctl permit < event.json")
def command() -> None:
    """Say whether an orchestrator's Bash call, given on standard input, needs a permission prompt."""
    from helm_tools.guards.helmctl_calls import permission_for
    from helm_tools.harness.claude.fields import parse
    from helm_tools.harness.claude.hooks import HookEvent, decide

    if not (event := HookEvent(parse(sys.stdin.buffer.read()))).call.input:
        # Not BadInput: Claude Code takes exit code 2 as a refusal of the call.
        raise HelmError("standard input is not a Bash call's event", "only Claude Code runs this")
    if permission := permission_for(event.call.command, _ready_commit):
        print_json(decide(permission.decision, permission.reason))


def _ready_commit(run: str) -> str | None:
    """Asked of another process, with a time limit: whatever goes wrong there, the prompt must appear."""
    from helm_tools.shared import process
    from helm_tools.shared.paths import PACKAGE

    argv = [sys.executable, "-I", str(PACKAGE / "__main__.py"), "status", "--json", "--", run]
    try:
        status = json.loads(process.run(argv, env=os.environ, timeout=20).out)
        return str(status["head"]) if status["stage"] in ("review", "merge") else None
    except (HelmError, ValueError, LookupError, TypeError):
        return None
