"""One request, as a route's function sees it: with nothing of the web framework left."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from helm_tools.history.projects import find_project
from helm_tools.run import registry
from helm_tools.run.control import Actor
from helm_tools.shared.errors import BadInput
from helm_tools.shared.times import parse_since
from helm_tools.web.access import Role

Shape = TypeVar("Shape")


class Body(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A mistyped field is refused, never ignored."""


class AsTyped:
    """A value that the page will send back, so that redaction must not alter it."""

    def __init__(self, value: object) -> None:
        self.value = value


@dataclass(frozen=True)
class Call:
    role: Role
    path: Mapping[str, str]
    query: Mapping[str, str]
    raw: bytes = b""
    member: str = ""

    @property
    def actor(self) -> Actor:
        return Actor(self.member, may_approve=self.role >= Role.APPROVER)

    @property
    def run_id(self) -> str:
        """`find` asks the fleet for news, which a page must not wait for."""
        return registry.lookup(self.path["run"]) or registry.find(self.path["run"])

    def text(self, name: str) -> str:
        value = self.query.get(name, "")
        if "\0" in value:
            raise BadInput(f"{name}: it holds a NUL character", "give plain text")
        return value

    def number(self, name: str, default: int) -> int:
        value = self.text(name)
        if value and not re.fullmatch("[0-9]{1,9}", value):
            raise BadInput(f'{name}: "{value:.40}" is not a count', "give a whole number, such as 20")
        return int(value) if value else default

    def project(self) -> str | None:
        name = self.text("project")
        return find_project(name, transcripts=False) if name else None

    def since(self, default: str | None = None) -> float:
        return parse_since(self.text("since") or default)

    def body(self, shape: type[Shape]) -> Shape:
        try:
            return msgspec.json.decode(self.raw or b"{}", type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise BadInput(
                f"the request's body: {error}", "docs/board.md lists each route's fields"
            ) from None
