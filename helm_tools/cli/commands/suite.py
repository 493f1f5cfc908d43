"""`helmctl suite`: an agent's run of the whole suite, by the supervisor or in the same queue as Helm's."""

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
@click.option("--answer", type=Path, metavar="FILE", help="Where the supervisor reports its own run of it.")
def command(words: tuple[str, ...], answer: Path | None) -> None:
    """Wait for this repository's turn, then run a shell command."""
    from helm_tools.proof.queue import Answer, run_in_turn

    if answer and (given := Answer.awaited(answer)).exit_code is not None:
        say(given.text)
        sys.exit(given.exit_code)
    text = words[0] if len(words) == 1 else shlex.join(words)
    sys.exit(run_in_turn(text, Path.cwd(), os.environ, lambda news: say(f"helmctl: {news}", err=True)))
