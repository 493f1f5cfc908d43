"""The agents' worktree: making it, setting it up, and merging other commits into it."""

import shlex
import time
from collections.abc import Iterable
from dataclasses import replace

from helm_tools.git import clones, hooks, incidental, submodules
from helm_tools.git.merging import Conflict, Refused
from helm_tools.git.snapshot import snapshot
from helm_tools.run import artifacts, change
from helm_tools.run import events as e
from helm_tools.run.record import Repair
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Stop
from helm_tools.store import events


def ensure_worktree(work: Work) -> None:
    """Make it again from the branch if it was removed."""
    run, path = work.run, work.folders.worktree
    half_made = work.folders.root / "remaking"  # its missing files would pass for the person's deletions
    if half_made.exists() or not (path / ".git").exists():
        if not half_made.exists() and path.exists() and any(path.iterdir()):
            aside = path.rename(path.with_name(f"worktree-{time.time():.0f}"))
            events.append(run.id, "kept", f"the worktree had lost its .git; its files are in {aside}")
        half_made.touch()
        tips = (work.repo.commit(ref) for ref in (run.branch_ref, f"refs/heads/{run.branch}"))
        check_out(work, next(filter(None, tips), run.head))
        work.apply(e.WorktreeRemade())
        half_made.unlink()
    artifacts.install(run.id, work.worktree)


def check_out(work: Work, commit: str) -> None:
    incidental.keep_line_endings(clones.add(work.repo, work.folders.worktree, commit, work.run.branch))
    work.save_branch()


def set_up(work: Work) -> bool:
    """Whether the worktree is ready for agents. If not, the run has escalated."""
    ensure_worktree(work)
    packet = work.run.packet
    if work.run.checkout.set_up:
        return True
    set_up_before = work.reload().checkout.needs_teardown
    # What is uncommitted by now is an agent's or the person's, unless an earlier set-up was cut short.
    before = set() if work.run.stage is Stage.PREPARE else change.dirty(work.run, work.worktree).keys()
    work.populate_checkout(work.worktree)
    if packet.setup_command and not _run_set_up(work, packet.setup_command, set_up_before):
        return False
    if packet.setup_command or hooks.post_checkout(work.worktree) or incidental.has_attributes(work.worktree):
        left = change.dirty(work.run, work.worktree, whole_folders=True)
        work.leave_out({name: tracked for name, tracked in left.items() if not _covers(name, before)})
    work.is_pristine = work.run.stage is Stage.PREPARE
    work.apply(e.SetUp())
    return True


def _covers(name: str, files: Iterable[str]) -> bool:
    return any(file == name or (name.endswith("/") and file.startswith(name)) for file in files)


def _run_set_up(work: Work, command: str, set_up_before: bool) -> bool:
    packet = work.run.packet
    work.say(f"setting up: {command}")
    limits = (packet.test_timeout_seconds, work.must_stop)
    ran = work.run_command(command, "setup", *limits)
    if not (ran.ok or ran.timed_out) and set_up_before and packet.teardown_command:
        # What an earlier set-up made, such as a database, may be in its way.
        work.run_command(packet.teardown_command, "teardown", *limits)
        ran = work.run_command(command, "setup", *limits)
    if ran.ok:
        return True
    how = "timed out" if ran.timed_out else f"exited with {ran.exit_code}"
    work.escalate(
        Stop.SETUP_FAILED,
        f"setup_command `{packet.setup_command}` {how}",
        evidence=f"```\n{ran.tail}\n```",
        next_step="fix what it reports (if the command itself is wrong, cancel and start a new run)",
    )
    return False


def take_in(work: Work, commit: str, message: str, on_conflict: Repair) -> str | None:
    """The branch's head once it holds `commit`. None if an agent must merge it, and a repair has begun."""
    if not set_up(work):  # the hooks may need it
        return None
    try:
        return work.take_in(commit, message)
    except Conflict:
        work.apply(e.RepairStarted(on_conflict))
    except Refused as refusal:
        task = f"Helm tried `git merge {commit}`. It has no conflict."
        work.apply(
            e.RepairStarted(
                replace(
                    refused(f"the merge of {commit:.7}", task, refusal),
                    merge=commit,
                    of_target=on_conflict.of_target,
                )
            )
        )
    return None


def take_push(work: Work, theirs: str) -> None:
    """Someone else pushed to the branch. Their commit is kept, whatever it takes."""
    run, worktree = work.run, work.worktree
    ensure_worktree(work)
    require_own_branch(work)
    why = "someone else pushed to the branch"
    if worktree.head() == run.published.pushed and not worktree.is_ancestor(run.published.pushed, theirs):
        snapshot(work.repo, worktree, run.snapshot_ref)  # they rewrote it, and Helm has nothing unpublished
        worktree.git("reset", "--keep", "--no-recurse-submodules", theirs)
        submodules.update(worktree, only_known=work.policy.sandbox)
        work.apply(e.HeadMoved(work.save_branch(), why, pushed=theirs))
        return
    text = f"Someone pushed {theirs} to this branch, and it conflicts with the work here. Keep their change."
    message = f"Merge the commits pushed to {run.packet.branch_name}"
    if head := take_in(work, theirs, message, Repair(why, text, merge=theirs)):
        work.apply(e.HeadMoved(head, why, pushed=theirs))


def refused(what: str, task: str, refusal: Refused) -> Repair:
    return Repair(f"git refused {what}", f"{task} Git or one of its hooks refused:\n{refusal.message}")


def require_own_branch(work: Work) -> None:
    if work.worktree.branch() != work.run.branch:
        message = f"{work.worktree.path} is not on the branch {work.run.branch}"
        raise HelmError(
            message,
            f"finish any rebase there, and `git switch {shlex.quote(work.run.branch)}`",
            code=Stop.OFF_BRANCH,
        )
