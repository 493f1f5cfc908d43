"""A copy of the person's checkout whose every remote is a scratch repository."""

import shutil
from pathlib import Path

from helm_tools.git import clones, lfs, remote
from helm_tools.git.repo import SOURCE_FILE, Repo
from helm_tools.run.change import target_commit
from helm_tools.run.ignored_files import INCLUDE, included_files
from helm_tools.shared.errors import HelmError

# What a run reads in the person's checkout, whether git has it or not.
_LOCAL = (INCLUDE, "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/settings*.json", ".claude/rules/**/*.md")


def last_known(theirs: Repo, target: str) -> str:
    names = (f"refs/remotes/{theirs.remote}/{target}", f"refs/heads/{target}")
    return next(filter(None, map(theirs.commit, names)), "HEAD")


def copy_project(theirs: Repo, path: Path, target: str, origin: Path) -> None:
    """It holds the target as their remote has it now. That is only read, and so is their repository."""
    copy = clones.add(theirs, path, last_known(theirs, target), target)
    (copy.common_dir / SOURCE_FILE).unlink()  # or the run would take theirs for its project
    commit = target_commit(copy, target, on_forge=False)
    if (done := remote.contact(copy, "reset", "--quiet", "--hard", "--no-recurse-submodules", commit)).code:
        raise remote.failure(f"check out {commit:.7}", done)
    lfs.fill(copy)
    copy.git("submodule", "--quiet", "init")  # a relative address starts from the real remote's
    if (theirs.common_dir / "modules").is_dir():
        (copy.common_dir / "modules").symlink_to(theirs.common_dir / "modules")  # only borrowed from
    _copy_local_files(theirs, copy)
    _make_origin(copy, origin, target, commit)
    _redirect(copy, origin)


def _copy_local_files(theirs: Repo, copy: Repo) -> None:
    roots = dict.fromkeys([theirs.project, theirs.path])
    local = {
        str(f.relative_to(root)): f
        for root in roots
        for each in _LOCAL
        for f in root.glob(each)
        if f.is_file()
    }
    for name, file in (included_files(theirs) | local).items():
        twin = copy.path / name
        if twin.resolve() == twin:  # a committed link could lead anywhere
            twin.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, twin)
            with (copy.common_dir / "info/exclude").open("a", errors="surrogateescape") as ignored:
                ignored.write(f"\n/{name}\n")


def _make_origin(copy: Repo, origin: Path, target: str, commit: str) -> None:
    """It borrows the copy's objects, so it costs nothing however long the history is."""
    kind = copy.git("rev-parse", "--show-object-format")
    copy.git("init", "--quiet", "--bare", "--template=", f"--object-format={kind}", "-b", target, str(origin))
    (origin / "objects/info/alternates").write_bytes(
        b"".join(bytes(each) + b"\n" for each in clones.object_stores(copy))
    )
    for name in ("shallow", "lfs"):
        if (copy.common_dir / name).exists():
            (origin / name).symlink_to(copy.common_dir / name)
    bare = Repo(origin)
    bare.git("config", "core.hooksPath", str(origin / "hooks"))  # a forge runs none of the person's
    bare.git("update-ref", f"refs/heads/{target}", commit)


def _redirect(copy: Repo, origin: Path) -> None:
    for name in copy.git("remote").split() or ["origin"]:
        copy.attempt("config", "--unset-all", f"remote.{name}.pushurl")
        copy.git("config", "--replace-all", f"remote.{name}.url", str(origin))
        if set(copy.git("remote", "get-url", "--push", "--all", name).splitlines()) != {str(origin)}:
            message = f"your global git config would send the rehearsal's push to the real {name}"
            raise HelmError(message, f"move its remote.{name} settings into the repository's own config")
    for key in ("lfs.url", "lfs.pushurl"):  # these outrank .lfsconfig
        copy.git("config", "--replace-all", key, origin.as_uri())
