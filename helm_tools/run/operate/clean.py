"""Removes the worktrees of runs that have ended, copies of Helm that no run uses, and old logs."""

import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from helm_tools.proof import receipts
from helm_tools.run.core.state import ACTIVE, ENDED
from helm_tools.run.steps.tidy import remove_worktrees, tear_down
from helm_tools.run.stored import lock, registry, storage
from helm_tools.run.stored.folders import Folders
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import PACKAGE, for_checkouts, state_subdir

UNUSED_SECONDS = 24 * 3600
KEPT_SECONDS = 14 * 24 * 3600
_CHECKOUT = re.compile(r"checkout-\d+-\w{8}")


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


def prune_logs(*, dry_run: bool) -> list[Path]:
    """The old folders of `helmctl prove` and `helmctl review`, except any that a run's receipt names."""
    named = {log.parent for log in receipts.logs_of_runs()}
    folders = [*state_subdir("proofs").iterdir(), *state_subdir("reviews").iterdir()]
    # A checkout may be in use. The next proof removes one that is not.
    old = [f for f in folders if f not in named and not _CHECKOUT.fullmatch(f.name) and _is_old(f)]
    if not dry_run:
        for folder in old:
            receipts.forget_logs_in(folder)
            for each in (for_checkouts(folder), folder):
                shutil.rmtree(each, ignore_errors=True)
    return old


def _is_old(folder: Path) -> bool:
    try:
        touched = max(path.lstat().st_mtime for path in (folder, *folder.iterdir()))
    except OSError:  # no folder, or in use at this moment
        return False
    return time.time() - touched > KEPT_SECONDS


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
                return Cleaned(run_id, worktree, True, remove_worktrees(work))
        except HelmError as error:
            return Cleaned(run_id, worktree, False, f"its work could not be saved first: {error.message}")
