"""Finds the signed proof that covers a commit, with nothing but a clone.

A statement counts for what it names, never for the commit that its note is attached to.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, cached_property, partial

from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.signing import notes
from helm_tools.signing.keys import Refused, Signers
from helm_tools.signing.statement import Envelope, Statement, change_digest, parse

LIMITS = (
    "A signature shows that the holder of the key made this statement, and that nobody has edited it. "
    "It does not show that the code is right, or that the machine that signed was sound."
)
MOST_COMMITS = 10_000
MOST_LOOKED_BACK = 50  # commits to one file, for an earlier copy of a change
MOST_LOOKED_AHEAD = 20  # for the end of a series that was rewritten
UNSHALLOW = "run `git fetch --unshallow`"


class Match(StrEnum):
    COMMIT = "commit"
    TREE = "tree"
    CHANGE = "change"
    PART = "part"


_SHOWS = {
    Match.COMMIT: "the statement names this commit",
    Match.TREE: "found by its tree: it has the very files of {commit:.7}, which the statement names. "
    "That says nothing of its message, its author or the history that led to it",
    Match.CHANGE: "found by its change: it makes the edits of {commit:.7}, which the statement names, "
    "white space included. The code around them differs, and no test ran on these files together",
    Match.PART: "it merged as a part of {commit:.7}. Only the whole was tested and reviewed",
}


@dataclass(frozen=True)
class Finding:
    commit: str
    subject: str = ""
    proved: bool = False
    match: Match | None = None
    shows: str = ""  # what that match does and does not show
    signer: str | None = None  # None if the signature does not count, or was not checked
    reason: str = ""  # why it is not proved
    statement: Statement | None = None


@dataclass(frozen=True)
class Verification:
    verified: bool
    commits: list[Finding]  # newest first
    unproved: list[str]
    warnings: list[str]
    limits: str = LIMITS


@dataclass(frozen=True)
class _Candidate:
    envelope: Envelope
    match: Match
    since: str = ""  # where the change starts, if it was found by that
    objection: str = ""  # why the match does not count


def verify(repo: Repo, asked: str, signers: Signers) -> Verification:
    """`asked` is a commit, or a range such as `v1.2..main`."""
    subjects = _listed(repo, asked)
    proofs = Proofs(repo, next(iter(subjects)), signers)
    found: dict[str, Finding] = {}
    for commit in subjects:
        if commit not in found:
            found[commit], parts = proofs.with_parts(commit)
            found |= {part: _as_part(part, found[commit]) for part in parts if part not in found}
    commits = [replace(found[commit], subject=subject) for commit, subject in subjects.items()]
    unproved = [each.commit for each in commits if not each.proved]
    return Verification(not unproved, commits, unproved, proofs.warnings)


def _as_part(commit: str, whole: Finding) -> Finding:
    shows = _SHOWS[Match.PART].format(commit=whole.commit)
    return replace(whole, commit=commit, match=Match.PART, shows=shows)


def _listed(repo: Repo, asked: str) -> dict[str, str]:
    """Each commit and its subject, children before their parents."""
    if "..." in asked or not asked.isprintable():
        raise BadInput(f"--commit: {asked!r} is neither a commit nor a range", "give one, as in v1.2..main")
    old, is_range, new = asked.partition("..")
    span = [_named(repo, new or "HEAD"), f"^{_named(repo, old or 'HEAD')}"] if is_range else []
    most = MOST_COMMITS + 1 if is_range else 1
    listing = ("rev-list", "--topo-order", f"-{most}", "--format=%H %s", *(span or [_named(repo, asked)]))
    rows = [row.partition(" ") for row in repo.git(*listing, "--").split("\n")[1::2]]
    if not rows:
        raise BadInput(f"--commit: the range {asked} holds no commit", "put the older end first")
    if len(rows) > MOST_COMMITS:
        raise BadInput(f"--commit: {asked} holds over {MOST_COMMITS:,} commits", "give a shorter range")
    if is_range and _cut_off(repo) & {commit for commit, _, _ in rows}:
        raise BadInput(f"--commit: this clone is shallow, and may lack some of {asked}", UNSHALLOW)
    return {commit: subject for commit, _, subject in rows}


def _named(repo: Repo, name: str) -> str:
    if commit := repo.commit(name):
        return commit
    next_step = f"the clone is shallow: {UNSHALLOW}" if _cut_off(repo) else "`git fetch` may bring it"
    raise BadInput(f'--commit: {repo.path} has no commit "{name}"', next_step)


def _cut_off(repo: Repo) -> set[str]:
    """The commits whose parents a shallow clone lacks."""
    file = repo.common_dir / "shallow"
    return set(file.read_text().split()) if file.is_file() else set()


class Proofs:
    """A repository's statements, for questions about the history of `tip`. Making it fetches them."""

    def __init__(self, repo: Repo, tip: str, signers: Signers | None) -> None:
        self._repo, self._tip, self._signers = repo, tip, signers
        self._digest = cache(partial(change_digest, repo))
        self.warnings: list[str] = []
        try:
            if remote.origin_url(repo):
                notes.fetch(repo)
        except HelmError as error:
            fact = error.message.partition("\n")[0]  # the rest is git's general advice
            self.warnings.append(f"{fact}; only the notes that were here already count")
        self._notes = {commit: list(map(parse, lines)) for commit, lines in notes.read(repo).items()}
        self._envelopes = list(dict.fromkeys(each for note in self._notes.values() for each in note if each))
        self._naming: dict[tuple[Match, str], list[Envelope]] = defaultdict(list)
        for envelope in self._envelopes:
            said = envelope.statement
            names = {Match.COMMIT: said.commit, Match.TREE: said.tree, Match.CHANGE: said.change.sha256}
            for name in (*names.items(), *((Match.PART, each) for each in said.change.commits)):
                self._naming[name].append(envelope)

    def with_parts(self, commit: str) -> tuple[Finding, list[str]]:
        """What is known of a commit, and if it is proved, the commits that merged with it."""
        best: Finding | None = None
        for candidate in self._candidates(commit):
            finding = self._judged(commit, candidate)
            if finding.proved:
                if candidate.since:
                    return finding, self._repo.git("rev-list", commit, f"^{candidate.since}", "--").split()
                is_named = candidate.match is Match.COMMIT
                return finding, list(candidate.envelope.statement.change.commits) if is_named else []
            best = finding if best is None or (finding.signer and not best.signer) else best
        return best or Finding(commit, reason=self._why_none(commit)), []

    def telling_of(self, commit: str) -> Finding | None:
        """The statement of the run that a commit came from, be it a proof or not."""
        found = [self._judged(commit, each) for each in self._candidates(commit) if _is_from(each)]
        if not found and self._lengths != {1}:
            later = self._repo.git("rev-list", "--ancestry-path", "--reverse", f"{commit}..{self._tip}", "--")
            for last in later.split()[:MOST_LOOKED_AHEAD]:
                found += [
                    _as_part(commit, self._judged(last, each))
                    for each in self._candidates(last)
                    if each.since and _is_from(each) and not self._repo.is_ancestor(commit, each.since)
                ]
        return max(found, key=lambda each: bool(each.signer), default=None)

    def _judged(self, commit: str, candidate: _Candidate) -> Finding:
        said, signer, refusal = candidate.envelope.statement, None, "its signature was not checked"
        if self._signers:
            try:
                signer, refusal = candidate.envelope.signer(self._signers), ""
            except Refused as error:
                refusal = str(error)
        reason = refusal or candidate.objection or said.lack
        shows = _SHOWS[candidate.match].format(commit=said.commit)
        return Finding(commit, "", not reason, candidate.match, shows, signer, reason, said)

    def _why_none(self, commit: str) -> str:
        if other := next(filter(None, self._notes.get(commit, ())), None):
            return (
                f"its note is that of {other.statement.commit:.7}, whose files and change are not this one's"
            )
        if commit in self._notes:
            return "its note holds no statement that Helm can read"
        if not self._notes:
            return (
                f"there are no signed proofs here: {notes.REF} is missing or empty. A fork or a copy "
                f"may lack it: run `git fetch ORIGINAL {notes.REF}:{notes.REF}`, with the original's URL"
            )
        if _cut_off(self._repo) and not self._repo.commit(f"{commit}~{max(self._lengths)}"):
            return f"no statement names it or its tree, and a shallow clone lacks its change: {UNSHALLOW}"
        return "no statement names it, its tree or its change"

    def _candidates(self, commit: str) -> Iterator[_Candidate]:
        """The best first."""
        yield from (_Candidate(each, Match.COMMIT) for each in self._naming[Match.COMMIT, commit])
        if self._envelopes:
            yield from self._rewritten_as(commit)
        for each in self._naming[Match.PART, commit]:
            if (whole := each.statement.commit) != commit:
                objection = f"it is only a part of what merged as {whole:.7}; verify that commit, or a range"
                yield _Candidate(each, Match.PART, objection=objection)

    def _rewritten_as(self, commit: str) -> Iterator[_Candidate]:
        tree = self._repo.tree(commit)
        starts: dict[Envelope, str] = {}
        for length in sorted(self._lengths):
            if (since := self._repo.commit(f"{commit}~{length}")) and (edits := self._digest(since, commit)):
                starts = dict.fromkeys(self._naming[Match.CHANGE, edits], since) | starts
        for envelope in dict.fromkeys([*self._naming[Match.TREE, tree], *starts]):
            if envelope.statement.commit != commit:
                match, since = (
                    Match.TREE if envelope.statement.tree == tree else Match.CHANGE,
                    starts.get(envelope, ""),
                )
                yield _Candidate(envelope, match, since, self._objection(commit, envelope.statement, since))

    def _objection(self, commit: str, said: Statement, since: str) -> str:
        """A rewrite takes the place of the commit that was proved. What only repeats that commit does not."""
        repo, parent, tree = self._repo, f"{commit}^", self._repo.tree(commit)
        if repo.commit(parent) and repo.tree(parent) == tree:
            return "it changes nothing, and so has no proof of its own"
        same_files = [each for each, its in self._history.items() if its == tree] if tree == said.tree else []
        if earlier := next((each for each in same_files if repo.is_ancestor(each, parent)), None):
            return f"it goes back to the files of {earlier:.7}, and no proof covers that step"
        if repo.is_ancestor(said.commit, parent) or (since and self._was_made_before(since, commit, said)):
            return f"it repeats the change of {said.commit:.7}, which this history has had before"
        if _cut_off(repo) & self._history.keys():
            return f"a shallow clone cannot tell if it replaces {said.commit:.7} or repeats it: {UNSHALLOW}"
        return ""

    def _was_made_before(self, since: str, commit: str, said: Statement) -> bool:
        """By another copy, as when a rewritten commit is reverted, and the revert is then reverted."""
        repo, file = self._repo, self._repo.changed_files(since, commit)[0]
        listing = ("rev-list", "--first-parent", f"-{MOST_LOOKED_BACK}", since, "--", f":(literal){file}")
        return any(
            (start := repo.commit(f"{each}^")) and self._digest(start, each) == said.change.sha256
            for each in repo.git(*listing).split()
        )

    @cached_property
    def _history(self) -> dict[str, str]:
        """Each commit and its tree."""
        rows = self._repo.git("rev-list", "--format=%H %T", self._tip, "--").split("\n")[1::2]
        return dict(map(str.split, rows))

    @cached_property
    def _lengths(self) -> set[int]:
        """Over how many commits a rewritten change may lie: one, or as many as it had."""
        series = (each.statement for each in self._envelopes if each.statement.change.length > 1)
        return {1, *(each.change.length for each in series if each.commit not in self._history)}


def _is_from(candidate: _Candidate) -> bool:
    return candidate.match is Match.PART or not candidate.objection
