"""A draft, and its forms as YAML and JSON. `run` accepts either as it stands, unless a field is missing."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from helm_tools.documents.syntax import comment, yaml_text
from helm_tools.draft.sizing import Estimate
from helm_tools.packet.load import packet_from
from helm_tools.packet.model import Packet
from helm_tools.policy.authority import Authority

if TYPE_CHECKING:  # it loads every language, which `run` does without
    from helm_tools.draft.ci.model import NotRun

_MOST_NOT_RUN = 12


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
    not_run: "tuple[NotRun, ...]" = ()  # CI's steps that no drafted command covers
    proposes_quick: bool = False  # only in a note: the packet keeps all five stages
    estimates: tuple[Estimate, ...] = ()

    @property
    def values(self) -> dict[str, Any]:
        return {name: field.value for name, field in self.fields.items()}

    @property
    def missing(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.value is None]

    def packet(self) -> Packet:
        """Raises `BadInputs` while a field is missing."""
        return packet_from(self.values, "the draft")


def terms(granted: Authority) -> list[str]:
    merge = "waits for your approval" if granted.merge == "ask" else "by itself, once proved and reviewed"
    return [f"Budget: ${granted.usd:g} and {granted.minutes:g} minutes", f"Merge: {merge}"]


def draft_yaml(draft: Draft) -> str:
    head = [f"Paid for by: {draft.pays}", *terms(draft.authority), *(f"Note: {note}" for note in draft.notes)]
    head += [f"Warning: {line}" for line in draft.warnings]
    head += [f"Not run: {step}" for step in draft.not_run[:_MOST_NOT_RUN]]
    if more := len(draft.not_run[_MOST_NOT_RUN:]):
        head.append(f"Not run: {more} more, which --json lists")
    head += [f"Memory: {line}" for line in draft.memory]
    comments = {
        name: f"NOT INFERRED: {field.source}" if field.value is None else f"why: {field.source}"
        for name, field in draft.fields.items()
        if field.source
    }
    return comment("\n".join(head)) + "\n" + yaml_text(draft.values, comments)


def draft_json(draft: Draft) -> dict[str, Any]:
    notes = {
        "sources": {name: field.source for name, field in draft.fields.items() if field.source},
        "missing": draft.missing,
        "pays": draft.pays,
        "budget": {"usd": draft.authority.usd, "minutes": draft.authority.minutes},
        "merges_by_itself": draft.authority.merge == "when_clean",
        "merge_chosen": draft.merge_chosen,
        "notes": list(draft.notes),
        "warnings": list(draft.warnings),
        "not_run": [
            {"source": str(each.place), "step": each.step, "reason": each.reason} for each in draft.not_run
        ],
        "memory": list(draft.memory),
        "proposes_quick": draft.proposes_quick,
        "estimates": [asdict(each) for each in draft.estimates],
    }
    return draft.values | {"draft": notes}
