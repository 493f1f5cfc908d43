"""`helmctl suite`: an agent's own run of the whole suite, in the same queue as Helm's."""

import os
import shlex
import sys
from pathlib import Path

import click

from helm_tools.cli.output import say

EXAMPLES = """\b
Examples:
  helmctl suite -- "python -m pytest -q"
"""


@click.command(hidden=True, epilog=EXAMPLES, context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="COMMAND")
def command(words: tuple[str, ...]) -> None:
    """Wait for this repository's turn, then run a shell command."""
    from helm_tools.proof.queue import run_in_turn

    text = words[0] if len(words) == 1 else shlex.join(words)
    sys.exit(run_in_turn(text, Path.cwd(), os.environ, lambda news: say(f"helmctl: {news}", err=True)))
