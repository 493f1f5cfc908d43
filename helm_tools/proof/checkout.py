"""The proof's own checkout. Between cells it is wiped of everything but its dependencies.

What set-up built is kept for each later tree in which the files that it read are the same. Access times
show what it read. In any doubt every file counts, since a stale build could pass for new code.
"""

import contextlib
import hashlib
import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pathspec

from helm_tools.git import clones
from helm_tools.git.repo import Repo
from helm_tools.languages import LANGUAGES
from helm_tools.proof.files import is_dependency_file, is_test_file
from helm_tools.shared.overlay import beside
from helm_tools.shared.text import readable

DEPENDENCIES = tuple(name for language in LANGUAGES for name in language.dependency_folders)
_NOT_BUILT = pathspec.GitIgnoreSpec.from_lines([*DEPENDENCIES, "__pycache__"])
MOST_BYTES = 500 << 20
_COPIES = ".git/helm-built"
_GIT = ".git/HEAD"  # whatever asks git anything reads this
_VERSION_FILE = re.compile(r"(?:^|/)_*(?:\w+_)?version_*(?:\.\w+)?$", re.IGNORECASE)


def _is_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


class Checkout:
    def __init__(self, repo: Repo, path: Path) -> None:
        self._repo = repo
        self.path = path
        self._tree: Repo | None = None

    def show(self, commit: str, *, keep_dependencies: bool) -> bool:
        """Make the checkout hold this commit, and nothing that an earlier cell left. Were they kept?"""
        if self._tree and keep_dependencies and self._wipe(self._tree, commit):
            return True
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._tree = clones.add(self._repo, self.path, commit)
        return False

    @property
    def whole(self) -> bool:
        """Without its `.git` folder, git would act on whichever repository lies above."""
        return self._tree is not None and (self.path / ".git" / "HEAD").is_file()

    def _wipe(self, tree: Repo, commit: str) -> bool:
        if not self.whole:
            return False
        kept = [*DEPENDENCIES, *(name for language in LANGUAGES for name in language.prune_caches(self.path))]
        steps = [
            ("update-ref", "--no-deref", "HEAD", commit),  # a suite may have checked out a branch
            ("reset", "--quiet", "--hard", "--no-recurse-submodules"),
            ("clean", "-qffdx", *(f"--exclude={name}" for name in kept)),
        ]
        return not any(tree.attempt(*step).code for step in steps)

    def changes(self) -> tuple[str, ...]:
        """The tracked files that differ from the commit."""
        return tuple(self._status("--untracked-files=no"))

    def blobs(self) -> dict[str, str]:
        """Git's hash of each tracked file that differs from the commit, or "" if it is no longer a file."""
        hashes = dict.fromkeys(self.changes(), "")
        files = [name for name in hashes if "\n" not in name and _is_file(self.path / name)]
        if self._tree and files:
            listing = "".join(f"./{name}\n" for name in files)
            found = self._tree.git("hash-object", "--no-filters", "--stdin-paths", stdin=listing)
            hashes.update(zip(files, found.split(), strict=True))
        return hashes

    def additions(self) -> set[str]:
        """Like `products`, but a new folder is one name, and counts even if it is empty."""
        found = self._tree.names("ls-files", "-z", "--others", "--directory") if self._tree else []
        return {name for name in found if not _NOT_BUILT.match_file(name)}

    def untracked(self) -> tuple[str, ...]:
        """The products that git does not ignore, such as a lock file that the project does not keep."""
        found = self._status("--untracked-files=all", kind="??")
        return tuple(name for name in found if not _NOT_BUILT.match_file(name))

    def products(self) -> set[str]:
        """Whatever is here and not in the commit, other than dependencies."""
        entries = self._status("--untracked-files=all", "--ignored=matching")
        return {name for name in entries if not _NOT_BUILT.match_file(name)}

    def _status(self, *options: str, kind: str = "") -> list[str]:
        if not (self._tree and self.whole):
            return []
        listed = self._tree.attempt("status", "--porcelain", "-z", "--no-renames", *options).out
        return [readable(entry[3:]) for entry in listed.split("\0") if entry and entry.startswith(kind)]

    def seal(self) -> str:
        """Any write here or in the overlay changes it, as no program can set a file's change time back."""
        seen = hashlib.sha256()
        for top in (self.path, beside(self.path)):
            for folder, folders, names in os.walk(top):
                for name in (".", *folders, *names):
                    with contextlib.suppress(OSError):
                        stat = os.lstat(f"{folder}/{name}")
                        seen.update(ascii((folder, name, stat.st_ino, stat.st_ctime_ns)).encode())
        return seen.hexdigest()

    def remove(self) -> None:
        if self._tree or self.path.exists():
            clones.remove(self._repo, self.path)
        self._tree = None


class Reads:
    """Which tracked files are read or touched, and which folders listed, from now on."""

    def __init__(self, checkout: Path, files: Collection[str]) -> None:
        self._checkout = checkout
        folders = {str(folder) for name in files for folder in PurePosixPath(name).parents}
        self._marks = {name: self._mark(name) for name in (*files, *folders, _GIT)}
        self._folders = folders

    def _mark(self, name: str) -> int | None:
        """Most systems record a read only if the last one is older than the last write."""
        path = self._checkout / name
        with contextlib.suppress(OSError):
            os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)
            return path.lstat().st_ctime_ns
        return None

    def _was_used(self, name: str) -> bool:
        with contextlib.suppress(OSError):
            now = (self._checkout / name).lstat()
            return bool(now.st_atime_ns) or (
                name not in self._folders and now.st_ctime_ns != self._marks[name]
            )
        return True

    def used(self) -> set[str] | None:
        """None on a file system that does not record reads."""
        found = set(filter(self._was_used, self._marks))
        with contextlib.suppress(OSError):
            for name, read in ((_GIT, Path.read_bytes), (".git", os.listdir)):
                self._mark(name)
                read(self._checkout / name)
                if not (self._checkout / name).stat().st_atime_ns:
                    return None
            return found
        return None


@dataclass(frozen=True)
class Built:
    """One set-up's products. With no `inputs`, they serve only the very same tree."""

    checkout: Path
    commit: str
    names: tuple[str, ...]
    inputs: frozenset[str] | None

    def serves(self, repo: Repo, commit: str) -> bool:
        fields = repo.names("diff-tree", "-r", "-z", "--no-renames", "--name-status", self.commit, commit)
        return not any(map(self._matters, fields[::2], fields[1::2]))

    def _matters(self, status: str, path: str) -> bool:
        if self.inputs is None or path in self.inputs:
            return True
        if status == "M":
            return (self.checkout / path).is_dir()  # a submodule, whose files were not watched
        # To ask whether a file exists leaves no trace.
        return not is_test_file(path) or any(str(each) in self.inputs for each in PurePosixPath(path).parents)

    def restore(self) -> bool:
        """As set-up left them, whatever the suite has since done to them."""
        return _copy(self.names, self.checkout / _COPIES, self.checkout)


def read_by_set_up(checkout: Path, commit: str, used: set[str] | None) -> Built:
    """What it installed serves the trees that this does. Git can hand it any source unread."""
    return Built(checkout, commit, (), None if used is None or _GIT in used else frozenset(used))


def keep_built(
    repo: Repo, checkout: Path, commit: str, names: list[str], used: set[str] | None
) -> Built | None:
    """None if the products are too large to be worth a copy, or cannot be copied."""
    shutil.rmtree(checkout / _COPIES, ignore_errors=True)
    try:
        sizes = {str(path): path.lstat().st_size for name in names for path in _files_in(checkout / name)}
        inputs = None if used is None else _inputs(checkout, repo.files(commit), sizes, used)
    except OSError:
        return None
    if sum(sizes.values()) > MOST_BYTES or not _copy(names, checkout, checkout / _COPIES):
        return None
    return Built(checkout, commit, tuple(names), inputs)


def _inputs(
    checkout: Path, tracked: Collection[str], products: dict[str, int], used: set[str]
) -> frozenset[str] | None:
    if _GIT in used:
        # Git can hand over any source unread. It also reads them all, to tell whether a version is dirty.
        if not all(_VERSION_FILE.search(name) or is_dependency_file(name) for name in products):
            return None
        return frozenset(name for name in used if _tells_a_version(checkout / name))
    # A copy that shares its blocks with the original, as on APFS and Btrfs, is made without a read.
    names, sizes = set(map(posixpath.basename, products)), set(products.values()) - {0}
    copied = [n for n in tracked if posixpath.basename(n) in names or (checkout / n).lstat().st_size in sizes]
    return frozenset((*used, *copied))


def _tells_a_version(path: Path) -> bool:
    return path.is_file() and ("version" in path.name.lower() or b"version" in path.read_bytes().lower())


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _files_in(path: Path) -> Iterator[Path]:
    yield from (each for each in path.rglob("*") if not _is_folder(each)) if _is_folder(path) else [path]


def _copy(names: Collection[str], source: Path, target: Path) -> bool:
    """Times are kept, so that a build tool still sees which sources are newer."""
    try:
        for name in names:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            if _is_folder(source / name):
                shutil.copytree(source / name, target / name, symlinks=True, dirs_exist_ok=True)
            else:
                (target / name).unlink(missing_ok=True)
                shutil.copy2(source / name, target / name, follow_symlinks=False)
    except OSError:
        return False
    return True
