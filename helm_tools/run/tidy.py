"""Clears up after a run that stops or ends. Nothing is removed before it is saved."""

import contextlib
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from helm_tools.chat import claims
from helm_tools.git import clones, remote, submodules
from helm_tools.git.snapshot import snapshot
from helm_tools.proof import receipts
from helm_tools.run import change, lock, news, registry, signed_proof, stacks, storage
from helm_tools.run import events as e
from helm_tools.run.folders import Folders
from helm_tools.run.pulls import ended_on_forge
from helm_tools.run.state import ACTIVE, ENDED, State
from helm_tools.run.work import Work
from helm_tools.run.worktree import ensure_worktree
from helm_tools.sandbox.mounts import home_beside
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import PACKAGE, for_checkouts, state_subdir
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Stop
from helm_tools.store import events, facts

TEARDOWN_SECONDS = 300
UNUSED_SECONDS = 24 * 3600
KEPT_SECONDS = 14 * 24 * 3600
_WOULD = "would save its work, and remove its worktree"
_CHECKOUT = re.compile(r"checkout-\d+-\w{8}")


def tidy(work: Work) -> None:
    """Then the person is told. A failure here is logged, and changes nothing about how the run ended."""
    work.reload()
    _attempt(work, _leave_queue)
    run, steps = work.run, [tear_down]
    if run.state in ENDED:
        claims.release_all(run.id)
        steps += [_keep_work] if run.state is State.CANCELLED else [_remove_all, _delete_pushed_branch]
    for step in (*steps, stacks.wake, signed_proof.sign):
        _attempt(work, step)
    news.notify(run)
    facts.drop(registry.UNTIDY, run.id)


def _attempt(work: Work, step: Callable[[Work], object]) -> None:
    try:
        step(work)
    except (HelmError, OSError) as error:
        events.append(work.run.id, "untidy", f"could not tidy up: {error}")


def _leave_queue(work: Work) -> None:
    """Or the forge would merge what the person has just stopped. It may have done so already."""
    run = work.run
    stopped = run.state in (State.PAUSED, State.CANCELLED) and (
        run.candidate.enqueued or run.stage is Stage.MERGE
    )
    if (
        stopped
        and run.published.pull
        and work.forge
        and (work.forge.leave_queue(run.published.pull.number) or run.candidate.enqueued)
    ):
        work.apply(e.Dequeued())
        ended_on_forge(work, work.forge.pull(run.published.pull.number))


def tear_down(work: Work) -> None:
    command = work.run.packet.teardown_command
    if command and work.run.checkout.needs_teardown:
        if not work.folders.worktree.exists():
            ensure_worktree(work)
            work.populate_checkout(work.worktree)
        ran = work.run_command(command, "teardown", TEARDOWN_SECONDS, lambda: False)
        events.append(
            work.run.id, "teardown", "torn down" if ran.ok else f"teardown_command failed: {ran.tail}"
        )
        work.apply(e.TornDown())
    if work.folders.proof_checkout.exists() and (command or work.run.state in ENDED):
        work.prover().close()


def _keep_work(work: Work) -> None:
    if (work.folders.worktree / ".git").exists():
        work.save_branch()
        snapshot(work.repo, work.worktree, work.run.snapshot_ref)


def _remove_all(work: Work) -> None:
    kept = remove_worktrees(work)
    if kept:
        events.append(work.run.id, "kept", kept)


def remove_worktrees(work: Work) -> str:
    """Says where work went that is not on the target, if there was any."""
    run, repo, folders, worktree = work.run, work.repo, work.folders, work.worktree
    tip, ref = work.save_branch() if run.base else None, run.snapshot_ref
    landed = tip == run.base or (
        run.state is not State.CANCELLED and tip in (run.published.pushed or run.head, None)
    )
    dirty = False
    if (folders.worktree / ".git").exists():
        for inner in submodules.unsaved(worktree):
            message = f"the submodule at {inner} holds work that is nowhere else"
            raise HelmError(message, "push or discard it, then run `helmctl clean`", code=Stop.SUBMODULE)
        dirty = bool(change.uncommitted(run, worktree)) or worktree.head() != tip
        if dirty:
            snapshot(repo, worktree, ref)
    sandboxes = (home_beside(folders.temp), folders.temp / "caches")  # parts of these are read-only
    for path in (folders.worktree, folders.proof_checkout, folders.scratch, *sandboxes):
        if clones.has_remains(path):
            clones.remove(repo, path)
    shutil.rmtree(folders.temp, ignore_errors=True)
    folders.remove_overlays()
    if tip and landed:
        if run.published.pushed:  # a squash leaves these commits on no branch, and receipts name them
            repo.git("update-ref", f"refs/helm/merged/{run.id}", tip)
        if repo.is_ancestor(f"refs/heads/{run.branch}", tip):  # else the person has added to it
            repo.attempt("branch", "-D", run.branch)
        repo.git("update-ref", "-d", run.branch_ref)
    places = [f"its commits are on the branch {run.branch}"] if tip and not landed else []
    return "; ".join(places + ([f"its uncommitted files are in {ref}"] if dirty else []))


def _delete_pushed_branch(work: Work) -> None:
    run = work.run
    if work.forge and run.published.pushed and not run.local_branch:
        work.forge.delete_branch(run.packet.branch_name, run.published.pushed)
        with contextlib.suppress(HelmError):
            remote.fetch(work.repo, run.packet.pr_target)  # so that the merged commit can be read here


@dataclass(frozen=True)
class Cleaned:
    id: str
    worktree: str
    removed: bool
    note: str  # where its work went, or why it stays

    @property
    def line(self) -> str:
        if self.note == _WOULD:
            return f"{self.note}: {self.worktree}"
        return f"{'removed' if self.removed else 'kept'} its worktree" + (
            f"; {self.note}" if self.note else ""
        )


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
        return Cleaned(run_id, worktree, False, _WOULD)
    with lock.taken(run_id, patience=5) as held:
        if held is None:
            return Cleaned(run_id, worktree, False, "its supervisor is still tidying up")
        try:
            with Work(run_id) as work:
                tear_down(work)  # its supervisor may have died before it could
                return Cleaned(run_id, worktree, True, remove_worktrees(work))
        except HelmError as error:
            return Cleaned(run_id, worktree, False, f"its work could not be saved first: {error.message}")
