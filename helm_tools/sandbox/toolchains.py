"""Finds the programs that live among the user's own files, so that the sandbox can show only those."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from helm_tools.languages import LANGUAGES

# Version managers, whose shims on PATH lead elsewhere. None of these folders is a place for a login.
UNDER_HOME = [".asdf", ".local/lib", ".local/share/mise", ".tool-versions"]
UNDER_HOME += [name for language in LANGUAGES for name in language.toolchain_folders]
VARIABLES = ["SSL_CERT_FILE", *(name for language in LANGUAGES for name in language.toolchain_variables)]
SYSTEM = ("/usr", "/bin", "/sbin")


def toolchains(environ: Mapping[str, str], home: Path) -> Iterator[Path]:
    yield from (home / name for name in UNDER_HOME)
    yield from (Path(environ[name]) for name in VARIABLES if os.path.isabs(environ.get(name, "")))
    for entry in environ.get("PATH", "").split(os.pathsep):
        folder = Path(os.path.realpath(entry))
        if os.path.isabs(entry) and not _is_system(folder) and not home.is_relative_to(folder):
            yield _installation(folder, home) or folder
            for program in _link_targets(folder):
                yield _installation(program.parent, home) or program


def _is_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in SYSTEM)


def _installation(programs: Path, home: Path) -> Path | None:
    """The prefix whose libraries these programs need: a virtual environment, say, but not `~/.local`."""
    prefix = programs.parent
    if programs.name != "bin" or home.is_relative_to(prefix) or prefix == home / ".local":
        return None
    return prefix if os.path.isdir(prefix / "lib") and not os.path.exists(prefix / ".git") else None


def _link_targets(folder: Path) -> Iterator[Path]:
    """A virtual environment's `python`, for one, is a link to another installation."""
    with suppress(OSError):
        for link in filter(Path.is_symlink, folder.iterdir()):
            target = Path(os.path.realpath(link))
            if target.is_file() and not _is_system(target) and not target.is_relative_to(folder):
                yield target
