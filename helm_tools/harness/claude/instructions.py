"""Gathers the instruction files that the person's Claude Code reads and a run's checkout lacks."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.harness.claude.local import checkout_of
from helm_tools.harness.claude.settings import home_of
from helm_tools.harness.model import SessionSpec
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop

LARGEST_BYTES = 400_000  # all of them together; each request carries them
IMPORT_DEPTH = 4
_LOCAL = "CLAUDE.local.md"
_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", _LOCAL)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@(\S*\w)")
_INTRODUCTION = (
    "# The user's own instructions for this project\n"
    "These files are not in your worktree, and must not be added to it. Follow them as you would its "
    "CLAUDE.md. A file in a subfolder, or with `paths:` at its top, applies only to those files."
)


def local_instructions(spec: SessionSpec) -> str:
    """Empty if there are none."""
    repo = checkout_of(spec.project_dir) if spec.project_settings else None
    if repo is None:
        return ""
    home, checkout = home_of(spec.environ), spec.cwd.resolve()
    # Claude Code itself reads the user's own file, and those above the run's checkout.
    loaded = {
        home.resolve() / ".claude/CLAUDE.md",
        *(up / name for up in checkout.parents for name in _NAMES[:2]),
    }
    above = [up / name for up in reversed(repo.path.parents) for name in _NAMES if up / name not in loaded]
    texts: dict[Path, str] = {}
    for path in (*above, *_not_committed(repo, checkout)):
        _read(path, texts, IMPORT_DEPTH)
    # Sessions load no file of this name. A committed one may be a stranger's, so it leads to no other file.
    for name in repo.names("ls-files", "-z", "--", f":(glob)**/{_LOCAL}"):
        if not (repo.path / name).is_symlink():
            _read(repo.path / name, texts, 0)
    parts = [
        f"## {path.relative_to(repo.path) if path.is_relative_to(repo.path) else path}\n{text}"
        for path, text in texts.items()
        if text.strip()
    ]
    return "\n\n".join([_INTRODUCTION, *parts]) if parts else ""


def _not_committed(repo: Repo, checkout: Path) -> Iterator[Path]:
    # With --directory, git does not descend into node_modules and the like.
    untracked = repo.names("ls-files", "-z", "--others", "--directory")
    tracked = {Path(name) for name in repo.names("ls-files", "-z", "--", "*.md", ".claude")}
    nested = [name for name in untracked if Path(name).name in _NAMES]
    rules = sorted(str(path.relative_to(repo.path)) for path in repo.path.glob(".claude/rules/**/*.md"))
    for name in dict.fromkeys([*_NAMES[:2], *rules, _LOCAL, *nested]):
        loaded = not name.endswith(_LOCAL) and (checkout / name).exists()
        if not loaded and tracked.isdisjoint([Path(name), *Path(name).parents]):
            yield repo.path / name


def _read(path: Path, texts: dict[Path, str], depth: int) -> None:
    """With what it imports as `@path`."""
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_BYTES + 1)
    except OSError:
        return
    if any(path.samefile(known) for known in texts):
        return
    texts[path] = text = raw.decode("utf-8-sig", errors="replace")
    if len(raw) > LARGEST_BYTES or sum(len(each.encode()) for each in texts.values()) > LARGEST_BYTES:
        message = f"with {path}, your local instruction files pass {LARGEST_BYTES // 1000} KB"
        raise HelmError(message, "shorten them, or import less", code=Stop.INSTRUCTIONS_TOO_LARGE)
    for name in _IMPORT.findall(_CODE.sub("", text)) if depth else []:
        imported = Path(os.path.normpath(path.parent / os.path.expanduser(name)))
        if os.path.isfile(imported):
            _read(imported, texts, depth - 1)
