"""A CI job as any forge describes it, and YAML that remembers its lines."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from helm_tools.languages.common.project import Tree
from helm_tools.shared.data import listed, mapping

# These stand in a script or a variable for what only CI knows. The shell reads them as variables.
SECRET = "${HELM_SECRET}"
UNKNOWN = "${HELM_UNKNOWN}"
NEEDS_SECRET = "it needs a secret"
DEPLOYS = "it deploys, publishes or uploads"
MAY_FAIL = "CI lets it fail"
LARGEST_FILE = 300_000


class Unreadable(Exception):
    """A CI file that is not what its forge would accept."""


@dataclass(frozen=True, order=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Step:
    place: Place
    script: str
    folder: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    refusal: str = ""  # why Helm will not run it
    is_shell: bool = True  # else `script` only names it


@dataclass(frozen=True)
class Job:
    """One row of a job's matrix."""

    place: Place
    name: str
    steps: tuple[Step, ...]
    row: str = ""  # the row's values, and the runner's name
    services: tuple[str, ...] = ()
    one_shell: bool = False  # a `cd` or an `export` lasts into the next step


@dataclass(frozen=True)
class NotRun:
    place: Place
    step: str
    reason: str

    def __str__(self) -> str:
        return f"`{self.step}` ({self.place}): {self.reason}"


class Text(str):
    """A scalar. All are text: a version such as 3.10 is no number, and the key `on` is not true."""

    place: Place


def load(tree: Tree, file: str) -> dict[str, Any]:
    if len(text := tree.text(file)) > LARGEST_FILE:
        raise Unreadable(f"it has more than {LARGEST_FILE:,} characters")
    try:
        documents = [_value(node, file, {}) for node in yaml.compose_all(text, yaml.BaseLoader)]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise Unreadable("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
    return mapping(documents[-1] if documents else None)


def _value(node: yaml.Node, file: str, seen: dict[int, Any]) -> Any:
    """An alias shares its value, so a file that nests many stays small."""
    if id(node) in seen:
        return seen[id(node)]
    value: Any
    if isinstance(node, yaml.MappingNode):
        value = {_value(key, file, seen): _value(each, file, seen) for key, each in node.value}
        for inherited in listed(value.pop("<<", None)):
            value = mapping(inherited) | value
    elif isinstance(node, yaml.SequenceNode):
        value = [_value(each, file, seen) for each in node.value]
        value = tuple(value) if node.tag == "!reference" else value
    else:
        value = Text(node.value)
        is_block = getattr(node, "style", None) in ("|", ">")
        value.place = Place(file, node.start_mark.line + 1 + is_block)
    seen[id(node)] = value
    return value
