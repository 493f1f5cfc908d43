"""A run's committed change, for a person to read."""

from dataclasses import dataclass
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.run.core.record import Run
from helm_tools.shared.stage import WRITING_STAGES


@dataclass(frozen=True)
class Change:
    id: str
    base: str
    head: str
    files: tuple[str, ...] = ()
    stat: str = ""
    diff: str = ""


def change_of(run: Run) -> Change:
    """While agents write, the branch is ahead of the record. Later it is the commit that would merge."""
    if not run.base:
        return Change(run.id, "", "")
    repo = Repo(Path(run.project))
    tips = (run.branch_ref, f"refs/heads/{run.branch}") if run.stage in WRITING_STAGES else ()
    head = next(filter(None, map(repo.commit, tips)), run.head)
    stat = repo.diff(run.base, head, options=("--stat",))
    return Change(
        run.id,
        run.base,
        head,
        tuple(repo.changed_files(run.base, head)),
        stat,
        repo.diff(run.base, head, whole=True),
    )
