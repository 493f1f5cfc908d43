"""Passes a run's news on to its issue and its epic. There is no daemon: whoever sees a change calls this."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from functools import cache

from helm_tools.forge.errors import ForgeUnavailable
from helm_tools.intake import comments, links
from helm_tools.intake.epics import storage as epics
from helm_tools.intake.epics.advance import advance
from helm_tools.intake.jobs import explained
from helm_tools.intake.tracker import tracker_of
from helm_tools.policy.load import load_policy
from helm_tools.run import registry
from helm_tools.run.state import SUPERVISED, State
from helm_tools.shared.errors import HelmError

LOOK_EVERY_SECONDS = 2
RETRY_SECONDS = (10, 60, 300)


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
                comments.tell_of_run(issues(), link)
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
    """Keeps the issue's comment true while a supervisor works, and moves the epic on when it leaves."""
    leaving = threading.Event()
    thread = threading.Thread(target=_keep_comment_true, args=(run_id, leaving), daemon=True)
    thread.start()
    yield
    leaving.set()
    if any(link.state not in SUPERVISED for link in links.of_run(run_id)):  # else the machine is going down
        _catch_up_patiently()


def _keep_comment_true(run_id: str, leaving: threading.Event) -> None:
    told = set[tuple[str, str]]()
    while not leaving.wait(LOOK_EVERY_SECONDS):
        with contextlib.suppress(HelmError):  # the next change, or the end, tries again
            seen = links.of_run(run_id)
            news = [link for link in seen if link.issue and (link.source, link.news) not in told]
            told = {(link.source, link.news) for link in seen}
            for link in news:
                comments.tell_of_run(tracker_of(link.project, load_policy()).issues, link)


def _catch_up_patiently() -> None:
    """Without `serve`, nobody else may come by to start the epic's next child."""
    for pause in (0, *RETRY_SECONDS):
        time.sleep(pause)
        for trouble in catch_up():
            print(trouble, file=sys.stderr)
        if not any(epics.load(name).trouble_passes for name in epics.ids(live=True)):
            return
