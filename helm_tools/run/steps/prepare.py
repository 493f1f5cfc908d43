"""Makes the run's worktree from the fetched target, and sets it up."""

import json
import time

from helm_tools.git import remote, worktrees
from helm_tools.packet.load import normal_form
from helm_tools.run.core import events as e
from helm_tools.run.stored import artifacts
from helm_tools.run.work import Work
from helm_tools.run.workplace import environment
from helm_tools.run.workplace.target import target_commit
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from helm_tools.store import events


def prepare(work: Work) -> None:
    if not work.run.base:
        _branch(work)
    if set_up(work):
        work.apply(e.Prepared())


def _branch(work: Work) -> None:
    run, repo = work.run, work.repo
    base = head = target_commit(repo, run.packet.pr_target, on_forge=work.forge is not None)
    pushed = None
    if run.local_branch:
        pushed = remote.fetch(repo, run.packet.branch_name) if work.forge else None
        head = _adopted_head(work, pushed)
        base = repo.merge_base(base, head)
    elif (taken := repo.commit(f"refs/heads/{run.branch}")) and not repo.is_ancestor(taken, base):
        message = f'the branch "{run.branch}" was made by someone else while this run was queued'
        raise HelmError(message, "rename that branch", code="branch_taken")
    (repo.common_dir / f"refs/heads/{run.branch}.lock").unlink(missing_ok=True)
    if repo.commit(f"refs/heads/{run.branch}") not in (None, head):  # left by a start that was cut short
        worktrees.remove(repo, work.folders.worktree)
        repo.git("branch", "--force", "--no-track", run.branch, head)
    artifacts.save(run.id, "packet.json", json.dumps(normal_form(run.packet), indent=2) + "\n")
    artifacts.save(run.id, "task.md", run.packet.task + "\n")
    worktrees.add(repo, work.folders.worktree, head, run.branch)
    work.apply(e.Branched(base, head, environment.free_ports(run.packet), pushed or ""))


def _adopted_head(work: Work, there: str | None) -> str:
    """The person's branch, here or on origin, whichever is further on."""
    repo, name = work.repo, work.run.packet.branch_name
    here = repo.commit(f"refs/heads/{name}")
    head = there if there and not (here and repo.is_ancestor(there, here)) else here
    if not head:
        raise HelmError(f'the branch "{name}" no longer exists', "restore it", code="no_branch")
    return head


def ensure_worktree(work: Work) -> None:
    """Make it again from the branch if it was removed."""
    run, path = work.run, work.folders.worktree
    half_made = work.folders.root / "remaking"  # its missing files would pass for the person's deletions
    if half_made.exists() or not (path / ".git").exists():
        if not half_made.exists() and path.exists() and any(path.iterdir()):
            aside = path.rename(path.with_name(f"worktree-{time.time():.0f}"))
            events.append(run.id, "kept", f"the worktree had lost its .git file; its files are in {aside}")
        half_made.touch()
        worktrees.add(work.repo, path, run.head, run.branch)
        work.apply(e.WorktreeRemade())
        half_made.unlink()
    artifacts.install(run.id, work.worktree)


def set_up(work: Work) -> bool:
    """Whether the worktree is ready for agents. If not, the run has escalated."""
    ensure_worktree(work)
    packet = work.run.packet
    if work.run.set_up:
        return True
    set_up_before = work.reload().needs_teardown
    work.furnish(work.worktree)
    if not packet.setup_command:
        work.apply(e.SetUp(()))
        return True
    work.say(f"setting up: {packet.setup_command}")
    before = set(_untracked(work)) if work.run.stage is not Stage.PREPARE else set()
    limits = (packet.test_timeout_seconds, work.must_stop)
    ran = work.run_command(packet.setup_command, "setup", *limits)
    if not (ran.ok or ran.timed_out) and set_up_before and packet.teardown_command:
        # What an earlier set-up made, such as a database, may be in its way.
        work.run_command(packet.teardown_command, "teardown", *limits)
        ran = work.run_command(packet.setup_command, "setup", *limits)
    if ran.ok:
        work.apply(e.SetUp(tuple(set(_untracked(work)) - before)))
        return True
    how = "timed out" if ran.timed_out else f"exited with {ran.exit_code}"
    work.escalate(
        "setup_failed",
        f"setup_command `{packet.setup_command}` {how}",
        evidence=f"```\n{ran.tail}\n```",
        next_step="mend what it reports (if the command itself is wrong, cancel and start a new run)",
    )
    return False


def _untracked(work: Work) -> list[str]:
    return work.worktree.names("ls-files", "-z", "--others", "--exclude-standard", "--directory")
