"""Gives an issue its one run, and stops that run when the issue no longer asks for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from helm_tools.forge.find import forge_for
from helm_tools.forge.issues import Issue
from helm_tools.forge.model import PullState
from helm_tools.intake import launch, links, markup, packets
from helm_tools.intake.epics import storage as epics
from helm_tools.intake.tracker import Tracker, find_issue
from helm_tools.packet.model import Packet
from helm_tools.policy.load import load_policy
from helm_tools.run import control, registry, storage
from helm_tools.run.follow import refresh
from helm_tools.run.record import Environment
from helm_tools.run.start import BEGUN
from helm_tools.run.state import State
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.locks import locked


@dataclass(frozen=True)
class Taken:
    run: str
    is_new: bool


def take_named(
    reference: str, folder: Path | None, *, test_command: str | None = None, again: bool = False
) -> Taken:
    """For a person who names an issue. `again` replaces a run that has ended."""
    tracker, issue = find_issue(reference, folder)

    def packet() -> Packet:
        _require_startable(tracker, issue)
        return packets.packet_for(packets.template_for(tracker, test_command), issue, tracker.parent(issue))

    ended = links.latest(issue.url) if again else None
    return take(tracker, issue.url, issue.number, packet, instead_of=ended.run if ended else None)


def _require_startable(tracker: Tracker, issue: Issue) -> None:
    if not issue.open:
        raise BadInput(f"the issue {issue.url} is closed", "reopen it first", code="issue_closed")
    if is_parent(tracker, issue):
        message = f"the issue {issue.url} has children, and one pull request would close it"
        raise BadInput(message, f"run them with `helmctl epic {issue.url}`", code="is_epic")


def is_parent(tracker: Tracker, issue: Issue) -> bool:
    if epics.lookup(issue.url):
        return True
    children = (tracker.issues.issue(link.number) for link in tracker.children(issue) if tracker.owns(link))
    return any(child and child.open for child in children)


def take(
    tracker: Tracker,
    url: str,
    number: int,
    packet: Callable[[], Packet],
    *,
    instead_of: str | None = None,
    label: str = "",
    epic: str = "",
    environment: Environment | None = None,
    below: tuple[str, ...] = (),
) -> Taken:
    """The issue's run. If it has none, one is queued, for the caller to dispatch."""
    with locked(f"the issue {url}"):
        link = links.latest(url)
        if link and not link.replaceable and not (link.ended and link.run == instead_of):
            return Taken(link.run, is_new=False)
        wanted, repository = packet(), tracker.issues.repository
        proposals = tracker.issues.proposals(number)
        begun = next(
            (it for it in proposals if tracker.link(number) in markup.closed_by(it.body, repository)), None
        )
        if begun is None:
            run = launch.on_fresh_branch(wanted)
        elif holder := registry.branch_holder(str(tracker.repo.path), begun.branch):
            links.add(holder, url, issue=number)  # the label did not start it, so its removal stops nothing
            return Taken(holder, is_new=False)
        else:
            theirs = replace(wanted, branch_name=begun.branch, pr_target=begun.target)
            run = launch.checked(replace(theirs, context=(*wanted.context, BEGUN)), adopt=True)
        launch.enqueue(run, url, issue=number, label=label, epic=epic, environment=environment, below=below)
        return Taken(run.id, is_new=True)


def stop(tracker: Tracker, run_id: str, why: str) -> bool:
    """Whether it was cancelled. A merge closes the issue too, a moment before the run records it."""
    run, forge = storage.load(run_id), forge_for(tracker.repo, load_policy())
    if run.published.pull and forge and forge.pull(run.published.pull.number).state is PullState.MERGED:
        refresh([run_id])
        return False
    try:
        control.cancel(run_id, why)
    except HelmError as error:
        if error.code != "ended":
            raise
    return storage.load(run_id).state is State.CANCELLED
