"""Where one run's files live, under the state folder."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from helm_tools.shared.paths import state_subdir


def temp_for(root: Path) -> Path:
    """Not under `root`: a socket's path must be short, and suites put sockets here."""
    return Path(os.path.realpath("/tmp"), f"helm-{hashlib.sha256(os.fsencode(root)).hexdigest()[:10]}")


@dataclass(frozen=True)
class Folders:
    root: Path

    @classmethod
    def of(cls, run_id: str) -> "Folders":
        return cls(state_subdir("runs", run_id))

    @property
    def worktree(self) -> Path:
        return self.root / "worktree"

    @property
    def proof_checkout(self) -> Path:
        return self.root / "proof"

    @property
    def artifacts(self) -> Path:
        return self.made("artifacts")

    @property
    def logs(self) -> Path:
        return self.made("logs")

    @property
    def git_settings(self) -> Path:
        return self.made("git")

    @property
    def temp(self) -> Path:
        folder = temp_for(self.root)
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder if folder.lstat().st_uid == os.getuid() else self.made("tmp")

    def made(self, name: str) -> Path:
        (self.root / name).mkdir(mode=0o700, exist_ok=True)
        return self.root / name
