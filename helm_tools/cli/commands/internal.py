"""Hidden commands, which only Helm, its hooks and its agents call."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path

import click

from helm_tools.cli.options import WithExamples
from helm_tools.cli.output import print_json, say
from helm_tools.shared.errors import HelmError


@click.command(hidden=True)
@click.argument("run_id")
@click.argument("lock", type=int)
@click.option("--epic", is_flag=True, help="The id is an epic's: be its minder.")
def supervise_command(run_id: str, lock: int, epic: bool) -> None:
    """Be a run's supervisor. Only the queue starts this, with the run's lock open."""
    from helm_tools.intake import links
    from helm_tools.run.supervisor import supervise

    if epic:
        from helm_tools.intake.upkeep import mind

        mind(run_id, lock)
        return
    if not links.of_run(run_id):
        supervise(run_id, lock)
        return
    from helm_tools.intake.upkeep import attending

    with attending(run_id):
        supervise(run_id, lock)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # what is left can be cut short at any point


@click.command(hidden=True, cls=WithExamples, context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="COMMAND")
@click.option("--answer", type=Path, metavar="FILE", help="Where the supervisor reports its own run of it.")
def suite_command(words: tuple[str, ...], answer: Path | None) -> None:
    """Wait for this repository's turn, then run a shell command.

    Examples:
      helmctl suite -- "python -m pytest -q"
    """
    from helm_tools.proof.queue import Answer, run_in_turn

    if answer and (given := Answer.awaited(answer)).exit_code is not None:
        say(given.text)
        sys.exit(given.exit_code)
    text = words[0] if len(words) == 1 else shlex.join(words)
    sys.exit(run_in_turn(text, Path.cwd(), os.environ, lambda news: say(f"helmctl: {news}", err=True)))


@click.command(hidden=True, epilog="\b\nExample:\n  helmctl hook < event.json")
def hook_command() -> None:
    """Answer a joined session's hook event, given on standard input."""
    from helm_tools.chat.session_hooks import handle
    from helm_tools.shared.data import parse

    if not (event := parse(sys.stdin.buffer.read())):
        # Not BadInput: Claude Code takes exit code 2 as an order to block the person's prompt.
        raise HelmError("standard input is not a hook's event", "only Claude Code runs this command")
    handle(event, lambda answer: click.echo(json.dumps(answer)))


@click.command(hidden=True, epilog="\b\nExample:\n  helmctl permit < event.json")
def permit_command() -> None:
    """Say whether an orchestrator's Bash call, given on standard input, needs a permission prompt."""
    from helm_tools.guards.helmctl_calls import permission_for
    from helm_tools.harness.claude.hooks import HookEvent, decide
    from helm_tools.shared.data import parse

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
