"""What a draft knows of the repository's branches: from origin if it answers, or as of the last fetch."""

import contextlib
import re
from dataclasses import dataclass

from helm_tools.draft.model import Sourced
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import HelmError

# A person is waiting for the draft, and it can do without an answer.
PATIENCE_SECONDS = 10
_USUAL_TARGETS = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Branches:
    local: dict[str, str]
    on_origin: dict[str, str]
    default: str | None
    has_origin: bool
    reached: bool
    may_fetch: bool = True

    @property
    def targets(self) -> dict[str, str]:
        """The branches that work can merge into, with their commits."""
        return self.on_origin or self.local


def branches_of(repo: Repo) -> Branches:
    local = _refs(repo, "refs/heads/")
    if not remote.origin_url(repo):
        return Branches(local, {}, None, has_origin=False, reached=False)
    with contextlib.suppress(HelmError):
        asked = ("ls-remote", "--symref", repo.remote, "HEAD", "refs/heads/*")
        if (done := remote.contact(repo, *asked, timeout=PATIENCE_SECONDS)).code == 0:
            heads = {name: commit for commit, name in re.findall(r"^(\w+)\trefs/heads/(.+)$", done.out, re.M)}
            named = re.search(r"^ref: refs/heads/(.+)\tHEAD$", done.out, re.M)
            return Branches(local, heads, named[1] if named else None, has_origin=True, reached=True)
    tracked = f"refs/remotes/{repo.remote}/"
    head = repo.attempt("symbolic-ref", "--quiet", f"{tracked}HEAD").out.strip()
    default = head.removeprefix(tracked) or None
    return Branches(local, _refs(repo, tracked), default, has_origin=True, reached=False)


def _refs(repo: Repo, prefix: str) -> dict[str, str]:
    listing = repo.git("for-each-ref", "--format=%(objectname) %(refname)", prefix)
    rows = (line.split(" ", 1) for line in listing.split("\n") if line)
    return {ref.removeprefix(prefix): commit for commit, ref in rows if ref != f"{prefix}HEAD"}


def usual_target(repo: Repo, branches: Branches) -> Sourced:
    targets = branches.targets
    if branches.default in targets:
        return Sourced(branches.default, "origin's default branch")
    for name in _USUAL_TARGETS:
        if name in targets:
            return Sourced(name, f"{'origin' if branches.on_origin else 'the repository'} has this branch")
    if (current := repo.branch()) in targets:
        return Sourced(current, "the branch that is checked out")
    if len(targets) == 1:
        return Sourced(next(iter(targets)), "the only branch")
    return Sourced(None, "no branch stands out as the default; name the one to merge into")


def commit_of(repo: Repo, branches: Branches, target: str) -> str | None:
    """The commit that a run would start from, or the latest one of that branch that is at hand."""
    commit = branches.targets.get(target)
    if commit is None or repo.commit(commit):
        return commit
    if branches.may_fetch:
        with contextlib.suppress(HelmError):
            return remote.fetch(repo, target)
    return repo.commit(f"refs/remotes/{repo.remote}/{target}") or branches.local.get(target)
