"""The person's git hooks, in a checkout of Helm's. They are copies, since set-up commands rewrite hooks."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from helm_tools.git.repo import Repo


def folder_of(repo: Repo) -> Path:
    """Where git looks for hooks there."""
    return Path(os.path.realpath(_as_named(repo)))


def _as_named(repo: Repo) -> Path:
    if not repo.config("core.hooksPath"):
        return repo.common_dir / "hooks"
    return repo.path / repo.git("rev-parse", "--git-path", "hooks")


def copy(source: Repo, clone: Repo) -> None:
    """Add the hooks that the clone lacks."""
    if clone.common_dir == source.common_dir:
        return
    usual, theirs, own = source.common_dir / "hooks", folder_of(source), clone.path / ".git"
    _copy_missing(source, clone, usual, own / "hooks")
    if theirs == usual.resolve():
        if source.config("core.hooksPath"):
            clone.git("config", "core.hooksPath", str(own / "hooks"))
    elif theirs.is_relative_to(source.path) and not theirs.is_relative_to(source.common_dir):
        # As husky's are. The tracked ones come with the commit; the ignored ones are generated.
        inside = theirs.relative_to(source.path)
        clone.git("config", "core.hooksPath", str(inside))
        _copy_missing(source, clone, theirs, clone.path / inside, unless_tracked=True)
    else:  # a folder for all their repositories, whose hooks often call on to .git/hooks
        clone.git("config", "core.hooksPath", str(own / "shared-hooks"))
        _copy_missing(source, clone, theirs, own / "shared-hooks")


def _copy_missing(source: Repo, clone: Repo, theirs: Path, ours: Path, unless_tracked: bool = False) -> None:
    tracked = source.names("ls-files", "-z", "--", f":(literal){theirs}") if unless_tracked else []
    for hook in _files(theirs):
        twin = ours / hook.relative_to(theirs)
        if os.path.lexists(twin) or os.path.relpath(hook, source.path) in tracked:
            continue
        if not twin.parent.resolve().is_relative_to(clone.path.resolve()):  # the commit put a link there
            continue
        twin.parent.mkdir(parents=True, exist_ok=True)
        script = clone.path / os.path.relpath(hook.resolve(), source.path)
        if hook.is_symlink() and hook.resolve().is_relative_to(source.path) and script.is_file():
            twin.symlink_to(script)  # a link to one of the project's scripts means this checkout's
        else:
            shutil.copy(hook, twin)
        if unless_tracked:
            with (clone.path / ".git/info/exclude").open("a", errors="surrogateescape") as ignored:
                ignored.write(f"\n/{twin.relative_to(clone.path)}\n")


def _files(folder: Path) -> Iterator[Path]:
    for parent, inner, names in os.walk(folder):
        inner[:] = [name for name in inner if name not in (".git", "node_modules")]
        paths = (Path(parent, name) for name in names if not name.endswith(".sample"))
        yield from filter(Path.is_file, paths)


def command(checkout: Repo, name: str, *args: str, stdin: str = "") -> str | None:
    """A shell command that runs this hook as git would, or None if the checkout has none.

    Helm runs some hooks itself, as it does a suite: confined, with no token, and with a result of its own.
    """
    hook = _as_named(checkout) / name
    if not (hook.is_file() and os.access(hook, os.X_OK)):
        return None
    # Helm uploads large files itself, as the hook has no login.
    return f"GIT_LFS_SKIP_PUSH=1 {shlex.join([str(hook), *args])} < <(printf %s {shlex.quote(stdin)})"


def post_checkout(checkout: Repo) -> str | None:
    """As after `git clone`, which gives the null commit as the one before."""
    if not (_as_named(checkout) / "post-checkout").exists():
        return None
    head = checkout.head()
    return command(checkout, "post-checkout", "0" * len(head), head, "1")


def pre_push(checkout: Repo, remote: str, url: str, branch: str, commit: str, pushed: str) -> str | None:
    ref = f"refs/heads/{branch}"
    return command(
        checkout, "pre-push", remote, url, stdin=f"{ref} {commit} {ref} {pushed or '0' * len(commit)}\n"
    )
