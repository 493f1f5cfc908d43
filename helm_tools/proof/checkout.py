"""The proof's own checkout. Between cells it is wiped of everything but its dependencies."""

from pathlib import Path

import pathspec

from helm_tools.git import clones
from helm_tools.git.repo import Repo
from helm_tools.languages import LANGUAGES
from helm_tools.shared.text import readable

DEPENDENCIES = tuple(name for language in LANGUAGES for name in language.dependency_folders)
_NOT_BUILT = pathspec.GitIgnoreSpec.from_lines([*DEPENDENCIES, "__pycache__"])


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

    def remove(self) -> None:
        if self._tree or self.path.exists():
            clones.remove(self._repo, self.path)
        self._tree = None
