"""The facts of a run's change, from git: its target, its diff and its faults. No agent's word counts."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pathspec

from helm_tools.git import remote, scan
from helm_tools.git.repo import Repo
from helm_tools.run import artifacts
from helm_tools.run.folders import Folders
from helm_tools.run.record import Run
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.paths import config_home
from helm_tools.shared.stage import WRITING_STAGES, Stage
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import some

# What running a suite leaves behind in a project whose .gitignore forgot it.
CACHES = (
    "__pycache__/",
    "*.pyc",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    "node_modules/",
    ".coverage",
)


def excludes_file(run: Run, worktree: Repo) -> Path:
    """The user's own ignore patterns, the caches, and what the set-up command left."""
    named = worktree.from_settings("config", "--type=path", "--get", "core.excludesFile").out.strip()
    theirs = Path(named) if named else config_home() / "git" / "ignore"
    litter = ("/" + re.sub(r"([*?\[\\ #!])", r"\\\1", name) for name in run.checkout.litter)
    lines = [theirs.read_text(errors="replace") if theirs.is_file() else "", *CACHES, *litter]
    path = Folders.of(run.id).git_settings / "excludes"
    path.write_text("\n".join(lines) + "\n", errors="surrogateescape")
    return path


def dirty(run: Run, worktree: Repo, *, whole_folders: bool = False) -> dict[str, bool]:
    """Each path that differs from the last commit, and whether that commit has it."""
    ignoring = ("-c", f"core.excludesFile={excludes_file(run, worktree)}")
    untracked = "-unormal" if whole_folders else "-uall"
    entries = worktree.names(*ignoring, "status", "--porcelain", "-z", "--no-renames", untracked)
    found = {entry[3:]: entry[0] not in "?A" for entry in entries}
    if doubtful := {entry[3:] for entry in entries if entry.startswith(" M")}:
        # `status` goes by a file's size, where a filter may yet give the committed content.
        for name in doubtful - set(worktree.names("diff", "--name-only", "-z", "--no-renames")):
            del found[name]
    return found


def uncommitted(run: Run, worktree: Repo) -> list[str]:
    return list(dirty(run, worktree, whole_folders=True))


def unencrypted(worktree: Repo, head: str, *public: str) -> list[str]:
    """Files that git-crypt must encrypt, and a new commit holds in clear, as when the checkout is locked."""
    new = ("log", "--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=AM", head)
    fields = worktree.names(*new, *(f"^{each}" for each in public if each), "--")
    blobs = [(name, entry.split()[3]) for entry, name in zip(fields[::2], fields[1::2], strict=True)]
    filters = worktree.git("check-attr", "-z", "--stdin", "filter", stdin="\0".join(fields[1::2])).split("\0")
    secret = {name for name, kind in zip(filters[::3], filters[2::3], strict=False) if "git-crypt" in kind}
    contents = (
        (name, worktree.attempt("cat-file", "blob", blob).out) for name, blob in blobs if name in secret
    )
    return sorted({name for name, text in contents if text and not text.startswith("\0GITCRYPT")})


def protected_changes(run: Run, repo: Repo, base: str, head: str) -> list[str]:
    if not run.packet.protected_paths:
        return []
    protected = pathspec.GitIgnoreSpec.from_lines(run.packet.protected_paths)
    return [name for name in repo.changed_files(base, head) if protected.match_file(name)]


def problems(run: Run, worktree: Repo, stage: Stage) -> list[str]:
    """Why a writing stage is not done. Each says what to do about it."""
    if worktree.branch() != run.branch:
        return [
            f"the worktree is off its branch; finish any rebase, then `git switch {shlex.quote(run.branch)}`"
        ]
    head = worktree.head()
    found = list(_unfinished(run, worktree, head, stage))
    base = own_base(run, worktree, head, run.round.repair.merge if run.round.repair else None)
    changed = worktree.changed_files(base, head)
    if ours := artifacts.among(run.id, changed):
        found.append(f"Helm's own files are committed: {', '.join(ours)}; `git rm --cached` them and commit")
    others = protected_changes(run, worktree, run.base, run.published.pushed) if run.published.pushed else []
    if touched := [name for name in protected_changes(run, worktree, base, head) if name not in others]:
        found.append(f"protected paths changed: {some(touched, 10)}; restore them from {base:.12} and commit")
    if unfit := scan.objections(worktree, head, base, run.published.pushed):
        found.append(f"{'; '.join(unfit[:5])}; rewrite your unpushed commits so that none holds it")
    return found


def own_base(run: Run, worktree: Repo, head: str, taken_in: str | None) -> str:
    """Where the run's own change starts, though the target may have been merged into the branch."""
    known = (
        taken_in,
        f"refs/remotes/{worktree.remote}/{run.packet.pr_target}",
    )
    base = run.base
    for commit in filter(None, known):
        shared = worktree.attempt("merge-base", commit, head).out.strip()
        if (
            shared
            and shared != base
            and shared != run.published.pushed
            and worktree.is_ancestor(base, shared)
        ):
            base = shared
    return base


def _unfinished(run: Run, worktree: Repo, head: str, stage: Stage) -> Iterator[str]:
    if left := uncommitted(run, worktree):
        yield f"work is uncommitted: {some(left, 10)}; commit it, or remove what is not meant to stay"
    kept = run.published.pushed or run.base
    if not worktree.is_ancestor(kept, head):
        yield f"the branch no longer holds {kept:.12}, which is published; `git merge {kept}`"
    elif (merge := run.round.repair and run.round.repair.merge) and not worktree.is_ancestor(merge, head):
        yield f"{merge:.12} is not merged yet; `git merge {merge}` and commit"
    elif worktree.tree(head) == worktree.tree(run.base):
        if run.published.pushed or not run.packet.allow_no_change:
            yield "there is no commit that changes anything; make the change and commit it, or escalate"
    elif (
        stage is Stage.IMPLEMENTATION
        and run.round.repair
        and run.round.repair.needs_commit
        and head == run.head
    ):
        yield "there is no new commit; make the change and commit it, or escalate if none is needed"


def target_commit(repo: Repo, target: str, *, on_forge: bool) -> str:
    """Fetched from origin. With no forge, an origin out of reach is no reason to stop."""
    has_origin = remote.origin_url(repo) is not None
    try:
        found = remote.fetch(repo, target) if has_origin else repo.commit(f"refs/heads/{target}")
    except HelmError:
        found = repo.commit(f"refs/remotes/{repo.remote}/{target}") or repo.commit(f"refs/heads/{target}")
        if on_forge or not found:
            raise
    if found:
        return found
    usual = remote.default_branch(repo) if has_origin else repo.branch()
    where = "origin" if has_origin else str(repo.path)
    if usual and usual != target:
        hint = f'its {"default" if has_origin else "current"} branch is "{usual}"; set pr_target: {usual}'
    else:
        hint = "push that branch first" if has_origin else "make a first commit"
    raise BadInput(f'pr_target: {where} has no branch "{target}"', hint, code=Stop.NO_TARGET)


@dataclass(frozen=True)
class Change:
    id: str
    base: str
    head: str
    files: tuple[str, ...] = ()
    stat: str = ""
    diff: str = ""


def change_of(run: Run) -> Change:
    """While agents write, the branch is ahead of the record. Later it is the commit that would merge."""
    if not run.base:
        return Change(run.id, "", "")
    repo = Repo(Path(run.project))
    tips = (run.branch_ref, f"refs/heads/{run.branch}") if run.stage in WRITING_STAGES else ()
    head = next(filter(None, map(repo.commit, tips)), run.head)
    stat = repo.diff(run.base, head, options=("--stat",))
    return Change(
        run.id,
        run.base,
        head,
        tuple(repo.changed_files(run.base, head)),
        stat,
        repo.diff(run.base, head, whole=True),
    )
