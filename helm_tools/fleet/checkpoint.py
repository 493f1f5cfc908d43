"""Saves a run's commits, unfinished files and artifacts in one ref on origin, and restores them.

The ref is a commit whose tree holds the artifacts, whose parent is the unfinished work, and whose
message is the commit that the branch is at.
"""

from helm_tools.forge.model import Forge
from helm_tools.git import clones, incidental, remote
from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import commit_tree, snapshot, unfinished
from helm_tools.guards.bounds import HELM_FILES
from helm_tools.run import artifacts, scan
from helm_tools.run.folders import Folders
from helm_tools.run.record import Run
from helm_tools.store import events

_NAMES = sorted(HELM_FILES - {".gitignore", "status.json", "change.diff"})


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
