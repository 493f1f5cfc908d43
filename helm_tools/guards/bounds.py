"""What one agent of a run may touch: whose a path is, and whether the agent may change it."""

import os
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from pathspec import GitIgnoreSpec

from helm_tools.policy.model import StagePolicy
from helm_tools.shared.paths import checkouts_dir
from helm_tools.shared.stage import ARTIFACTS, Stage

# Some repositories track files of their own in `.helm/`, so only these names are Helm's.
HELM_FILES = frozenset(
    {*ARTIFACTS.values(), "escalation.md", "review.md", "handoff.md", "change.diff"}
    | {".gitignore", "status.json", "packet.json", "task.md"}
)
SYSTEM_SCRATCH = ("/tmp", "/var/tmp", "/var/folders", "/dev")


@dataclass(frozen=True)
class Bounds:
    stage: Stage | None  # None is the lead
    worktree: Path
    branch: str
    checkout: Path  # the user's own
    state_dir: Path
    temp_dir: Path  # the session's TMPDIR
    protected_paths: tuple[str, ...] = ()
    policy: StagePolicy = field(default_factory=StagePolicy)
    helm_files: frozenset[str] = HELM_FILES


class Place(Enum):
    WORKTREE = auto()
    TEMP = auto()  # the run's own
    CHECKOUT = auto()
    STATE = auto()
    SCRATCH = auto()  # the machine's
    ELSEWHERE = auto()


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def real_but_last(path: Path) -> Path:
    """Removing or replacing a link leaves what it points at alone."""
    return real(path) if path.name == ".." else real(path.parent) / path.name


def place_of(path: Path, bounds: Bounds) -> Place:
    """For a real path. These folders can lie inside one another, so the innermost decides."""
    folders = {real(folder): Place.SCRATCH for folder in SYSTEM_SCRATCH} | {
        real(bounds.temp_dir): Place.TEMP,
        real(bounds.state_dir): Place.STATE,
        checkouts_dir(): Place.STATE,
        real(bounds.checkout): Place.CHECKOUT,
        real(bounds.worktree): Place.WORKTREE,
    }
    return next((folders[folder] for folder in (path, *path.parents) if folder in folders), Place.ELSEWHERE)


def write_refusal(path: Path, bounds: Bounds) -> str | None:
    """For a real path."""
    match place_of(path, bounds):
        case Place.WORKTREE:
            return _worktree_refusal(path.relative_to(real(bounds.worktree)), bounds)
        case Place.TEMP:
            return None
        case Place.CHECKOUT:
            twin = bounds.worktree / path.relative_to(real(bounds.checkout))
            return f"{path} is in the person's own checkout, which a run never changes. Your copy is {twin}."
        case _:
            return (
                f"{path} is outside your worktree. Change the project in {bounds.worktree}, "
                f"and put scratch files in {bounds.temp_dir}."
            )


def shell_write_refusal(path: Path, bounds: Bounds) -> str | None:
    """Shell commands may also use /tmp and /dev, as every project's scripts do."""
    return None if place_of(path, bounds) is Place.SCRATCH else write_refusal(path, bounds)


def removal_refusal(path: Path, bounds: Bounds) -> str | None:
    """Removing or moving a folder also takes what is inside it."""
    worktree = real(bounds.worktree)
    kept = [real(bounds.checkout), worktree, worktree / ".helm"]
    kept += [worktree / _fixed_part(pattern) for pattern in bounds.protected_paths]
    if lost := next((each for each in kept if each.is_relative_to(path) and os.path.lexists(each)), None):
        return shell_write_refusal(lost, bounds) or (
            f"That would take away {lost}, which must stay. Name only the files that you mean."
        )
    return shell_write_refusal(path, bounds)


def _fixed_part(pattern: str) -> str:
    """`db/migrations` for `db/migrations/**`."""
    return pattern.strip("/").removesuffix("/**").removesuffix("/*")


def _worktree_refusal(name: Path, bounds: Bounds) -> str | None:
    parts = [part.casefold() for part in name.parts]  # macOS ignores case
    if ".git" in parts:
        return f"{name} is git's own. Change the repository only with git commands."
    if len(parts) > 1 and parts[0] == ".helm" and parts[1] in bounds.helm_files:
        return f"{name} is Helm's own file. Put your report in your final message, and Helm saves it."
    if GitIgnoreSpec.from_lines(bounds.protected_paths).match_file(name.as_posix()):
        return (
            f"{name} is protected by the packet ({', '.join(bounds.protected_paths)}). Do the task without "
            "changing it. If that cannot be done, end with `## Escalation`: no answer can lift this."
        )
    return None
