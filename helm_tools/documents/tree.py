"""A document as it was typed. Scalars stay text: only the schema knows whether `no` or `1.10` is a name."""

from collections.abc import Mapping
from dataclasses import dataclass

from helm_tools.documents.fault import Refused

MAX_DEPTH = 20
MAX_VALUES = 20_000


@dataclass(frozen=True)
class Scalar:
    text: str
    line: int | None = None
    bare: bool = False  # typed without quotes
    cut_at: str = ""  # the `#12` that followed it, which YAML takes for a comment

    @property
    def is_null(self) -> bool:
        return self.bare and self.text in ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Items:
    items: tuple["Node", ...]
    line: int | None = None


@dataclass(frozen=True)
class Pairs:
    pairs: tuple[tuple[Scalar, "Node"], ...]
    line: int | None = None
    sentence: Scalar | None = None  # `- refused: with a message`, read as the text that it may be


Node = Scalar | Items | Pairs


def check_depth(depth: int, line: int | None) -> None:
    if depth > MAX_DEPTH:
        raise Refused(f"is nested more than {MAX_DEPTH} levels deep", "flatten it", line)


def from_data(value: object, depth: int = 0) -> Node:
    check_depth(depth, None)
    if isinstance(value, Mapping):
        return Pairs(tuple((Scalar(str(key)), from_data(each, depth + 1)) for key, each in value.items()))
    if isinstance(value, list | tuple):
        return Items(tuple(from_data(each, depth + 1) for each in value))
    if value is None or isinstance(value, bool | int | float):
        return Scalar("" if value is None else str(value).lower(), bare=True)
    return Scalar(str(value))
