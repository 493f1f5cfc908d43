"""Makes the commits that the mixed cells check out. They are on no branch, so git collects them in time."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import HELM_IDENTITY


@dataclass(frozen=True)
class Entry:
    """A path's content in one commit."""

    mode: str
    blob: str

    @property
    def exists(self) -> bool:
        return int(self.mode, 8) != 0

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


def differences(repo: Repo, base: str, head: str) -> dict[str, tuple[Entry, Entry]]:
    """Each changed path, before and after."""
    fields = repo.names("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, head)
    found = {}
    for description, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = description.lstrip(":").split()
        found[path] = (Entry(old_mode, old_blob), Entry(new_mode, new_blob))
    return found


def renames(repo: Repo, base: str, head: str) -> dict[str, str]:
    """The new path of each file that moved."""
    fields = repo.names("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", base, head)
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def stored(repo: Repo, mode: str, text: str) -> Entry:
    return Entry(mode, repo.git("hash-object", "-w", "--stdin", stdin=text))


def mixed(repo: Repo, commit: str, entries: Mapping[str, Entry]) -> str:
    """A child of `commit` with these paths replaced or removed."""
    if not entries:
        return commit
    removals_first = sorted(entries.items(), key=lambda item: item[1].exists)
    listing = "".join(f"{entry.mode} {entry.blob}\t{path}\0" for path, entry in removals_first)
    with tempfile.TemporaryDirectory(prefix="helm-index-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        own_index = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
        repo.git(*own_index, "read-tree", commit, env=env)
        repo.git(*own_index, "update-index", "-z", "--index-info", stdin=listing, env=env)
        tree = repo.git(*own_index, "write-tree", env=env)
    # With its parent's message, a suite that reads the history sees nothing odd.
    message = repo.git("log", "-1", "--no-show-signature", "--format=%B", commit)
    return repo.git("commit-tree", "--no-gpg-sign", "-p", commit, tree, stdin=message, env=HELM_IDENTITY)
