import os
import signal
import subprocess
import sys

import click

from helm_tools.cli.options import run_argument
from helm_tools.cli.output import say
from helm_tools.run.folders import Folders
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person

GROUP = "Steering"
EXAMPLES = """\b
Examples:
  helmctl attach shop-7f3a
  helmctl attach validate-email --shell --pane
"""


@click.command("attach", epilog=EXAMPLES)
@run_argument
@click.option("--shell", is_flag=True, help="Open your shell in place of Claude Code.")
@click.option("--pane", is_flag=True, help="Open it in a new tmux pane in place of this terminal.")
def command(name: str, shell: bool, pane: bool) -> None:
    """Pause a run, and open Claude Code or a shell in its worktree.

    When you resume the run, what you changed is proved and reviewed like any other work.
    """
    from helm_tools.run import attach, control, registry, storage

    require_person("attach")
    run = storage.load(registry.find(name))
    attach.require_worktree(run)
    _require_a_place(pane)
    argv, worktree = attach.program(run, os.environ, shell=shell), Folders.of(run.id).worktree
    control.pause(run.id)
    say(f"{run.id} is paused. Its worktree is {worktree}")
    if pane:
        attach.open_pane(run, shell=shell)
    else:
        attach.record(run)
        _hand_over(argv, str(worktree), attach.variables(run, os.environ))
    if registry.status_of(run.id)["state"] == "paused":
        say(f"Next: helmctl resume {run.id}")


def _require_a_place(pane: bool) -> None:
    if pane and not os.environ.get("TMUX"):
        raise BadInput("--pane needs tmux, and this is not a tmux session", "start tmux, or leave --pane out")
    if not pane and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput("attach needs a terminal", "run it in one, or inside tmux add --pane")


def _hand_over(argv: list[str], folder: str, environ: dict[str, str]) -> None:
    """The program has the terminal for as long as the person likes, and Ctrl-C is meant for it."""
    signal.signal(signal.SIGINT, lambda *_: None)
    subprocess.call(argv, cwd=folder, env=environ)
