"""A repository's git settings. A run needs them some hundred times, so git is asked only after a change."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from helm_tools.shared.process import Finished

Values = dict[str, list[str | None]]  # each key's values, in order; None is a key with no `=`
Stamps = dict[Path, tuple[int, int, int] | None]


@dataclass
class Settings:
    values: Values = field(default_factory=dict)  # as git resolves them there, with what `includeIf` adds
    in_files: Values = field(default_factory=dict)  # without those that the environment gives
    answers: dict[tuple[str, ...], Finished] = field(default_factory=dict)  # that follow from these alone
    stamps: Stamps = field(default_factory=dict)
    environ: dict[str, str] = field(default_factory=dict)

    def all(self, key: str) -> list[str]:
        section, _, rest = key.partition(".")
        subsection, dot, name = rest.rpartition(".")  # only a subsection's case matters
        return [
            each or "" for each in self.values.get(f"{section.lower()}.{subsection}{dot}{name.lower()}", [])
        ]


_known: dict[Path, Settings] = {}


def settings_in(path: Path, git: Callable[..., Finished]) -> Settings:
    """Only a plain checkout's are kept: there it is known which files they can come from."""
    environ = {name: value for name, value in os.environ.items() if name.startswith(("GIT", "HOME", "XDG"))}
    known = _known.get(path)
    if known and known.environ == environ and known.stamps == _stamps(known.stamps):
        return known
    home = Path(environ.get("HOME", "/"))
    usual = (
        *(path / ".git" / name for name in ("config", "config.worktree", "HEAD")),  # HEAD, for `onbranch:`
        Path(environ.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"),
        Path(environ.get("XDG_CONFIG_HOME") or home / ".config", "git/config"),
    )
    found = Settings(stamps=_stamps(usual), environ=environ)
    listed = git("config", "--list", "-z", "--show-origin")
    fields, files = listed.out.split("\0"), set()
    for origin, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        found.values.setdefault(key, []).append(value if has_value else None)
        if origin.startswith("file:"):
            found.in_files.setdefault(key, []).append(value if has_value else None)
            files.add(file := path / origin.removeprefix("file:"))
            if key.startswith("include") and key.endswith(".path"):
                files.add(file.parent / os.path.expanduser(value))
    found.stamps = _stamps(files) | found.stamps
    if found.stamps[usual[0]] and not listed.code:
        _known[path] = found
    return found


def _stamps(files: Iterable[Path]) -> Stamps:
    return {file: _stamp(file) for file in files}


def _stamp(file: Path) -> tuple[int, int, int] | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns
