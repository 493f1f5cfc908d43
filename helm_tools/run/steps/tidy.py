"""Clears up after a run that stops or ends. Nothing is removed before it is saved."""

import contextlib
import shutil
from collections.abc import Callable

from helm_tools.chat import claims
from helm_tools.git import clones, remote, submodules
from helm_tools.git.snapshot import snapshot
from helm_tools.run.core import events as e
from helm_tools.run.core.state import ENDED, State
from helm_tools.run.steps import prepare
from helm_tools.run.steps.publish import ended_on_forge
from helm_tools.run.stored import news, registry
from helm_tools.run.work import Work
from helm_tools.run.workplace import change
from helm_tools.sandbox.mounts import home_beside
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from helm_tools.store import events, facts

TEARDOWN_SECONDS = 300


def tidy(work: Work) -> None:
    """Then the person is told. A failure here is logged, and changes nothing about how the run ended."""
    work.reload()
    _attempt(work, _leave_queue)
    run, steps = work.run, [tear_down]
    if run.state in ENDED:
        claims.release_all(run.id)
        steps += [_keep_work] if run.state is State.CANCELLED else [_remove_all, _delete_pushed_branch]
    for step in steps:
        _attempt(work, step)
    news.notify(run)
    facts.drop(registry.UNTIDY, run.id)


def _attempt(work: Work, step: Callable[[Work], None]) -> None:
    try:
        step(work)
    except (HelmError, OSError) as error:
        events.append(work.run.id, "untidy", f"could not tidy up: {error}")


def _leave_queue(work: Work) -> None:
    """Or the forge would merge what the person has just stopped. It may have done so already."""
    run = work.run
    stopped = run.state in (State.PAUSED, State.CANCELLED) and (run.enqueued or run.stage is Stage.MERGE)
    if stopped and run.pull and work.forge and (work.forge.leave_queue(run.pull.number) or run.enqueued):
        work.apply(e.Dequeued())
        ended_on_forge(work, work.forge.pull(run.pull.number))


def tear_down(work: Work) -> None:
    command = work.run.packet.teardown_command
    if command and work.run.needs_teardown:
        if not work.folders.worktree.exists():
            prepare.ensure_worktree(work)
            work.furnish(work.worktree)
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
    landed = tip == run.base or (run.state is not State.CANCELLED and tip in (run.pushed or run.head, None))
    dirty = False
    if (folders.worktree / ".git").exists():
        for inner in submodules.unsaved(worktree):
            message = f"the submodule at {inner} holds work that is nowhere else"
            raise HelmError(message, "push or discard it, then run `helmctl clean`", code="submodule")
        dirty = bool(change.uncommitted(run, worktree)) or worktree.head() != tip
        if dirty:
            snapshot(repo, worktree, ref)
    sandboxes = (home_beside(folders.temp), folders.temp / "caches")  # parts of these are read-only
    for path in (folders.worktree, folders.proof_checkout, *sandboxes):
        if clones.has_remains(path):
            clones.remove(repo, path)
    shutil.rmtree(folders.temp, ignore_errors=True)
    folders.remove_overlays()
    if tip and landed:
        if run.pushed:  # a squash leaves these commits on no branch, and receipts name them
            repo.git("update-ref", f"refs/helm/merged/{run.id}", tip)
        if repo.is_ancestor(f"refs/heads/{run.branch}", tip):  # else the person has added to it
            repo.attempt("branch", "-D", run.branch)
        repo.git("update-ref", "-d", run.branch_ref)
    places = [f"its commits are on the branch {run.branch}"] if tip and not landed else []
    return "; ".join(places + ([f"its uncommitted files are in {ref}"] if dirty else []))


def _delete_pushed_branch(work: Work) -> None:
    run = work.run
    if work.forge and run.pushed and not run.local_branch:
        work.forge.delete_branch(run.packet.branch_name, run.pushed)
        with contextlib.suppress(HelmError):
            remote.fetch(work.repo, run.packet.pr_target)  # so that the merged commit can be read here
