"""Keeps what set-up built, for each later tree in which the files that it read are the same.

Access times show what it read. In any doubt every file counts, since a stale build could pass for new code.
"""

import contextlib
import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from helm_tools.git.repo import Repo
from helm_tools.proof.files import is_dependency_file, is_test_file

MOST_BYTES = 500 << 20
_COPIES = ".git/helm-built"
_GIT = ".git/HEAD"  # whatever asks git anything reads this
_VERSION_FILE = re.compile(r"(?:^|/)_*(?:\w+_)?version_*(?:\.\w+)?$", re.IGNORECASE)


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


def keep(repo: Repo, checkout: Path, commit: str, names: list[str], used: set[str] | None) -> Built | None:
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
