"""Where one run's files live."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from helm_tools.shared import overlay
from helm_tools.shared.paths import checkouts_dir, for_checkouts, state_dir, state_subdir

_APART = "checkouts-apart"  # a run that 0.1.0 began lacks this file, and keeps its paths


def temp_for(root: Path) -> Path:
    """Not under `root`: a socket's path must be short, and suites put sockets here."""
    return Path(os.path.realpath("/tmp"), f"helm-{hashlib.sha256(os.fsencode(root)).hexdigest()[:10]}")


@dataclass(frozen=True)
class Folders:
    root: Path

    @classmethod
    def of(cls, run_id: str) -> "Folders":
        is_new = not (state_dir() / "runs" / run_id).exists()
        root = state_subdir("runs", run_id)
        if is_new and checkouts_dir() != state_dir():
            (root / _APART).touch()
        return cls(root)

    @property
    def checkouts(self) -> Path:
        return for_checkouts(self.root) if (self.root / _APART).exists() else self.root

    @property
    def worktree(self) -> Path:
        return self.checkouts / "worktree"

    @property
    def proof_checkout(self) -> Path:
        return self.checkouts / "proof"

    @property
    def scratch(self) -> Path:
        return self.checkouts / "scratch"

    @property
    def artifacts(self) -> Path:
        return self.made("artifacts")

    @property
    def logs(self) -> Path:
        return self.made("logs")

    @property
    def suite_output(self) -> Path:
        """Of Helm's run for an agent, who may read here and not write."""
        return self.made("suite")

    @property
    def git_settings(self) -> Path:
        return self.made("git")

    @property
    def temp(self) -> Path:
        folder = temp_for(self.root)
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder if folder.lstat().st_uid == os.getuid() else for_checkouts(self.made("tmp"))

    def remove_overlays(self) -> None:
        for checkout in (self.worktree, self.proof_checkout, self.scratch):
            shutil.rmtree(overlay.beside(checkout), ignore_errors=True)

    def made(self, name: str) -> Path:
        (self.root / name).mkdir(mode=0o700, exist_ok=True)
        return self.root / name
