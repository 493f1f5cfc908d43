"""What one agent of a run may touch."""

from dataclasses import dataclass, field
from pathlib import Path

from helm_tools.policy.model import StagePolicy
from helm_tools.shared.stage import ARTIFACTS, Stage

# Some repositories track files of their own in `.helm/`, so only these names are Helm's.
HELM_FILES = frozenset(
    {*ARTIFACTS.values(), "escalation.md", "review.md", "handoff.md", "change.diff"}
    | {".gitignore", "status.json", "packet.json", "task.md"}
)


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
