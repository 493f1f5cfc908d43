"""Reads an epic's graph from a parent issue, or from a plan: the file that `plan.schema.json` describes."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from helm_tools.documents.fault import Fault, quoted, suggestion
from helm_tools.documents.read import Data, load_schema, read_file
from helm_tools.forge.issues import Issue, IssueLink
from helm_tools.intake import packets
from helm_tools.intake.epics.graph import Child, Graph, in_order
from helm_tools.intake.tracker import Tracker
from helm_tools.packet.load import packet_from
from helm_tools.packet.model import Packet
from helm_tools.shared.errors import BadInput, BadInputs
from helm_tools.shared.secrets import redact

_ADDED_TO = ("constraints", "protected_paths", "context")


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


def read_plan(path: Path) -> Graph:
    data = read_file(str(path), load_schema("plan"), [_names_differ])
    names = [_name(entry) for entry in data["packets"]]
    children, errors = [], list[BadInput]()
    for entry in data["packets"]:
        try:
            children.append(_planned_child(path, entry, data.get("defaults", {}), names))
        except BadInput as error:
            errors += error.errors if isinstance(error, BadInputs) else [error]
    if errors:
        raise BadInputs(errors)
    return Graph(
        source=str(path),
        title=data.get("title", path.stem),
        project=children[0].packet.project_dir,
        children=in_order(children),
        parallel=data.get("parallel"),
        usd=data.get("budget", {}).get("usd"),
        stack=data.get("stack", False),
    )


def _name(entry: Data) -> str:
    return str(entry.get("name") or entry.get("branch_name") or "")


def _names_differ(data: Data) -> Iterator[Fault]:
    seen = set()
    for index, entry in enumerate(data.get("packets", ())):
        if not (name := _name(entry)):
            yield Fault(("packets", index), "has no usable name", "give it a name, or a branch_name")
        elif name in seen:
            yield Fault(("packets", index), f"{quoted(name)} names an earlier packet too", "rename one")
        seen.add(name)


def _planned_child(path: Path, entry: Data, defaults: Data, names: list[str]) -> Child:
    name = _name(entry)
    place, after = f"{path}, packet {name}", tuple(dict.fromkeys(entry.get("after", ())))
    for other in (other for other in after if other not in names):
        raise BadInput(f"{place}, after: the plan has no packet {quoted(other)}", suggestion(other, names))
    own = {field: value for field, value in entry.items() if field not in ("name", "after")}
    usual = {"branch_name": name, "success_criteria": [entry["task"]], "constraints": []}
    lists = {field: [*defaults.get(field, ()), *own.get(field, ())] for field in _ADDED_TO}
    packet = packet_from(usual | defaults | own | lists, place)
    return Child(name, f"{path}#{name}", redact(packet.task.partition("\n")[0])[:200], packet, after)
