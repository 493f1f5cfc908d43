"""Makes the run's worktree from the fetched target, and sets it up."""

import json
import time
from collections.abc import Iterable

from helm_tools.git import clones, incidental, remote
from helm_tools.packet.load import normal_form
from helm_tools.run.core import events as e
from helm_tools.run.stored import artifacts
from helm_tools.run.work import Work
from helm_tools.run.workplace import change, environment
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
    artifacts.save(run.id, "packet.json", json.dumps(normal_form(run.packet), indent=2) + "\n")
    artifacts.save(run.id, "task.md", run.packet.task + "\n")
    _check_out(work, head)
    work.apply(e.Branched(base, head, environment.free_ports(run.packet), pushed or ""))


def _check_out(work: Work, commit: str) -> None:
    incidental.keep_line_endings(clones.add(work.repo, work.folders.worktree, commit, work.run.branch))
    work.save_branch()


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
            events.append(run.id, "kept", f"the worktree had lost its .git; its files are in {aside}")
        half_made.touch()
        tips = (work.repo.commit(ref) for ref in (run.branch_ref, f"refs/heads/{run.branch}"))
        _check_out(work, next(filter(None, tips), run.head))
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
    # What is uncommitted by now is an agent's or the person's, unless an earlier set-up was cut short.
    before = set() if work.run.stage is Stage.PREPARE else change.dirty(work.run, work.worktree).keys()
    work.furnish(work.worktree)
    if packet.setup_command and not _run_set_up(work, packet.setup_command, set_up_before):
        return False
    left = change.dirty(work.run, work.worktree, whole_folders=True)
    work.leave_out({name: tracked for name, tracked in left.items() if not _covers(name, before)})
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
        "setup_failed",
        f"setup_command `{packet.setup_command}` {how}",
        evidence=f"```\n{ran.tail}\n```",
        next_step="mend what it reports (if the command itself is wrong, cancel and start a new run)",
    )
    return False
