"""Saves a run's commits, unfinished files and artifacts in one ref on origin, and restores them.

The ref is a commit whose tree holds the artifacts, whose parent is the unfinished work, and whose
message is the commit that the branch is at.
"""

import os
from dataclasses import replace

from helm_tools.chat import delivery, room
from helm_tools.chat.model import THE_PERSON
from helm_tools.draft.cautions import cautions
from helm_tools.draft.defaults import narrowed_by_repository
from helm_tools.fleet import packing
from helm_tools.fleet.job import Job, Message
from helm_tools.forge.local.forge import LocalForge
from helm_tools.forge.model import Forge
from helm_tools.git import clones, incidental, remote, scan
from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import commit_tree, snapshot, unfinished
from helm_tools.guards.bounds import HELM_FILES
from helm_tools.packet.model import free_ports
from helm_tools.policy.load import load_policy
from helm_tools.run import artifacts, environment, pulls, registry, storage
from helm_tools.run.change import target_commit
from helm_tools.run.folders import Folders
from helm_tools.run.record import Pull, Run
from helm_tools.run.start import limits_for
from helm_tools.run.state import ENDED
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from helm_tools.store import events, facts

_NAMES = sorted(HELM_FILES - {".gitignore", "status.json", "change.diff"})
_MESSAGES = "fleet_messages"


def ref_of(run_id: str) -> str:
    return f"refs/helm/fleet/{run_id}"


class Saver:
    def __init__(self, repo: Repo, forge: Forge) -> None:
        self._repo, self._forge = repo, forge
        self._saved: tuple[str, ...] = ()
        self._withheld: list[str] = []

    def prepare(self, run: Run) -> tuple[str, tuple[str, ...]] | None:
        """The commit to push, and what it stands for. None if origin has all of it."""
        repo, worktree = self._repo, Repo(Folders.of(run.id).worktree)
        if not run.base or not (worktree.path / ".git").exists():
            return None
        work = unfinished(worktree)
        clones.bring_back(repo, worktree, work)
        tip = work if work == worktree.head() else repo.git("rev-parse", f"{work}^")
        content = (tip, repo.tree(work), self._artifacts(run))
        if content == self._saved:
            return None
        if secrets := scan.objections(repo, work, run.base, run.published.pushed):
            if secrets != self._withheld:
                events.append(run.id, "withheld", f"unfinished work is not saved on origin: {secrets[0]}")
            self._withheld, work, tip = secrets, run.head, run.head  # Helm has checked that one
        return commit_tree(repo, content[2], [work], tip), content

    def _artifacts(self, run: Run) -> str:
        folder = Folders.of(run.id).artifacts
        names = [name for name in _NAMES if (folder / name).exists()]
        paths = "".join(f"{folder / name}\n" for name in names)
        blobs = self._repo.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths).split()
        entries = "".join(f"100644 blob {blob}\t{name}\n" for blob, name in zip(blobs, names, strict=True))
        return self._repo.git("mktree", stdin=entries)

    def push(self, run: Run, commit: str, content: tuple[str, ...]) -> None:
        self._forge.set_ref(ref_of(run.id), commit)
        self._saved = content


def put_aside(run: Run, repo: Repo) -> None:
    """Keep in a snapshot what an earlier shift left on this machine, and could not report."""
    path = Folders.of(run.id).worktree
    if (path / ".git").exists():
        snapshot(repo, Repo(path), run.snapshot_ref)
        clones.remove(repo, path)
        for ref in (run.branch_ref, f"refs/heads/{run.branch}"):
            repo.git("update-ref", "-d", ref)


def restore(run: Run, repo: Repo) -> None:
    ref, path = ref_of(run.id), Folders.of(run.id).worktree
    with repo.lock():
        done = remote.contact(repo, "fetch", "--quiet", *remote.FETCH_ONLY, repo.remote, f"+{ref}:{ref}")
    if done.code and "couldn't find remote ref" not in done.err:
        raise remote.failure(f"fetch the saved work of {run.id}", done)
    for branch in (run.packet.pr_target, run.packet.branch_name):
        remote.fetch(repo, branch)
    put_aside(run, repo)
    tip = run.head if done.code else repo.git("log", "-1", "--format=%s", ref)
    if repo.commit(tip) is None:  # it has merged and was tidied, as the gate will find
        return
    repo.git("update-ref", f"refs/heads/{run.branch}", tip)
    worktree = clones.add(repo, path, tip, run.branch)
    incidental.keep_line_endings(worktree)
    if done.code == 0:
        worktree.git("read-tree", "-u", "--reset", repo.git("rev-parse", f"{ref}^"))
        worktree.git("reset", "--quiet")
        for name in set(repo.files(ref)) & set(_NAMES):
            artifacts.save(run.id, name, repo.read(ref, name) or "")


def import_run(job: Job, repo: Repo, forge: Forge, worker: str) -> Run:
    """Bring a run into a worker's own store, so that the ordinary steps can work on it."""
    run, policy = packing.unpack(job.packet, job.record), load_policy()
    packet = replace(run.packet, project_dir=str(repo.path), after=())
    kept = environment.capture(os.environ, packet, policy)
    run = replace(run, project=str(repo.path), packet=packet, environment=kept, supervisor_pid=None)
    if not run.base:  # this worker's policy and the repository may narrow what the packet asks for
        put_aside(run, repo)
        target = target_commit(repo, packet.pr_target, on_forge=True)
        packet = narrowed_by_repository(packet, repo, target)
        most = limits_for(packet, policy)
        limits = replace(
            run.limits, usd=min(run.limits.usd, most.usd), minutes=min(run.limits.minutes, most.minutes)
        )
        run = replace(run, packet=packet, limits=limits)
    if job.worker == worker and registry.lookup(run.id) == run.id:
        here = storage.load(run.id).spent  # it may have spent more than it could report
        usd, seconds = max(run.spent.cost_usd, here.cost_usd), max(run.spent.seconds, here.seconds)
        run = replace(run, spent=replace(run.spent, cost_usd=usd, seconds=seconds))
    elif run.base and run.state not in ENDED:
        restore(run, repo)
        checkout = replace(run.checkout, set_up=False, ports=free_ports(packet))
        run = _with_local_pull(replace(run, checkout=checkout), forge)
    if "plan.md" in job.texts and run.stage is Stage.IMPLEMENTATION:  # as the person approved it
        artifacts.save(run.id, "plan.md", job.texts["plan.md"])
    handoff = run.progress.handoff and artifacts.read(run.id, "handoff.md")
    run = replace(run, progress=replace(run.progress, handoff=handoff))
    storage.put(run)
    if job.worker != worker:
        for caution in cautions(repo, run.packet.env):
            events.append(run.id, "caution", f"warning, on the worker {worker}: {caution}")
    post(run, job.messages)
    return run


def _with_local_pull(run: Run, forge: Forge) -> Run:
    """The local forge keeps pull requests in a store, and this worker has its own."""
    if not (run.published.pull and isinstance(forge, LocalForge)):
        return run
    pull = forge.recall(
        run.packet.branch_name, run.published.pushed, run.packet.pr_target, *pulls.written(run)
    )
    return replace(run, published=replace(run.published, pull=Pull(pull.number, pull.url)))


def post(run: Run, messages: list[Message]) -> bool:
    """Hand the person's messages to the run's seat. Whether any was new to it."""
    known: dict[str, int] = facts.get(_MESSAGES, run.id) or {}
    fresh = [message for message in messages if message.id not in known]
    for message in fresh if run.state not in ENDED else ():
        try:
            known[message.id] = room.post(THE_PERSON, message.text, [run.id])[0].id
        except HelmError:  # the run is about to merge; it is refused that, and gets the message next
            break
        facts.put(_MESSAGES, run.id, known)
        if message.delivered:
            delivery.mark_delivered(run.id, [known[message.id]])
    return bool(fresh)


def delivered(run_id: str) -> list[str]:
    waiting = {message.id for message in delivery.undelivered(run_id)}
    return [name for name, number in (facts.get(_MESSAGES, run_id) or {}).items() if number not in waiting]
