"""Commands with which a person acts on a run."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import click

from helm_tools.cli.following import announce_and_submit, follow_and_exit
from helm_tools.cli.intake import pass_on_news
from helm_tools.cli.options import (
    Amount,
    WithExamples,
    detach_option,
    dir_option,
    run_argument,
    run_ids,
    text_of,
)
from helm_tools.cli.output import json_option, print_json, say, show
from helm_tools.run import registry
from helm_tools.run.folders import Folders
from helm_tools.run.follow import refresh
from helm_tools.run.state import ENDED
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person


@click.command(cls=WithExamples)
@run_argument
@click.option("--commit", metavar="SHA", help="Refuse unless the run is at this commit.")
@detach_option
@json_option
def approve_command(name: str, commit: str | None, detach: bool, as_json: bool) -> None:
    """Let a run merge its present commit, or approve its plan.

    `helmctl status RUN` first shows what was asked, what changed, the evidence and the doubts.

    An approval answers that commit's flags, and overrules a colleague's hold. It never replaces a proof.
    No later commit inherits it, except in a stack, while the run's own diff is unchanged.

    Examples:
      helmctl approve shop-7f3a --commit 9c1e5b2
      helmctl approve shop
    """
    from helm_tools.run import control
    from helm_tools.store import events

    run_id, seen = registry.find(name), events.chain_head()[0]
    control.approve(run_id, commit)
    follow_and_exit(run_id, as_json=as_json, detach=detach, after=seen)


@click.command(epilog="Example: helmctl pause shop-7f3a")
@run_argument
@json_option
def pause_command(name: str, as_json: bool) -> None:
    """Stop a run's work until you resume it."""
    from helm_tools.run import control

    run_id = registry.find(name)
    control.pause(run_id)
    pass_on_news()
    status = registry.status_of(run_id)
    where = f"{run_id} is {status['state']}. Its worktree is {status['worktree']}"
    show(status, [where, f"Next: {status['next_action']}"], as_json)


@click.command(cls=WithExamples)
@run_argument
@click.option(
    "--answer",
    default="",
    metavar="TEXT",
    help="Your answer or advice; - reads standard input. It stays in force.",
)
@click.option("--usd", type=Amount("usd"), metavar="N", help="The run's new budget in dollars, in all.")
@click.option(
    "--minutes", type=Amount("minutes"), metavar="N", help="The run's new budget in minutes, in all."
)
@click.option("--here", is_flag=True, help="Use this shell's variables and account from now on.")
@detach_option
@json_option
def resume_command(
    name: str, answer: str, usd: float | None, minutes: float | None, here: bool, detach: bool, as_json: bool
) -> None:
    """Carry on with a run that has stopped.

    Examples:
      helmctl resume shop-7f3a --answer "Keep the old API"
      helmctl resume shop --usd 40 --detach
    """
    from helm_tools.run import control
    from helm_tools.store import events

    run_id, seen = registry.find(name), events.chain_head()[0]
    state = registry.status_of(run_id)["state"]
    control.resume(run_id, text_of((answer,)), usd=usd, minutes=minutes, here=here)
    if state in ENDED:
        say(
            f"{run_id} is already {state}, so there is nothing to resume. More work needs a new run.",
            err=True,
        )
    follow_and_exit(run_id, as_json=as_json, detach=detach, after=seen)


@click.command(epilog="Example: helmctl cancel shop-7f3a")
@run_argument
@json_option
def cancel_command(name: str, as_json: bool) -> None:
    """End a run and all its processes, and keep its work."""
    from helm_tools.run import control

    run_id = registry.find(name)
    control.cancel(run_id)
    pass_on_news()
    status = registry.status_of(run_id)
    if as_json:
        print_json(status)
        return
    say(f"{run_id} is {status['state']}.")
    if status["state"] == "cancelled" and status["head"]:
        if Path(status["worktree"]).is_dir():
            say(f"Its work is kept in {status['worktree']}, until `helmctl clean` saves and removes it.")
        if status["pr_url"]:
            say(f"Its pull request is left as it is: {status['pr_url']}")


@click.command(cls=WithExamples)
@run_argument
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@dir_option
@detach_option
@json_option
def revise_command(
    name: str, words: tuple[str, ...], folder: Path | None, detach: bool, as_json: bool
) -> None:
    """Ask for more on an open pull request.

    RUN may also be a branch of your own, a pull request's address or '#12'. Helm then adopts it. A TEXT of -
    is read from standard input.

    Examples:
      helmctl revise shop-7f3a "Also handle the empty case"
      helmctl revise my-branch "Add the missing tests" --dir ~/shop
    """
    from helm_tools.run import control
    from helm_tools.run.start import adopt
    from helm_tools.store import events

    require_person("revise")
    text = text_of(words)
    run_id, seen = registry.lookup(name), events.chain_head()[0]
    if run_id and (run_id.startswith(name) or registry.status_of(run_id)["state"] != "cancelled"):
        refresh([run_id])
        control.revise(run_id, text)
    else:
        run = adopt(name, text, folder or Path.cwd())
        announce_and_submit(run, as_json=as_json)
        run_id = run.id
    follow_and_exit(run_id, as_json=as_json, detach=detach, after=seen)


@click.command(cls=WithExamples)
@run_argument
@detach_option
@json_option
def revert_command(name: str, detach: bool, as_json: bool) -> None:
    """Open a pull request that undoes a merged run.

    No model takes part. Helm proves the revert, and merges it only when you approve.

    Examples:
      helmctl revert shop-7f3a

    Exit codes: 0 ready for your approval; 1 it cannot be reverted; 2 bad input; 3 it needs you.
    """
    from helm_tools.run import start

    require_person("revert")
    merged = registry.find(name)
    run = start.reverting(merged)
    say(f"{run.id}: reverts {merged} on {run.packet.pr_target}, and stops for your approval", err=as_json)
    start.submit(run)
    follow_and_exit(run.id, as_json=as_json, detach=detach)


@click.command(cls=WithExamples)
@run_argument
@click.option("--shell", is_flag=True, help="Open your shell in place of Claude Code.")
@click.option("--pane", is_flag=True, help="Open it in a new tmux pane in place of this terminal.")
def attach_command(name: str, shell: bool, pane: bool) -> None:
    """Pause a run, and open Claude Code or a shell in its worktree.

    When you resume the run, what you changed is proved and reviewed like any other work.

    Examples:
      helmctl attach shop-7f3a
      helmctl attach validate-email --shell --pane
    """
    from helm_tools.run import attach, control, storage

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


@click.command(epilog="Example: helmctl clean --dry-run")
@click.argument("names", metavar="[RUN]...", nargs=-1, shell_complete=run_ids)
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@json_option
def clean_command(names: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Remove the worktrees of ended runs, after saving their work, and old logs."""
    from helm_tools.run.tidy import clean, prune_logs

    require_person("clean")
    results = clean([registry.find(name) for name in names], dry_run=dry_run)
    logs = [] if names else prune_logs(dry_run=dry_run)
    lines = [f"{each.id}: {each.line}" for each in results]
    if logs:
        verb = "Would remove" if dry_run else "Removed"
        lines.append(f"{verb} the logs of old proofs and reviews: {len(logs)}.")
    show(results, lines or "Nothing to clean.", as_json)
