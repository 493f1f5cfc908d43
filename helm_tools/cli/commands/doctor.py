"""Commands that check the installation, its hooks and its accounts."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from helm_tools.cli.options import WithExamples, dir_option
from helm_tools.cli.output import colour, json_option, print_json, say, show
from helm_tools.shared.inside import require_person
from helm_tools.shared.text import printable

if TYPE_CHECKING:
    from helm_tools.doctor.checks import Finding

INTRODUCTION = """
Rehearsing on a copy of the project, with a scripted model. Its set-up, suite
and hooks really run. Nothing is spent, and it pushes to a scratch repository.
"""


@click.command(cls=WithExamples)
@dir_option
@click.option("--rehearse", is_flag=True, help="Also take a copy of the project through a scripted run.")
@json_option
def doctor_command(folder: Path | None, rehearse: bool, as_json: bool) -> None:
    """Check the installation, the policy and a project. It costs nothing.

    It exits 1 if a check fails. A warning is something that you may not have meant, and does not count.

    Examples:
      helmctl doctor --dir ~/shop
      helmctl doctor --dir ~/shop --rehearse
    """
    from helm_tools.doctor.checks import examine
    from helm_tools.git.repo import Repo

    given = (folder or Path()).resolve()
    project = Repo.containing(given).path if folder or rehearse else given
    findings = []
    for found in _with_rehearsal(project, given, as_json) if rehearse else examine(project):
        findings.append(found)
        if not as_json:
            _show(found)
    healthy = all(found.ok for found in findings)
    if as_json:
        print_json({"ok": healthy, "checks": findings})
    sys.exit(0 if healthy else 1)


def _with_rehearsal(project: Path, folder: Path, as_json: bool) -> Iterator["Finding"]:
    from helm_tools.cli import run_view
    from helm_tools.doctor.checks import examine
    from helm_tools.doctor.rehearsal import rehearse

    require_person("doctor --rehearse")
    healthy = True
    for found in examine(project, leave_out=["hooks"]):  # the run shows whether they fire
        healthy &= found.ok
        yield found
    click.echo(INTRODUCTION if healthy else "\nNot rehearsed: first fix what failed.", err=True)
    if healthy:
        for number in (signal.SIGTERM, signal.SIGHUP):  # so that they clear up, as Ctrl-C does
            signal.signal(number, signal.default_int_handler)
        yield from rehearse(
            folder, lambda run: nullcontext(lambda _: None) if as_json else run_view.shown(run, 0)
        )


def _show(found: "Finding") -> None:
    word, fg = ("warn", "yellow") if found.warning else ("ok  ", "green") if found.ok else ("FAIL", "red")
    message, *more = printable(found.message).splitlines() or [""]
    click.echo(f"{colour(word, fg=fg)}  {found.name:9} {message}")
    for line in (*more, *printable(found.output).splitlines()):
        click.echo(colour(f"{'':16}| {line}", dim=True))
    if found.next_step:
        click.echo(f"{'':16}{printable(found.next_step)}")


@click.group(epilog="Example: helmctl hooks status")
def hooks_command() -> None:
    """See which of Helm's hooks really fire."""


@hooks_command.command(epilog=hooks_command.epilog)
@json_option
def status(as_json: bool) -> None:
    """Try each hook, with your Claude Code and settings and a scripted model. It costs nothing."""
    from helm_tools.doctor.hooks import try_hooks

    trial = try_hooks()
    if as_json:
        print_json(trial)
    else:
        for hook in trial.hooks:
            mark = colour("fires ", fg="green") if hook.fired else colour("SILENT", fg="red")
            click.echo(f"{mark}  {hook.event:18}  {hook.purpose}")
        say(f"Hooks: {trial.message}" + (f"\nNext: {trial.next_step}" if trial.next_step else ""))
    sys.exit(0 if trial.ok else 1)


@click.command(cls=WithExamples)
@json_option
def accounts_command(as_json: bool) -> None:
    """Show who pays for each route, with its headroom and reset time.

    The figures are those that the last session reported. Nothing is asked of the model.

    Examples:
      helmctl accounts
      helmctl accounts --json
    """
    from helm_tools.harness.accounts import account_reports, report_text
    from helm_tools.policy.load import load_policy

    reports = account_reports(load_policy(), os.environ)
    show(reports, map(report_text, reports), as_json)
