"""Reads an epic's graph from a plan: a file of packets. `schemas/plan.schema.json` describes it."""

from collections.abc import Iterator
from pathlib import Path

from helm_tools.documents.fault import Fault, quoted, suggestion
from helm_tools.documents.read import Data, load_schema, read_file
from helm_tools.intake.epics.graph import in_order
from helm_tools.intake.epics.model import Child, Graph
from helm_tools.packet.load import packet_from
from helm_tools.shared.errors import BadInput, BadInputs

_ADDED_TO = ("constraints", "protected_paths", "context")


def read_plan(path: Path) -> Graph:
    data = read_file(str(path), load_schema("plan"), [_names_differ])
    names = [_name(entry) for entry in data["packets"]]
    children, errors = [], list[BadInput]()
    for entry in data["packets"]:
        try:
            children.append(_child(path, entry, data.get("defaults", {}), names))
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


def _child(path: Path, entry: Data, defaults: Data, names: list[str]) -> Child:
    name = _name(entry)
    place, after = f"{path}, packet {name}", tuple(dict.fromkeys(entry.get("after", ())))
    for other in (other for other in after if other not in names):
        raise BadInput(f"{place}, after: the plan has no packet {quoted(other)}", suggestion(other, names))
    own = {field: value for field, value in entry.items() if field not in ("name", "after")}
    usual = {"branch_name": name, "success_criteria": [entry["task"]], "constraints": []}
    lists = {field: [*defaults.get(field, ()), *own.get(field, ())] for field in _ADDED_TO}
    packet = packet_from(usual | defaults | own | lists, place)
    return Child(name, f"{path}#{name}", packet.task.partition("\n")[0][:200], packet, after)
