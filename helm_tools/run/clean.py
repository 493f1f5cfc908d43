"""Removes the worktrees of runs that have ended, and the copies of Helm that no run uses."""

import shutil
import time
from dataclasses import dataclass

from helm_tools.run import lock, registry, storage
from helm_tools.run.folders import Folders
from helm_tools.run.state import ACTIVE, ENDED
from helm_tools.run.tidy import remove_worktrees, tear_down
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import PACKAGE, state_subdir

UNUSED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Cleaned:
    id: str
    worktree: str
    removed: bool
    note: str  # where its work went, or why it stays


def clean(run_ids: list[str], *, dry_run: bool) -> list[Cleaned]:
    chosen = run_ids or registry.ids_in(*ENDED)
    found = [_clean(each, dry_run) for each in chosen if Folders.of(each).worktree.exists()]
    if not dry_run and not registry.ids_in(*ACTIVE):
        for copy in state_subdir("runtime").iterdir():
            if copy != PACKAGE.parent and time.time() - copy.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(copy, ignore_errors=True)
    return found


def _clean(run_id: str, dry_run: bool) -> Cleaned:
    run, worktree = storage.load(run_id), str(Folders.of(run_id).worktree)
    if run.state not in ENDED:
        return Cleaned(run_id, worktree, False, f"it is {run.state}; `helmctl cancel {run_id}` ends it")
    if dry_run:
        return Cleaned(run_id, worktree, False, "it would be saved, then removed")
    with lock.taken(run_id, patience=5) as held:
        if held is None:
            return Cleaned(run_id, worktree, False, "its supervisor is still tidying up")
        try:
            with Work(run_id) as work:
                tear_down(work)  # its supervisor may have died before it could
                return Cleaned(run_id, worktree, True, remove_worktrees(work.run, work.repo))
        except HelmError as error:
            return Cleaned(run_id, worktree, False, f"its work could not be saved first: {error.message}")
