"""Goes from a line or a commit to the run that made it: its task, plan, proof, verdict and cost.

Where the store lacks the run, its signed proof tells a part of that.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.history.blame import UNCOMMITTED, Line, Link, author_of, blame, lineage
from helm_tools.proof.model import Proof
from helm_tools.review.model import Verdict
from helm_tools.run import artifacts, registry, storage
from helm_tools.run.folders import Folders
from helm_tools.run.record import Caveat, Run
from helm_tools.run.reports import caveats_of
from helm_tools.run.state import State
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.times import iso
from helm_tools.signing.keys import Signers
from helm_tools.signing.statement import Statement
from helm_tools.signing.verify import Match, Proofs
from helm_tools.store import events
from helm_tools.store.runs import commits


@dataclass(frozen=True)
class Commit:
    id: str
    author: str
    subject: str

    def __str__(self) -> str:
        return f'{self.id:.7} "{self.subject}" by {self.author}' if self.id else self.subject


@dataclass(frozen=True, kw_only=True)
class Why:
    run: str
    state: State
    commit: Commit | None  # None for a run that was asked for by name, and has no commit here
    link: Link | None
    line: Line | None = None  # as the run wrote it
    later: tuple[Commit, ...] = ()  # what has moved or edited the line since, newest first
    read_at: str | None = None  # the commit that the line's number was looked up in, if not the checkout
    task: str
    success_criteria: tuple[str, ...]
    source: str | None
    change: str  # the pull request's text, which is written again after each repair
    plan: str
    reworked: bool  # by a repair or a follow-up, so the plan may be out of date
    caveats: tuple[Caveat, ...]
    proof: Proof | None
    verdict: Verdict | None
    approved_by_person: bool
    pr_url: str | None
    merged_commit: str | None
    cost_usd: float
    cost_estimated: bool
    minutes: float
    created_at: str
    artifacts_dir: str


@dataclass(frozen=True, kw_only=True)
class Noted:
    """What a commit's note says of a run that this machine lacks."""

    run: str
    verified: bool  # one of the given signers made the statement
    signer: str | None
    reason: str  # why the note is no proof of this commit
    match: Match | None
    shows: str
    commit: Commit
    line: Line | None = None
    later: tuple[Commit, ...] = ()
    read_at: str | None = None
    statement: Statement


class _Sources:
    """The store, and then the notes, which are fetched only if they are needed."""

    def __init__(self, repo: Repo, signers: Signers | None) -> None:
        self.repo, self.runs, self._signers = repo, commits(str(repo.project)), signers
        self._proofs: Proofs | None = None

    def story(self, commit: Commit, tip: str) -> Why | Noted | None:
        if author := author_of(self.repo, commit.id, self.runs):
            return _story(storage.load(author.run), commit, author.link)
        self._proofs = self._proofs or Proofs(self.repo, tip, self._signers)
        found = self._proofs.telling_of(commit.id)
        if not (found and found.statement):
            return None
        return Noted(
            run=found.statement.run,
            verified=bool(found.signer),
            signer=found.signer,
            reason=found.reason if self._signers else f"{found.reason}; --signers FILE does that",
            match=found.match,
            shows=found.shows,
            commit=commit,
            statement=found.statement,
        )

    def no_run(self, message: str, next_step: str = "") -> HelmError:
        trouble = "".join(f"; {each}" for each in (self._proofs.warnings if self._proofs else ()))
        return HelmError(message + trouble, next_step or "`git log` tells more of it", code="no_run")


def why(
    target: str, folder: Path, revision: str | None = None, signers: Signers | None = None
) -> Why | Noted:
    """`target` is `FILE:LINE`, from `folder`, a commit or a run. `revision` is where to read the file."""
    if not target.isprintable():
        raise BadInput(f"{target!r} is neither FILE:LINE, a commit nor a run", "give one of those")
    # An editor or a compiler may add a column.
    if place := re.fullmatch(r"(.+?):([0-9]{1,9})(?::[0-9]+)?:?", target):
        return _of_line(folder / os.path.expanduser(place[1]), int(place[2]), revision, signers)
    try:
        repo = Repo.containing(folder)
        commit = _described(repo, _commit_named(repo, target, folder))
    except BadInput:
        if run_id := registry.lookup(target):
            return _of_run(storage.load(run_id))
        raise
    sources = _Sources(repo, signers)
    if story := sources.story(commit, "HEAD" if repo.is_ancestor(commit.id, "HEAD") else commit.id):
        return story
    raise sources.no_run(f"{commit} is from no run of this project")


def _of_run(run: Run) -> Why:
    repo, last = Repo(Path(run.project)), run.merged_commit or (run.head if run.head != run.base else "")
    if not (last and repo.path.is_dir() and repo.commit(last)):
        return _story(run, None, None)
    return _story(run, _described(repo, last), Link.MERGED_AS if run.merged_commit else Link.OWN_COMMIT)


def _commit_named(repo: Repo, name: str, folder: Path) -> str:
    if commit := repo.commit(name):
        return commit
    if os.path.isfile(folder / name):
        raise BadInput(f"{name} is a file, and no line was given", f"add its number: {name}:12")
    raise BadInput(
        f'{repo.path} has no commit "{name}"', "give FILE:LINE, a run, or a commit; `git fetch` may bring it"
    )


def _of_line(file: Path, number: int, revision: str | None, signers: Signers | None) -> Why | Noted:
    file = Path(os.path.realpath(file))
    repo = Repo.containing(next(filter(os.path.isdir, file.parents), file))
    sources = _Sources(repo, signers)
    newest = next((run["merged_commit"] for run in sources.runs if run["merged_commit"]), None)
    # Helm never pulls in the person's checkout, so what it has just merged may not be there.
    unseen = newest if newest and repo.commit(newest) and not repo.is_ancestor(newest, "HEAD") else None
    places: list[str | None] = [_commit_named(repo, revision, repo.path)] if revision else [None, unseen]
    line, read_at = _first_with_line(repo, os.path.relpath(file, repo.path), number, places)
    later: list[Commit] = []
    for form in lineage(repo, line):
        commit = _described(repo, form.commit)
        if commit.id and (story := sources.story(commit, read_at or "HEAD")):
            return replace(story, line=form, later=tuple(later), read_at=read_at)
        later.append(commit)
    behind = f"this checkout lacks Helm's last merge: pull, or add --rev {unseen:.12}" if unseen else ""
    raise sources.no_run(
        f"no run wrote {file.name}:{number}; it is from {later[0]}", "" if revision else behind
    )


def _first_with_line(
    repo: Repo, path: str, number: int, places: Sequence[str | None]
) -> tuple[Line, str | None]:
    for place in dict.fromkeys(places):
        if line := blame(repo, path, number, place):
            return line, place
    text = repo.read(places[-1] or "HEAD", path)
    if text is None:
        raise BadInput(f"git does not track {path} in {repo.path}", "give the path of a committed file")
    raise BadInput(f"{path} has no line {number}", f"as committed, it has {len(text.splitlines())}")


def _described(repo: Repo, commit: str) -> Commit:
    if UNCOMMITTED.fullmatch(commit):
        return Commit("", "", "an edit that is not committed")
    said = repo.git("rev-list", "-1", "--no-commit-header", "--format=%an%n%s", commit)
    author, _, subject = said.partition("\n")
    return Commit(commit, author, subject)


def _story(run: Run, commit: Commit | None, link: Link | None) -> Why:
    return Why(
        run=run.id,
        state=run.state,
        commit=commit,
        link=link,
        task=redact(run.packet.task),
        success_criteria=tuple(map(redact, run.packet.success_criteria)),
        source=run.source or None,
        change=artifacts.read(run.id, "pr.md").replace(f"{Folders.of(run.id).worktree}/", ""),
        plan=artifacts.read(run.id, "plan.md"),
        reworked=bool(events.read(run.id, kinds=["repair_started", "revised"]) or run.repairs),
        caveats=tuple(caveats_of(run)),
        proof=run.last_proof,
        verdict=run.last_verdict,
        approved_by_person=run.candidate.approved,
        pr_url=run.published.pull.url if run.published.pull else None,
        merged_commit=run.merged_commit,
        cost_usd=round(run.spent.cost_usd, 6),
        cost_estimated=run.spent.cost_estimated,
        minutes=round(run.spent.seconds / 60, 2),
        created_at=iso(run.created_at),
        artifacts_dir=str(Folders.of(run.id).artifacts),
    )
