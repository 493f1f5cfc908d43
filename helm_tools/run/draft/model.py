"""A draft, and the values that it is made of."""

from dataclasses import dataclass
from typing import Any

from helm_tools.packet.load import packet_from
from helm_tools.packet.model import Packet
from helm_tools.policy.authority import Authority


@dataclass(frozen=True)
class Sourced:
    """A field's value, and where it came from in words for a person. None is a value that was not found."""

    value: Any
    source: str


@dataclass(frozen=True)
class Draft:
    fields: dict[str, Sourced]
    authority: Authority
    pays: str
    merge_chosen: bool  # whether the person has said if this project's runs may merge by themselves
    notes: tuple[str, ...] = ()
    memory: tuple[str, ...] = ()  # the entries that bear on the task, and the user's profile
    warnings: tuple[str, ...] = ()

    @property
    def values(self) -> dict[str, Any]:
        return {name: field.value for name, field in self.fields.items()}

    @property
    def missing(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.value is None]

    def packet(self) -> Packet:
        """Raises `BadInputs` while a field is missing."""
        return packet_from(self.values, "the draft")
