"""One poll: starts runs for issues that someone trusted has labelled, and stops those taken back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

from helm_tools.forge.issues import Issue, Labelling
from helm_tools.forge.model import ForgeUnavailable
from helm_tools.intake import launch, links, packets
from helm_tools.intake.epics import storage as epics
from helm_tools.intake.issue import is_parent, stop, take
from helm_tools.intake.jobs import explained
from helm_tools.intake.tracker import Tracker, put_comment, tracker_of
from helm_tools.notify.notices import announce
from helm_tools.packet.model import Packet
from helm_tools.policy.load import load_policy
from helm_tools.policy.model import Policy, Watch
from helm_tools.run import queue, storage
from helm_tools.shared.errors import HelmError
from helm_tools.shared.templates import render
from helm_tools.store import events
from helm_tools.store.archive import is_archived


@dataclass(frozen=True)
class Outcome:
    action: Literal["started", "stopped", "ignored", "failed"]
    subject: str  # an issue's address, or a project
    why: str = ""
    run: str | None = None
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        what = " ".join(filter(None, [self.action, self.run and f"{self.run} for", self.subject]))
        return "\nwarning: ".join([f"{what}: {self.why}" if self.why else what, *self.warnings])


def poll() -> Iterator[Outcome]:
    policy = load_policy()
    at_work = links.open_on_issues()
    for project in dict.fromkeys(link.project for link in at_work):
        theirs = [link for link in at_work if link.project == project]
        yield from _guarded(project, _stop_withdrawn(project, theirs, policy))
    for entry in policy.watch:
        yield from _guarded(entry.project_dir, _take_labelled(entry, policy))


def _guarded(project: str, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    try:
        yield from outcomes
    except (HelmError, OSError) as error:
        why = explained(error)
        if not isinstance(error, ForgeUnavailable):
            announce(project, f"watch-{why}", f"Helm cannot take the issues of {project}", why)
        yield Outcome("failed", project, why)


def _stop_withdrawn(project: str, at_work: list[links.Link], policy: Policy) -> Iterator[Outcome]:
    tracker = tracker_of(project, policy)
    # One list answers for all that are still labelled. A list can lag, so the others are read one by one.
    labels = {link.label for link in at_work if link.label}
    listed = {(label, issue.number) for label in labels for issue in tracker.issues.labelled(label)}
    for link in at_work:
        if link.issue is None or (link.label, link.issue) in listed:
            continue
        issue = tracker.issues.issue(link.issue)
        unlabelled = issue and link.label and link.label.lower() not in map(str.lower, issue.labels)
        if issue and issue.open and not unlabelled:
            continue
        why = "its label was removed" if unlabelled else f"its issue was {'closed' if issue else 'deleted'}"
        if stop(tracker, link.run, why):
            if unlabelled:
                links.release(link.run)
            yield Outcome("stopped", link.source, why, link.run)


def _take_labelled(entry: Watch, policy: Policy) -> Iterator[Outcome]:
    tracker = replace(tracker_of(entry.project_dir, policy), watch=entry)
    if is_archived(tracker.repo.path):
        return
    template = cache(partial(packets.template_for, tracker))
    of_epics = {child.source for name in epics.ids(live=True) for child in epics.load(name).graph.children}
    for issue in tracker.issues.labelled(entry.label):
        link = links.latest(issue.url)
        if issue.url in of_epics or epics.lookup(issue.url) or (link and not link.ended):
            continue
        try:
            yield from _consider(tracker, entry.label, issue, link, template)
        except ForgeUnavailable:
            raise
        except HelmError as error:
            why = explained(error)
            announce(tracker.repo.path, f"watch-{why}", f"Helm cannot start {issue.url}", why)
            yield Outcome("failed", issue.url, why)


def _consider(
    tracker: Tracker, label: str, issue: Issue, ended: links.Link | None, template: Callable[[], Packet]
) -> Iterator[Outcome]:
    labelling = tracker.issues.labelling(issue.number, label)
    if labelling is None or (ended and not ended.released and labelling.at <= ended.updated_at):
        return
    if not labelling.trusted:  # and no comment: a stranger must not be able to make Helm write
        yield Outcome("ignored", issue.url, f"{labelling.by or 'whoever labelled it'} has no write access")
        return
    if why := _objection(tracker, issue, labelling):
        put_comment(tracker.issues, issue.url, issue.number, render("issue_not_started.md.j2", why=why))
        yield Outcome("ignored", issue.url, why)
        return
    # The text was read before the label's history was. If it differs now, the next poll judges it afresh.
    now = tracker.issues.issue(issue.number)
    if not now or (now.title, now.body, now.open) != (issue.title, issue.body, True):
        return
    taken = take(
        tracker,
        issue.url,
        issue.number,
        lambda: packets.packet_for(template(), issue, tracker.parent(issue)),
        instead_of=ended.run if ended else None,
        label=label,
    )
    if taken.is_new:
        warnings = _warn(tracker, taken.run)
        queue.dispatch(own=[taken.run])
        yield Outcome("started", issue.url, run=taken.run, warnings=warnings)


def _warn(tracker: Tracker, run_id: str) -> tuple[str, ...]:
    """Nobody may be at the terminal, so each warning also goes to the run's log, and once as a notice."""
    found = launch.cautions([storage.load(run_id).packet])
    for caution in found:
        events.append(run_id, "caution", f"warning: {caution}")
        announce(tracker.repo.path, f"caution-{caution}", f"Helm: a warning about {run_id}", caution)
    return tuple(found)


def _objection(tracker: Tracker, issue: Issue, labelling: Labelling) -> str:
    # Where the forge keeps quiet about edits, only writers can have edited a writer's issue.
    if labelling.edited_since or (labelling.edited_since is None and not issue.trusted):
        was = "was" if labelling.edited_since else "may have been"
        return (
            f"its text {was} edited after it was labelled; read it, then remove the label and apply it again"
        )
    if is_parent(tracker, issue):
        return f"it has children; `helmctl epic {issue.url}` runs them"
    blockers = (tracker.issues.issue(link.number) for link in tracker.blockers(issue) if tracker.owns(link))
    if names := [f"#{other.number}" for other in blockers if other and other.open]:
        return f"it is blocked by {', '.join(names)}, and starts once nothing blocks it"
    return ""
