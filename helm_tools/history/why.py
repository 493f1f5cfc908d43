"""Goes from a line or a commit to the run that made it: its task, plan, proof, verdict and cost."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.history.blame import UNCOMMITTED, Author, Line, Link, author_of, blame, lineage, runs_of
from helm_tools.proof.model import Proof
from helm_tools.review.model import Verdict
from helm_tools.run import artifacts, storage
from helm_tools.run.folders import Folders
from helm_tools.run.record import Caveat
from helm_tools.run.reports import caveats_of
from helm_tools.run.state import State
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.times import iso
from helm_tools.store import events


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
    commit: Commit
    link: Link
    line: Line | None  # as the run wrote it
    later: tuple[Commit, ...]  # what has moved or edited the line since, newest first
    read_at: str | None  # the commit that the line's number was looked up in, if not the checkout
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


def why(target: str, folder: Path, revision: str | None = None) -> Why:
    """`target` is `FILE:LINE`, from `folder`, or a commit. `revision` is where to read the file."""
    if not target.isprintable():
        raise BadInput(f"{target!r} is neither FILE:LINE nor a commit", "give one of those")
    # An editor or a compiler may add a column.
    if place := re.fullmatch(r"(.+?):([0-9]{1,9})(?::[0-9]+)?:?", target):
        return _of_line(folder / os.path.expanduser(place[1]), int(place[2]), revision)
    repo = Repo.containing(folder)
    commit = _commit_named(repo, target, folder)
    if author := author_of(repo, commit, runs_of(repo)):
        return _story(author, _described(repo, commit))
    raise _no_run(f"{_described(repo, commit)} is from no run of this project")


def _commit_named(repo: Repo, name: str, folder: Path) -> str:
    if commit := repo.commit(name):
        return commit
    if os.path.isfile(folder / name):
        raise BadInput(f"{name} is a file, and no line was given", f"add its number: {name}:12")
    raise BadInput(
        f'{repo.path} has no commit "{name}"', "give FILE:LINE, or a commit; `git fetch` may bring it"
    )


def _of_line(file: Path, number: int, revision: str | None) -> Why:
    file = Path(os.path.realpath(file))
    repo = Repo.containing(next(filter(os.path.isdir, file.parents), file))
    runs = runs_of(repo)
    newest = next((run["merged_commit"] for run in runs if run["merged_commit"]), None)
    # Helm never pulls in the person's checkout, so what it has just merged may not be there.
    unseen = newest if newest and repo.commit(newest) and not repo.is_ancestor(newest, "HEAD") else None
    places: list[str | None] = [_commit_named(repo, revision, repo.path)] if revision else [None, unseen]
    line, read_at = _first_with_line(repo, os.path.relpath(file, repo.path), number, places)
    later: list[Commit] = []
    for form in lineage(repo, line):
        commit = _described(repo, form.commit)
        if commit.id and (author := author_of(repo, commit.id, runs)):
            return _story(author, commit, form, tuple(later), read_at)
        later.append(commit)
    behind = f"this checkout lacks Helm's last merge: pull, or add --rev {unseen:.12}" if unseen else ""
    raise _no_run(f"no run wrote {file.name}:{number}; it is from {later[0]}", "" if revision else behind)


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


def _no_run(message: str, next_step: str = "") -> HelmError:
    return HelmError(message, next_step or "`git log` tells more of it", code="no_run")


def _described(repo: Repo, commit: str) -> Commit:
    if UNCOMMITTED.fullmatch(commit):
        return Commit("", "", "an edit that is not committed")
    said = repo.git("rev-list", "-1", "--no-commit-header", "--format=%an%n%s", commit)
    author, _, subject = said.partition("\n")
    return Commit(commit, author, subject)


def _story(
    author: Author,
    commit: Commit,
    line: Line | None = None,
    later: tuple[Commit, ...] = (),
    read_at: str | None = None,
) -> Why:
    run = storage.load(author.run)
    return Why(
        run=run.id,
        state=run.state,
        commit=commit,
        link=author.link,
        line=line,
        later=later,
        read_at=read_at,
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
