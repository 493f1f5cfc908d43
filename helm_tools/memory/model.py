"""The records of memory. Stored ones must keep opening, so a new field needs a default."""

from dataclasses import dataclass, field
from enum import StrEnum

USER = ""  # the scope of what holds in every project; any other scope is a project's main checkout
LONGEST_TEXT = 1000


class Kind(StrEnum):
    FACT = "fact"
    DECISION = "decision"
    CORRECTION = "correction"
    PREFERENCE = "preference"
    TERM = "term"
    PROCEDURE = "procedure"


class Author(StrEnum):
    PERSON = "person"
    HELM = "helm"  # it measured this itself
    MODEL = "model"


class State(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    RETIRED = "retired"


_WEIGHTS = {Author.PERSON: 4.0, Author.HELM: 2.0, Author.MODEL: 0.5}
_SLIGHT = 0.25
_MOST_FROM_MODELS = 1.0  # a model that has read a note may only be repeating it
_CONTRADICTS = 2.0


@dataclass(frozen=True)
class Source:
    author: Author = Author.PERSON
    run: str = ""
    commit: str = ""
    name: str = ""  # a member's name, a colleague's login, or a model's stage


@dataclass(frozen=True)
class Evidence:
    supports: bool
    source: Source
    at: float
    remark: str = ""
    slight: bool = False  # as one pass is, against a test's being flaky
    unreviewed: bool = False  # said of one task, and filed by Helm: nobody has said that it holds for others

    @property
    def weight(self) -> float:
        return _SLIGHT if self.slight else _WEIGHTS[Author.MODEL if self.unreviewed else self.source.author]

    @property
    def confirms(self) -> bool:
        return self.supports and self.source.author is not Author.MODEL and not self.unreviewed


@dataclass(frozen=True)
class Note:
    """What is said, and who said it."""

    text: str
    source: Source = Source()
    question: str = ""  # that `text` answers; these are a model's words, whoever answered
    subject: str = ""  # what Helm measured; a newer measurement of it supersedes this one
    measured: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Lesson:
    """A note that a run left in the inbox. With no kind, draining infers one."""

    note: Note
    at: float
    kind: Kind | None = None
    files: tuple[str, ...] = ()
    remark: str = ""


@dataclass(frozen=True)
class Entry:
    id: str
    scope: str
    kind: Kind
    note: Note
    state: State
    created_at: float
    files: tuple[str, ...] = ()  # those that it names, and that existed then
    supersedes: tuple[str, ...] = ()
    superseded_by: str | None = None
    evidence: tuple[Evidence, ...] = ()  # oldest first

    @property
    def text(self) -> str:
        return self.note.text

    @property
    def confirmed(self) -> bool:
        return any(each.confirms for each in self.evidence)

    @property
    def confidence(self) -> float:
        """Laplace's rule of succession, over the weights of the evidence."""
        hearsay = sum(each.weight for each in self.evidence if each.supports and not each.confirms)
        support = sum(each.weight for each in self.evidence if each.confirms)
        support += min(hearsay, _MOST_FROM_MODELS)
        against = sum(each.weight for each in self.evidence if not each.supports)
        return round((support + 1) / (support + against + 2), 2)

    @property
    def contradiction(self) -> Evidence | None:
        """The newest evidence against it, if enough has come since it was last confirmed."""
        since: list[Evidence] = []
        for each in self.evidence:
            if each.confirms:
                since.clear()
            elif not each.supports:
                since.append(each)
        return since[-1] if sum(each.weight for each in since) >= _CONTRADICTS else None
