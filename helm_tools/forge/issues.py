"""What Helm knows of an issue, and what it asks of a forge that has them."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    title: str
    body: str
    author: str
    trusted: bool  # whether the author has write access
    labels: tuple[str, ...]
    open: bool
    completed: bool  # closed, and not as a duplicate or as not planned
    updated_at: float
    parent: int | None = None  # the issue in this repository whose sub-issue it is


@dataclass(frozen=True)
class Labelling:
    """The last time that a label was applied."""

    by: str
    trusted: bool
    at: float
    # Of the title or the body. None: something changed since, and the forge does not say what.
    edited_since: bool | None


@dataclass(frozen=True)
class IssueLink:
    repository: str  # "owner/name"
    number: int


@dataclass(frozen=True)
class Proposal:
    """An open pull request from a branch of the repository itself, by someone with write access."""

    branch: str
    target: str
    body: str


class Issues(Protocol):
    """Raises as `Forge` does."""

    @property
    def repository(self) -> str:
        """As "owner/name"."""

    def issue(self, number: int) -> Issue | None:
        """None if there is none, or if the number is a pull request's."""

    def labelled(self, label: str) -> tuple[Issue, ...]:
        """The open ones, oldest first."""

    def containing(self, text: str) -> tuple[Issue, ...]:
        """The open ones whose body holds this text, in any letter case. Oldest first."""

    def proposals(self, number: int) -> tuple[Proposal, ...]:
        """Those whose text holds this issue's number. Oldest first."""

    def labelling(self, number: int, label: str) -> Labelling | None: ...

    def children(self, number: int) -> tuple[IssueLink, ...]:
        """Its sub-issues. Empty on a forge that has no such thing."""

    def blocked_by(self, number: int) -> tuple[IssueLink, ...]: ...

    def close_as_merged(self, number: int, target: str) -> None:
        """Closes it if it is open and `target` is the default branch, as the merge should have."""

    def comment(self, number: int, key: str, text: str) -> None:
        """One comment per key, edited in place, and signed as Helm."""
