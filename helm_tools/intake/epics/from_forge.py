"""Reads an epic's graph from a parent issue."""

from collections.abc import Collection, Iterable

from helm_tools.forge.issues import Issue, IssueLink
from helm_tools.intake import packets
from helm_tools.intake.epics.graph import in_order
from helm_tools.intake.epics.model import Child, Graph
from helm_tools.intake.tracker import Tracker
from helm_tools.packet.model import Packet
from helm_tools.shared.errors import BadInput


def read_graph(tracker: Tracker, parent: Issue, template: Packet, known: Graph | None = None) -> Graph:
    earlier = [child.issue for child in known.children if child.issue] if known else []
    members = _read_all(tracker, tracker.children(parent, earlier), f"#{parent.number} has the child")
    if parent.number in members:
        raise BadInput(f"#{parent.number} is named as its own child", "remove that line", code="cycle")
    if not members:
        raise BadInput(
            f"{parent.url} has no sub-issue, and no open issue by a writer names it as its parent",
            f"put the line `Parent: #{parent.number}` in each child, or run it alone with `helmctl issue`",
            code="no_children",
        )
    children = in_order(_child(tracker, issue, parent, members, template) for issue in members.values())
    project = str(tracker.repo.path)
    return Graph(parent.url, parent.title, project, children, parent.number, template, closed=not parent.open)


def _read_all(tracker: Tracker, named: Iterable[IssueLink], relation: str) -> dict[int, Issue]:
    found = {}
    for link in named:
        if not tracker.owns(link):
            raise BadInput(
                f"{relation} {link.repository}#{link.number}, which is in another repository",
                "remove that link; a plan file can span projects",
                code="other_repository",
            )
        if (issue := tracker.issues.issue(link.number)) is None:
            message = f"{relation} #{link.number}, which is missing, or is a pull request"
            raise BadInput(message, "correct the number, or remove it", code="no_issue")
        found[issue.number] = issue
    return found


def _child(
    tracker: Tracker, issue: Issue, parent: Issue, members: Collection[int], template: Packet
) -> Child:
    blockers = tracker.blockers(issue)
    inside = [link for link in blockers if tracker.owns(link) and link.number in members]
    outside = _read_all(
        tracker, (it for it in blockers if it not in inside), f"#{issue.number} is blocked by"
    )
    if parent.number in outside:
        message = f"the graph has a cycle: #{issue.number} waits for its own parent, #{parent.number}"
        raise BadInput(message, "remove that dependency", code="cycle")
    packet = packets.packet_for(template, issue, parent)
    return Child(
        key=f"#{issue.number}",
        source=issue.url,
        title=packet.task.partition("\n")[0],
        packet=packet,
        after=tuple(f"#{number}" for number in sorted({link.number for link in inside})),
        issue=issue.number,
        stranger="" if issue.trusted else issue.author or "a deleted account",
        outside=tuple(outside),
        waits_for=tuple(number for number, other in outside.items() if other.open),
        closed=None if issue.open else "done" if issue.completed else "dropped",
    )
