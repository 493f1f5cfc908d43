"""Commits and merges that Helm makes itself."""

import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from helm_tools.git import clones
from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import HELM_IDENTITY, commit_tree
from helm_tools.shared.errors import HelmError
from helm_tools.shared.process import Finished
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop

SIGNING_SECONDS = 20


class Conflict(Exception):
    """The merge was undone."""


class Refused(HelmError):
    """Git would not make the commit, for a reason other than a conflict: usually a hook's."""


def identity(repo: Repo) -> dict[str, str]:
    """Variables that let a commit go through where git knows no name. Empty if it knows one."""
    known = all(repo.attempt("var", f"GIT_{role}_IDENT").code == 0 for role in ("AUTHOR", "COMMITTER"))
    return {} if known else HELM_IDENTITY


def _signs(repo: Repo) -> bool:
    return repo.from_settings("config", "--type=bool", "commit.gpgSign").out.strip() == "true"


def check_signing(repo: Repo, *, sandboxed: bool) -> None:
    """Raise if commits must be signed here, and a run could not sign one. The trial commit is not kept."""
    if not _signs(repo):
        return
    turn_off = f"or run `git config commit.gpgSign false` in {repo.path}"
    if sandboxed:
        message = "commit.gpgSign is set, and the sandbox hides signing keys from the agents, who commit"
        raise HelmError(message, f"take `sandbox: true` out of the policy, {turn_off}", code=Stop.SIGNING)
    with tempfile.TemporaryDirectory() as scratch:
        env = identity(repo) | {
            "GIT_OBJECT_DIRECTORY": scratch,
            "SSH_ASKPASS_REQUIRE": "never",
        }
        trial = ("commit-tree", "-S", "-m", "Trial", repo.git("mktree", env=env))
        try:
            done = repo.attempt(*trial, env=env, timeout=SIGNING_SECONDS)
        except HelmError:
            done = Finished(1, "", f"no signature came in {SIGNING_SECONDS} s, perhaps for a passphrase")
    if done.code:
        message = redact(f"commit.gpgSign is set, and git cannot sign a commit: {done.err.strip()[-1000:]}")
        next_step = f"unlock the key so that it needs no prompt (`ssh-add`, or gpg-agent), {turn_off}"
        raise HelmError(message, next_step, code=Stop.SIGNING)


def trial_merge(repo: Repo, target: str, head: str) -> str | None:
    """A commit with what merging `head` into `target` would give. None if they conflict."""
    tree = merged_tree(repo, target, head)
    return commit_tree(repo, tree, [target, head], "Trial merge") if tree else None


def merge_commit(repo: Repo, tree: str, parents: list[str], message: str) -> str:
    """One that will be pushed, so it has the person's name and signature."""
    signed = ["-S"] if _signs(repo) else []
    lineage = [word for parent in parents for word in ("-p", parent)]
    return repo.git("commit-tree", *signed, *lineage, tree, stdin=message, env=identity(repo))


def tree_with_conflicts(repo: Repo, ours: str, theirs: str) -> str | None:
    """What a merge leaves for a person to resolve. None with a git before 2.38."""
    done = _merge_tree(repo, ours, theirs)
    return done.out.partition("\n")[0] if done.code in (0, 1) and done.out else None


def _merge_tree(repo: Repo, ours: str, theirs: str) -> Finished:
    with repo.without_checkout() as (nowhere, env):
        return nowhere.attempt("merge-tree", "--write-tree", "--no-messages", ours, theirs, env=env)


def merged_tree(repo: Repo, target: str, head: str) -> str | None:
    """The tree that merging two commits gives, as a server would merge them. None if they conflict."""
    done = _merge_tree(repo, target, head)
    if done.code in (0, 1):
        return None if done.code else done.out.strip()
    with tempfile.TemporaryDirectory() as scratch:  # git before 2.38 merges only in a checkout
        checkout = clones.add(repo, Path(scratch, "merge"), target)
        merge = ("merge", "--no-commit", "--no-ff", "--no-verify-signatures", head)
        if checkout.attempt(*merge, env=HELM_IDENTITY).code:
            return None
        tree = checkout.git("write-tree")
        clones.bring_back(repo, checkout, commit_tree(checkout, tree, [target, head], "Trial merge"))
        return tree


def merge_in(worktree: Repo, commit: str, message: str) -> None:
    """Merge `commit` into the worktree's branch. On `Conflict` or `Refused`, all is left as it was."""

    def merge(wording: str) -> Finished:
        done = _with_hooks(worktree, "merge", "--ff", "--no-edit", "-m", wording, commit)
        if done.code:
            conflicts = worktree.git("ls-files", "--unmerged")
            worktree.attempt("merge", "--abort")
            if conflicts:
                raise Conflict
        return done

    _until_accepted(worktree, message, merge)


def commit_all(worktree: Repo, message: str, excludes: Path) -> None:
    """Raises `Refused`. Each try adds the files again, as a hook may have formatted them."""

    def commit(wording: str) -> Finished:
        worktree.git("-c", f"core.excludesFile={excludes}", "add", "-A")
        return _with_hooks(worktree, "commit", "-m", wording)

    _until_accepted(worktree, message, commit)


def _with_hooks(worktree: Repo, *args: str) -> Finished:
    return worktree.attempt(*args, env=identity(worktree), keys=False)


def _until_accepted(worktree: Repo, message: str, attempt: Callable[[str], Finished]) -> None:
    for wording in _wordings(worktree, message):
        if (done := attempt(wording)).code == 0:
            return
    said = redact(f"{done.out}\n{done.err}".strip()[-4000:])
    raise Refused(said or f"git exited with {done.code}")


def _wordings(worktree: Repo, message: str) -> Iterator[str]:
    """A commit-msg hook may want any form. The branch's last message is one that it accepted."""
    yield message
    last = worktree.git("log", "-1", "--no-merges", "--first-parent", "--no-show-signature", "--format=%B")
    subject, _, body = last.strip().partition("\n")
    lower = message[0].lower() + message[1:]
    if prefix := re.match(r"[\w-]+(?:\([^)]*\))?: |\[[^]]+\] |[A-Z]+-\d+ ", subject):
        trailers = [line for line in body.splitlines() if re.match(r"(?!BREAKING)[\w-]+: ", line)]
        words = lower if subject[prefix.end() :][:1].islower() else message
        yield "\n".join([prefix[0] + words, "", *trailers])
    yield f"chore: {lower}"
    yield f"{subject}\n\n{message}.\n{body}"


def clear_stale_locks(worktree: Repo, branch: str) -> None:
    """Remove what a killed git left. Only for a worktree in which nothing can be running."""
    for lock in (*worktree.git_dir.glob("*.lock"), worktree.common_dir / f"refs/heads/{branch}.lock"):
        lock.unlink(missing_ok=True)


def commit_without_hooks(worktree: Repo, path: str, message: str) -> None:
    """Commit one test file, or its removal, exactly as it is. It can be done twice."""
    git = ("--literal-pathspecs", "-c", "core.hooksPath=/dev/null")
    worktree.git(*git, "update-index", "--add", "--remove", "--", path)
    if worktree.attempt(*git, "diff", "--cached", "--quiet", "--", path).code:
        last = worktree.git("log", "-1", "--no-merges", "--no-show-signature", "--format=%s")
        is_conventional = re.match(r"[a-z]+(?:\([^)]*\))?!?: ", last)
        subject = f"test: {message.lower()}" if is_conventional else message
        worktree.git(*git, "commit", "--quiet", "-m", subject, "--", path, env=identity(worktree))
