"""Checks the event log's hash chain, and the heads of it that pull requests carry."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.store.db import query
from helm_tools.store.events import link

LIMITS = (
    "This is local evidence, not a signature: whoever can write to the store can rewrite the whole chain. "
    "Only a head that is kept elsewhere, such as on a pull request, shows that, and only up to its entry."
)
_PAGE = 2000
_HEAD = r"([0-9]{1,18}):([0-9a-f]{12,64})"


class Damage(StrEnum):
    CHANGED = "changed"
    REMOVED = "removed"
    REORDERED = "reordered"
    CUT = "cut"
    REWRITTEN = "rewritten"


@dataclass(frozen=True)
class Head:
    entry: int
    hash: str  # or its first 12 digits at least
    source: str = "the head that you gave"


@dataclass(frozen=True)
class Break:
    damage: Damage
    entry: int
    message: str


@dataclass(frozen=True)
class Audit:
    intact: bool
    entries: int
    head: str | None  # `ID:HASH`, to keep somewhere else
    breaks: list[Break]  # the first in the chain, and then each head that does not fit
    heads_checked: list[Head]
    limits: str = LIMITS


@dataclass(frozen=True)
class _Entry:
    id: int
    at: float
    run: str
    kind: str
    text: str
    data: str
    hash: str

    def hash_after(self, previous: str) -> str:
        return link(previous, self.at, self.run, self.kind, self.text, self.data)

    def __str__(self) -> str:
        return f'entry {self.id} ({self.run or "no run"}, "{self.text:.80}")'


def verify(heads: Iterable[Head] = ()) -> Audit:
    heads = list(heads)
    breaks = [found for found in (_first_break(), *map(_misfit, heads)) if found]
    count, last = query("SELECT count(*), coalesce(max(id), 0) FROM events")[0]
    head = next((f"{entry.id}:{entry.hash}" for entry in _entries(last - 1)), None)
    return Audit(not breaks, count, head, breaks, heads)


def parse_head(text: str) -> Head:
    found = re.fullmatch(_HEAD, text.strip("` \n").lower())
    if not found:
        next_step = 'give ID:HASH, as it stands after "audit chain" at the foot of a pull request'
        raise BadInput(f'--head: "{text}" is not a head of the chain', next_step)
    return Head(int(found[1]), found[2])


def head_on_pull_request(run_id: str) -> Head:
    """As the forge has it now."""
    from helm_tools.forge.find import forge_for
    from helm_tools.git.repo import Repo
    from helm_tools.policy.load import load_policy
    from helm_tools.run import storage

    run = storage.load(run_id)
    forge = forge_for(Repo.containing(Path(run.project)), load_policy()) if run.published.pull else None
    if not (forge and run.published.pull):
        raise BadInput(f"{run.id} has no pull request to read", "name a run that has", code="no_pull")
    carried = re.findall(
        f"`{re.escape(run.id)}`, audit chain `{_HEAD}`", forge.pull(run.published.pull.number).body
    )
    if not carried:
        next_step = "its text was edited; take the head from an earlier version, and give it as --head"
        raise HelmError(f"{run.published.pull.url} carries no head of the chain", next_step, code="no_head")
    return Head(int(carried[-1][0]), carried[-1][1], run.published.pull.url)


def _entries(after: int = -(2**63)) -> Iterator[_Entry]:
    """Read as bytes, since an edit may have left anything in a column."""
    texts = ", ".join(f"CAST({name} AS BLOB)" for name in ("run", "kind", "text", "data", "hash"))
    sql = f"SELECT id, iif(typeof(at) = 'real', at, 0), {texts} FROM events WHERE id > ? ORDER BY id LIMIT ?"
    while rows := query(sql, [after, _PAGE]):
        for after, at, *columns in rows:
            yield _Entry(after, at, *((column or b"").decode(errors="replace") for column in columns))


def _first_break() -> Break | None:
    # Read first: what a live run adds meanwhile then only makes the log longer than this.
    issued = query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'")[0][0]
    last, previous = 0, ""
    for entry in _entries():
        if entry.id != last + 1 or entry.hash != entry.hash_after(previous):
            return _diagnose(entry, last + 1, previous)
        last, previous = entry.id, entry.hash
    if issued > last:
        return Break(Damage.CUT, last + 1, f"the end of the log was cut: {_span(last + 1, issued)} gone")
    return None


def _diagnose(entry: _Entry, expected: int, previous: str) -> Break:
    if entry.id < expected:
        return Break(Damage.REORDERED, entry.id, f"{entry} was put before the start of the log")
    for later in _entries(entry.id):
        if later.hash_after(previous) in (later.hash, entry.hash):
            return Break(Damage.REORDERED, expected, f"entry {expected} was moved: it is now {later}")
    if entry.id > expected:
        return Break(Damage.REMOVED, expected, f"{_span(expected, entry.id - 1)} missing, before {entry}")
    return Break(
        Damage.CHANGED, entry.id, f"{entry} was changed, or no longer follows what it was written after"
    )


def _span(first: int, last: int) -> str:
    return f"entry {first} is" if first == last else f"entries {first} to {last} are"


def _misfit(head: Head) -> Break | None:
    entry = next(_entries(head.entry - 1), None)
    if entry is None or entry.id != head.entry:
        message = f"{head.source} names entry {head.entry}, which the log does not have"
        return Break(Damage.REMOVED if entry else Damage.CUT, head.entry, message)
    if entry.hash.startswith(head.hash):
        return None
    message = (
        f"{head.source} has {head.hash:.12} for entry {head.entry}, and the log has {entry.hash:.12}: "
        "the log was rewritten at or before that entry, or the head is another store's"
    )
    return Break(Damage.REWRITTEN, head.entry, message)
