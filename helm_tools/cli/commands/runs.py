"""Commands that show how runs stand, and what they have done."""

import itertools
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from helm_tools.cli.intake import pass_on_news
from helm_tools.cli.options import Amount, WithExamples, run_argument, run_ids
from helm_tools.cli.output import colour, json_option, print_json, say, warn
from helm_tools.run import fleet_copies, registry
from helm_tools.run.follow import red_targets, refresh, watch_targets
from helm_tools.run.state import ACTIVE, SUPERVISED, State
from helm_tools.shared.errors import HelmError
from helm_tools.shared.text import printable


@click.command(cls=WithExamples)
@click.argument("name", metavar="[RUN]", required=False, shell_complete=run_ids)
@click.option("--all", "everything", is_flag=True, help="List every run that has ended, too.")
@json_option
def status_command(name: str | None, everything: bool, as_json: bool) -> None:
    """Show what each run needs next, or all about one.

    RUN is an id, a unique prefix of one, a branch or a project's name.

    Examples:
      helmctl status
      helmctl status shop --json
    """
    run_id = None if name is None else registry.find(name)
    warn([*watch_targets(), *refresh([run_id] if run_id else None), *red_targets()])
    pass_on_news()
    if as_json and run_id:
        print_json(registry.status_of(run_id))
    elif as_json:
        _print_list(registry.all_as_json())
    else:
        from helm_tools.cli import run_view

        if run_id:
            run_view.show_one(registry.status_of(run_id))
        else:
            run_view.show_all(registry.statuses(), everything=everything)


def _print_list(texts: Iterator[str]) -> None:
    """One at a time, as joining them would copy tens of megabytes."""
    sys.stdout.write("[" + next(texts, ""))
    sys.stdout.writelines(f",\n{text}" for text in texts)
    print("]", flush=True)


@click.command(cls=WithExamples)
@run_argument
@click.option(
    "--timeout", type=Amount("seconds", zero=True), metavar="S", help="Give up after this many seconds."
)
@json_option
def wait_command(name: str, timeout: float | None, as_json: bool) -> None:
    """Follow a run until it ends or needs you. An interrupted one is revived.

    Examples:
      helmctl wait shop-7f3a
      helmctl wait shop --timeout 600 --json

    Exit codes: 0 merged, ready or unchanged; 3 it needs you; 4 cancelled; 5 timed out.
    """
    from helm_tools.cli.following import follow_and_exit
    from helm_tools.store import events

    run_id, seen = registry.find(name), events.chain_head()[0]
    warn(refresh([run_id]))
    follow_and_exit(run_id, as_json=as_json, timeout=timeout, after=seen)


@click.command(cls=WithExamples)
@run_argument
@click.option("--follow", "-f", is_flag=True, help="Go on until the run ends or needs you.")
@json_option
def logs_command(name: str, follow: bool, as_json: bool) -> None:
    """Read what happened in a run.

    Examples:
      helmctl logs shop
      helmctl logs shop-7f3a -f
    """
    from helm_tools.cli.run_view import Feed, event_line

    run_id = registry.find(name)
    feed, collected = Feed(run_id), []
    while True:
        goes_on = follow and registry.status_of(run_id)["state"] in ACTIVE
        for event in feed.news():
            if as_json:
                collected.append(event)
            else:
                click.echo(event_line(event))
        if not goes_on:
            break
        time.sleep(0.3)
        registry.find(run_id)  # which brings a fleet run's copy up to date
    if as_json:
        print_json(collected)


_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command(epilog="Example: helmctl diff shop --stat")
@run_argument
@click.option("--stat", is_flag=True, help="Only the files, and how much each changed.")
@json_option
def diff_command(name: str, stat: bool, as_json: bool) -> None:
    """Show a run's committed change."""
    from helm_tools.run import storage
    from helm_tools.run.change import change_of

    found = change_of(storage.load(registry.find(name)))
    if as_json:
        print_json(found)
    elif not found.files:
        say(f"{found.id} has committed no change.", err=True)
    elif stat:
        say(found.stat)
    elif sys.stdout.isatty():
        lines = printable(found.diff).split("\n")
        click.echo_via_pager(colour(line, fg=_COLOURS.get(line[:1])) + "\n" for line in lines)
    else:  # byte for byte, so that `git apply` takes it
        click.echo(found.diff.encode(errors="surrogateescape"))


@click.command(epilog="Example: helmctl open shop")
@run_argument
@json_option
def open_command(name: str, as_json: bool) -> None:
    """Open a run's pull request in the browser. A local one is printed."""
    import webbrowser

    from helm_tools.run.work import Work

    with Work(registry.find(name)) as work:
        run, known = work.run, work.run.published.pull
        if known is None:
            raise HelmError(
                f"{run.id} has no pull request", f"`helmctl diff {run.id}` shows its change", code="no_pull"
            )
        if as_json:
            print_json({"id": run.id, "pr_url": known.url})
        elif known.url.startswith(("https://", "http://")) or work.forge is None:
            say(known.url)
            if sys.stdout.isatty():
                webbrowser.open(known.url)
        else:
            pull = work.forge.pull(known.number)
            body = re.sub(r"(?m)^<!-- .* -->$\n?|</?sub>", "", pull.body).rstrip()
            say(f"{pull.url} ({pull.state})\n\n# {pull.title}\n\n{body}")


@click.command(epilog="Example: helmctl receipts shop-7f3a")
@run_argument
@json_option
def receipts_command(name: str, as_json: bool) -> None:
    """Show what Helm itself ran for a run. Exits 1 if a receipt no longer resolves."""
    from helm_tools.git.repo import Repo
    from helm_tools.proof.receipts import receipt_problem, receipts_of
    from helm_tools.proof.report import receipts_text

    run_id = registry.find(name)
    repo, receipts = Repo(Path(registry.status_of(run_id)["project"])), receipts_of(run_id)
    problems = [receipt_problem(repo, receipt) for receipt in receipts]
    if as_json:
        pairs = zip(receipts, problems, strict=True)
        print_json([asdict(each) | {"resolves": not problem, "problem": problem} for each, problem in pairs])
    else:
        say(receipts_text(repo, receipts) if receipts else f"{run_id} has no receipts.")
    sys.exit(1 if any(problems) else 0)


POLL_SECONDS = 1
FLEET_EVERY = 10
TARGETS_EVERY = 60


@click.command(epilog="Example: helmctl news --follow")
@click.option("--follow", "-f", is_flag=True, help="Keep watching. The orchestrator's monitor runs this.")
@json_option
def news_command(follow: bool, as_json: bool) -> None:
    """Tell, once, of each run and epic that has ended or needs you."""
    from helm_tools.intake.epics import summary
    from helm_tools.run.news import untold
    from helm_tools.shared.inside import require_person

    require_person("news")
    fleet_copies.sync_if_possible()
    watch_targets()
    if as_json:
        found = summary.up_to_date(untold())
        print_json([{"run": each.run, "state": each.data["state"], "text": each.text} for each in found])
        return
    starters, interrupted = _starters(), set[str]()
    for turn in itertools.count(1):
        if turn % FLEET_EVERY == 0:
            fleet_copies.sync_if_possible()
        if turn % TARGETS_EVERY == 0:
            watch_targets()
        for text in summary.gathered(untold(), following=follow and turn > 1):
            say(f"Helm: {text}")
        gone = {s["id"] for s in registry.statuses(SUPERVISED) if s["state"] == State.INTERRUPTED}
        for run_id in sorted(gone - interrupted):
            say(f"Helm: {run_id} was interrupted: its supervisor died. Next: helmctl resume {run_id}")
        interrupted = gone
        if follow:
            time.sleep(POLL_SECONDS)
        if not follow or _starters() != starters:  # news that nobody hears must stay untold
            return


def _starters() -> list[int]:
    """A monitor runs under a shell, which outlives a Claude Code that is killed."""
    import psutil

    try:
        return [each.pid for each in psutil.Process().parents()[:2]]
    except psutil.Error:
        return []
