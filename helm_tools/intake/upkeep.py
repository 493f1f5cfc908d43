"""Passes a run's news on to its issue and its epic. There is no daemon: whoever sees a change calls this."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from functools import cache

from helm_tools.forge.issues import Issues
from helm_tools.forge.model import ForgeUnavailable
from helm_tools.intake import links
from helm_tools.intake.epics import storage as epics
from helm_tools.intake.epics.advance import advance, ensure_minder, passes
from helm_tools.intake.epics.funds import Lender
from helm_tools.intake.jobs import explained
from helm_tools.intake.tracker import put_comment, tracker_of
from helm_tools.policy.load import load_policy
from helm_tools.run import budget, control, fleet_copies, lock, queue, registry, storage
from helm_tools.run.state import SUPERVISED, State
from helm_tools.shared import disk
from helm_tools.shared.errors import HelmError
from helm_tools.shared.locks import locked
from helm_tools.shared.templates import render
from helm_tools.store import events

LOOK_EVERY_SECONDS = 2
LONGEST_PAUSE_SECONDS = 120


def catch_up() -> list[str]:
    """Says what went wrong. Whatever failed is left for the next caller."""
    news = links.untold()
    if not news:
        return []
    troubles, failed = [], set[str]()
    for epic in map(epics.load, epics.ids(live=True)):
        if theirs := {link.source for link in news} & {child.source for child in epic.graph.children}:
            try:
                advance(epic.id)
            except HelmError as error:
                troubles.append(f"could not move the epic {epic.id} on: {explained(error)}")
                failed |= theirs
    for project in dict.fromkeys(link.project for link in news):
        try:
            troubles += _tell(project, [link for link in news if link.project == project], failed)
        except HelmError as error:
            troubles.append(f"could not update the issues of {project}: {explained(error)}")
    return troubles


def _tell(project: str, news: list[links.Link], failed: set[str]) -> Iterator[str]:
    issues = cache(lambda: tracker_of(project, load_policy()).issues)
    for link in news:
        try:
            if link.issue:
                _tell_of_run(issues(), link)
                if link.state == State.MERGED:  # a forge can merge, and fail to close the issue
                    issues().close_as_merged(link.issue, registry.status_of(link.run)["target"])
        except HelmError as error:
            if isinstance(error, ForgeUnavailable) or error.code == "forge_login":
                raise
            yield f"could not update {link.source}: {explained(error)}"  # locked or deleted, for good
        if link.source not in failed:
            links.mark_told(link)


@contextlib.contextmanager
def attending(run_id: str) -> Iterator[None]:
    """While a supervisor works, its issue's comment stays true, and its epic has a minder and lends to it.

    When it leaves, the epic moves on.
    """
    epic_id = links.epic_of(run_id)
    if epic_id:
        budget.lender = Lender(epic_id)
    links.mark_at_work(run_id)
    leaving = threading.Event()
    threading.Thread(target=_attend, args=(run_id, epic_id, leaving), daemon=True).start()
    yield
    leaving.set()
    if any(link.state not in SUPERVISED for link in links.of_run(run_id)):  # else the machine is going down
        for trouble in catch_up():
            print(trouble, file=sys.stderr)


def _attend(run_id: str, epic_id: str, leaving: threading.Event) -> None:
    told = set[tuple[str, str]]()
    while True:
        if epic_id:
            with contextlib.suppress(HelmError, OSError):
                ensure_minder(epic_id)
        if leaving.wait(LOOK_EVERY_SECONDS):
            return
        with contextlib.suppress(HelmError):  # the next change, or the end, tries again
            seen = links.of_run(run_id)
            news = [link for link in seen if link.issue and (link.source, link.news) not in told]
            told = {(link.source, link.news) for link in seen}
            for link in news:
                _tell_of_run(tracker_of(link.project, load_policy()).issues, link)


def mind(epic_id: str, held: int) -> None:
    """Keeps an epic going for as long as one of its runs has a supervisor, or a trouble may pass."""
    os.set_inheritable(held, False)
    failures, due, gone = 0, 0.0, set[str]()
    while True:
        time.sleep(LOOK_EVERY_SECONDS)
        try:
            gone = _revive(epic_id, gone)
            if time.time() < due or (_is_supervised(epic_id) and not epics.load(epic_id).trouble_passes):
                continue
            if epic_id in epics.ids(live=True):
                advance(epic_id)
            queue.dispatch()
            catch_up()
            failures = 0
            if not _is_supervised(epic_id):
                return
        except (HelmError, OSError) as error:
            if not passes(error) and not _is_supervised(epic_id):
                raise
            failures += 1
            due = time.time() + min(2**failures, LONGEST_PAUSE_SECONDS)


def _is_supervised(epic_id: str) -> bool:
    return any(
        lock.is_held(link.run)
        or (link.state in SUPERVISED and not fleet_copies.is_copy(registry.status_of(link.run)))
        for link in links.of_epic(epic_id)
    )


def _revive(epic_id: str, seen_before: set[str]) -> set[str]:
    """Only at the second look: a machine that is going down ends this process too by then."""
    supervised = (link.run for link in links.of_epic(epic_id) if link.state in SUPERVISED)
    gone = {run_id for run_id in supervised if registry.status_of(run_id)["state"] == State.INTERRUPTED}
    for run_id in gone & seen_before if not disk.is_full() else ():
        control.revive(run_id)
    return gone - seen_before


def _tell_of_run(issues: Issues, link: links.Link) -> None:
    """The run is read under the lock, so an older state never overwrites a newer one."""
    with locked(f"the comment on {link.source}"):
        if link.issue is None or links.of_source(link.source)[-1].run != link.run:
            return
        run = storage.load(link.run)
        why = next((event.text for event in events.read(run.id, kinds=["cancelled"])), "cancelled")
        put_comment(
            issues, link.source, link.issue, render("issue_status.md.j2", run=run, link=link, why=why)
        )
