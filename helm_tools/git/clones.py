"""Checkouts in repositories of Helm's own, so that nothing done in one can change the person's.

A clone reads the person's objects in place, as git's alternates, and writes only its own. That costs no
copy on any file system, works for a shallow source, and shows the clone each commit that Helm fetches.
"""

import contextlib
import hashlib
import os
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from helm_tools.git import hooks, lfs, remote
from helm_tools.git.repo import SOURCE_FILE, Repo
from helm_tools.git.settings import Values
from helm_tools.shared.paths import state_subdir

MOST_WORKERS = 8  # that write a checkout's files; git itself uses one

# Keys that describe the person's checkout or its file system, and would be wrong for another.
_LAYOUT = (
    *("core.bare", "core.worktree", "core.repositoryformatversion", "core.sparsecheckout*", "index.sparse"),
    *("core.filemode", "core.ignorecase", "core.symlinks", "core.precomposeunicode", "core.hookspath"),
    *("core.splitindex", "core.ignorestat", "lfs.storage", "extensions.*", "include.*", "includeif.*"),
    *("branch.*", "remote.*.mirror"),
)
# Each would start a process that outlives the command.
_NO_DAEMONS: Values = {"core.fsmonitor": ["false"], "gc.auto": ["0"], "maintenance.auto": ["false"]}
# What git and the encrypting filters (git-crypt, transcrypt, git-agecrypt) keep beside the config.
_FILES = ("info/exclude", "info/attributes", "shallow", "git-crypt", "crypt", "git-agecrypt")


def add(source: Repo, path: Path, commit: str, branch: str | None = None) -> Repo:
    """The whole tree of `commit`, in place of whatever is at `path`, with the person's git settings.

    With `branch`, it is on that branch, which tracks nothing: a bare push cannot land on the target.
    """
    remove(source, path)
    path.mkdir(parents=True)
    commit = source.git("rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}")
    clone, git_dir = Repo(path), path / ".git"
    kind = "--object-format=" + ("sha256" if len(commit) == 64 else "sha1")
    clone.git("init", "--quiet", "--template=", kind, env={"GIT_DEFAULT_REF_FORMAT": "files"})
    (git_dir / SOURCE_FILE).write_bytes(bytes(source.project) + b"\0" + bytes(source.common_dir))
    settings = _carry_settings(source, clone)
    shared = _downloads(source) if _is_partial(settings) else None
    stores = [*object_stores(source), *filter(None, [shared])]
    (git_dir / "objects/info/alternates").write_bytes(b"".join(bytes(each) + b"\n" for each in stores))
    _carry_files(source, git_dir)
    _carry_refs(source, git_dir, commit, branch)

    workers = settings.get("checkout.workers", [None])[-1] or min(os.cpu_count() or 1, MOST_WORKERS)
    check_out = ("-c", f"checkout.workers={workers}", "reset", "--quiet", "--hard", "--no-recurse-submodules")
    if (done := remote.contact(clone, *check_out)).code:  # a partial clone and Git LFS download here
        raise remote.failure(f"check out {commit:.7}", done)
    if shared:
        for file in sorted(git_dir.glob("objects/pack/*"), key=lambda each: each.suffix == ".idx"):
            shutil.move(file, shared / "pack" / file.name)  # git takes a pack as whole once it has an index
    hooks.copy(source, clone)
    return clone


def object_stores(repo: Repo) -> list[Path]:
    """Its own and those that it borrows. Git follows a chain of these; Git LFS and the sandbox do not."""
    own = repo.common_dir / "objects"
    listed = own / "info/alternates"
    lines = os.fsdecode(listed.read_bytes()).splitlines() if listed.is_file() else []
    return [own, *((own / line).resolve() for line in lines if line and (own / line).is_dir())]


def _carry_settings(source: Repo, clone: Repo) -> Values:
    """Write in the clone's config what git would not find there by itself. Returns the person's settings."""
    theirs, known = dict(source.settings.in_files), clone.settings.in_files
    if promisor := theirs.get("extensions.partialclone"):
        theirs[f"remote.{promisor[-1]}.promisor"] = ["true"]
    lines = []
    for key, values in (theirs | _NO_DAEMONS).items():
        if any(fnmatchcase(key, pattern) for pattern in _LAYOUT):
            continue
        inherited = known.get(key, [])
        for value in values[len(inherited) :] if values[: len(inherited)] == inherited else values:
            is_address = fnmatchcase(key, "remote.*url") and value and value.startswith(".")
            lines.append(setting(key, os.path.normpath(source.path / str(value)) if is_address else value))
    with (clone.path / ".git/config").open("a", encoding="utf-8", errors="surrogateescape") as config:
        config.writelines(lines)
    return theirs


def setting(key: str, value: str | None) -> str:
    """One entry of a git config file."""
    section, _, rest = key.partition(".")
    subsection, dot, name = rest.rpartition(".")
    heading = f"[{section} {_quoted(subsection)}]" if dot else f"[{section}]"
    return f"{heading}\n\t{name}\n" if value is None else f"{heading}\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _is_partial(settings: Values) -> bool:
    return any(fnmatchcase(key, "remote.*.promisor") for key in settings)


def _downloads(source: Repo) -> Path:
    """What a partial clone lacks is downloaded once, and kept out of the repository that chose to lack it."""
    name = hashlib.sha256(bytes(source.common_dir)).hexdigest()[:12]
    return state_subdir("objects", name, "pack").parent


def _carry_files(source: Repo, git_dir: Path) -> None:
    (git_dir / "info").mkdir(exist_ok=True)
    for name in _FILES:
        for theirs in (source.common_dir / name, source.git_dir / name):
            if theirs.is_dir():
                shutil.copytree(theirs, git_dir / name, dirs_exist_ok=True)
            elif theirs.is_file():
                shutil.copyfile(theirs, git_dir / name)


def _carry_refs(source: Repo, git_dir: Path, commit: str, branch: str | None) -> None:
    """Builds ask for the latest tag, and linters for the difference from `origin/main`."""
    spaces = ("refs/heads", "refs/remotes", "refs/tags")
    listed = source.git("for-each-ref", "--format=%(refname) %(objectname)", *spaces)
    refs = dict(line.split(" ") for line in listed.split("\n") if line)
    refs |= {f"refs/heads/{branch}": commit} if branch else {}
    (git_dir / "packed-refs").write_bytes(os.fsencode("".join(f"{at} {ref}\n" for ref, at in refs.items())))
    (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: refs/heads/{branch}\n" if branch else f"{commit}\n"))


def bring_back(source: Repo, clone: Repo, commit: str, ref: str | None = None) -> None:
    """Give the person's repository a commit that was made in the clone, and point a ref of Helm's at it."""
    if clone.common_dir != source.common_dir:  # a run that 0.1.0 began works in a linked worktree
        lfs.copy_objects(clone, source)
        allowed = ("-c", "protocol.version=2", "-c", "protocol.file.allow=always")
        source.git(*allowed, "fetch", "--quiet", *remote.FETCH_ONLY, str(clone.path), commit)
    if ref:
        (source.common_dir / f"{ref}.lock").unlink(missing_ok=True)  # only a killed Helm can have left one
        source.git("update-ref", "--create-reflog", ref, commit)


def remove(source: Repo, path: Path) -> None:
    doomed = _doomed(path)
    if path.exists():  # renamed first, as half a checkout would pass for one with deleted files
        _delete(doomed)
        path.rename(doomed)
    if (source.common_dir / "worktrees").is_dir():
        with source.lock():  # `git worktree prune` would also forget the person's unmounted ones
            source.attempt("worktree", "remove", "--force", "--force", str(path))
    _delete(doomed)


def has_remains(path: Path) -> bool:
    """Whether the checkout is there, or its removal was cut short."""
    return path.exists() or _doomed(path).exists()


def _doomed(path: Path) -> Path:
    return path.with_name(f"{path.name}.removed")


def _delete(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        try:
            shutil.rmtree(folder)
        except PermissionError:  # Go's module cache, for one, is read-only
            for inner in (folder, *folder.rglob("*")):
                if inner.is_dir() and not inner.is_symlink():
                    inner.chmod(0o700)
            shutil.rmtree(folder)
