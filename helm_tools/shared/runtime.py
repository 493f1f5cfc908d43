"""A copy of Helm in the state folder. Supervisors run from it, as an update deletes the plugin's folder."""

import hashlib
import os
import shlex
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from helm_tools.shared.paths import PACKAGE, plugin_root, state_subdir

PLUGIN_PARTS = (".claude-plugin", "agents", "hooks", "schemas", "skills", "status")


def helmctl_argv(package: Path = PACKAGE) -> list[str]:
    """Helm is not installed beside its dependencies in a plugin, so it is started by its path."""
    return [sys.executable, "-E", "-P", str(package / "__main__.py")]


def helmctl_program() -> Path:
    """The `helmctl` that agents get: the very Helm that supervises them."""
    return lasting_copy() / "_plugin" / "bin" / "helmctl"


def lasting_copy() -> Path:
    folder = state_subdir("runtime")
    if not _copy_in(folder).exists():  # `clean` removed it, while `serve` had nothing to start
        _copy_in.cache_clear()
    return _copy_in(folder)


@cache
def _copy_in(folder: Path) -> Path:
    if PACKAGE.parent.parent == folder:
        return PACKAGE
    home = folder / _fingerprint()
    if not home.exists():
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            _fill(Path(scratch, "copy", PACKAGE.name), home / PACKAGE.name)
            try:
                Path(scratch, "copy").rename(home)
            except OSError:
                if not home.exists():  # else another process made it first
                    raise
    os.utime(home)
    return home / PACKAGE.name


def _fingerprint() -> str:
    digest = hashlib.sha256(os.fsencode(sys.executable))
    for root in (PACKAGE, *(plugin_root() / part for part in PLUGIN_PARTS)):
        for folder, inner, names in os.walk(root):
            inner[:] = sorted(name for name in inner if name != "__pycache__")
            for name in sorted(names):
                found = os.stat(os.path.join(folder, name))
                digest.update(os.fsencode(f"{folder}/{name} {found.st_size} {found.st_mtime_ns}\n"))
    return digest.hexdigest()[:16]


def _fill(draft: Path, final: Path) -> None:
    """Times are kept, so the copied bytecode stays valid."""
    shutil.copytree(PACKAGE, draft, ignore=shutil.ignore_patterns("_plugin", "*.pyc.*", "*.tmp"))
    for part in PLUGIN_PARTS:
        shutil.copytree(plugin_root() / part, draft / "_plugin" / part)
    for folder, _, _ in os.walk(draft):  # a read-only installation would give a read-only copy
        os.chmod(folder, 0o700)
    program = draft / "_plugin" / "bin" / "helmctl"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(helmctl_argv(final))} "$@"\n')
    program.chmod(0o700)
