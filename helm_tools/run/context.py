"""The files and images in a packet's `context`. A run keeps copies, as the originals may not last."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.packet.model import Packet
from helm_tools.run.folders import Folders
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import MARK, redact, what_is_redacted
from helm_tools.shared.stops import Stop

LARGEST_BYTES = 20_000_000
_LONGEST_NAME = 100
_FILE_ENDING = re.compile(r"[^/\s]\.[A-Za-z][A-Za-z0-9]{0,4}$")


@dataclass(frozen=True)
class Context:
    texts: tuple[str, ...]
    files: tuple[Path, ...]


def files_named(packet: Packet) -> dict[int, Path]:
    """By their place in `context`. Raises `BadInput` for one that a run could not read."""
    found = {place: _file(entry.strip(), packet) for place, entry in enumerate(packet.context, 1)}
    return {place: path for place, path in found.items() if path}


def _file(entry: str, packet: Packet) -> Path | None:
    if not entry or re.search("[\n\0]", entry):
        return None
    if not entry.startswith(("/", "~/")):
        _refuse_relative(entry, Path(packet.project_dir))
        return None
    path = Path(os.path.expanduser(entry))
    if not os.path.exists(path) and not _was_meant_as_a_file(path):
        return None
    if fault := _fault(path):
        raise BadInput(f"context: {path} {fault[0]}", fault[1], code=Stop.CONTEXT)
    return path


def _was_meant_as_a_file(path: Path) -> bool:
    """Not "/api/users returns 500", nor "/robots.txt"."""
    in_a_real_folder = len(path.parts) > 2 and os.path.isdir(Path(*path.parts[:2]))
    return in_a_real_folder and (bool(_FILE_ENDING.search(path.name)) or " " not in str(path))


def _fault(path: Path) -> tuple[str, str] | None:
    if not os.path.exists(path):
        return "does not exist", "correct the path, or take it out"
    if not path.is_file():
        return "is not a file", "name each file that matters"
    if not os.access(path, os.R_OK):
        return "cannot be read", "change its permissions, or take it out"
    if (size := path.stat().st_size) > LARGEST_BYTES:
        return (
            f"has {size / 1e6:.0f} MB",
            f"give the part that matters, in {LARGEST_BYTES / 1e6:.0f} MB at most",
        )
    return None


def _refuse_relative(entry: str, project: Path) -> None:
    """A tracked file is in the worktree. Any other would silently be missing there."""
    for folder in (project, Path.cwd()):
        if os.path.isfile(folder / entry):
            if folder == project and Repo(project).attempt("ls-files", "--", f":(literal){entry}").out:
                return
            message = f"context: {entry} is not committed, so a run's worktree will not have it"
            raise BadInput(
                message, f"write {os.path.abspath(folder / entry)}, and Helm copies it", code=Stop.CONTEXT
            )


def keep(run_id: str, packet: Packet) -> list[str]:
    """Returns a line for each copy that differs from its original."""
    told = []
    for place, original in files_named(packet).items():
        copy = _folder(run_id) / f"{place}-{original.name[-_LONGEST_NAME:]}"
        copy.parent.mkdir(exist_ok=True)
        try:
            text = original.read_bytes().decode()
        except UnicodeDecodeError:
            shutil.copyfile(original, copy)
            continue
        copy.write_bytes(redact(text).encode())
        if held := what_is_redacted(text):
            told.append(f"{original} holds {held}, which is {MARK} in the agents' copy")
    return told


def kept(run_id: str, packet: Packet) -> Context:
    """Each copy stands in for the entry that named its original."""
    copies = {int(copy.name.partition("-")[0]): copy for copy in _folder(run_id).glob("[0-9]*-*")}
    texts = (entry for place, entry in enumerate(packet.context, 1) if place not in copies)
    return Context(tuple(texts), tuple(copies[place] for place in sorted(copies)))


def _folder(run_id: str) -> Path:
    return Folders.of(run_id).artifacts / "context"
