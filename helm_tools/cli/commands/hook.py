"""`helmctl hook`: what the hooks of a joined session run."""

import json
import sys

import click

from helm_tools.shared.errors import HelmError


@click.command(hidden=True, epilog="\b\nExample:\n  helmctl hook < event.json")
def command() -> None:
    """Answer a joined session's hook event, given on standard input."""
    from helm_tools.chat.session_hooks import handle
    from helm_tools.harness.claude.fields import parse

    if not (event := parse(sys.stdin.buffer.read())):
        # Not BadInput: Claude Code takes exit code 2 as an order to block the person's prompt.
        raise HelmError("standard input is not a hook's event", "only Claude Code runs this command")
    handle(event, lambda answer: click.echo(json.dumps(answer)))
