"""Where Helm's files live."""

import contextlib
import os
import re
import sys
from functools import cache
from pathlib import Path

from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop

PACKAGE = Path(__file__).resolve().parent.parent
# Open to every user, and kept over a restart.
SHARED = Path("/Users/Shared" if sys.platform == "darwin" else "/var/tmp")


@cache
def _resolved(path: Path) -> Path:
    """Every query of the store asks for the state folder, and following its links each time adds up."""
    return path.resolve()


def state_dir() -> Path:
    if chosen := os.environ.get("HELMCTL_HOME"):
        return _resolved(Path(os.path.expanduser(chosen)).absolute())
    import platformdirs

    return _resolved(platformdirs.user_state_path("helmctl").absolute())


def policy_file() -> Path:
    if chosen := os.environ.get("HELMCTL_POLICY"):
        return Path(os.path.expanduser(chosen)).resolve()
    import platformdirs

    return platformdirs.user_config_path("helmctl") / "policy.yaml"


def own_locations() -> dict[str, str]:
    """The variables with which a process that starts in another folder finds the same state and policy."""
    named = {"HELMCTL_POLICY": str(policy_file())} if os.environ.get("HELMCTL_POLICY") else {}
    return named | {"HELMCTL_HOME": str(state_dir())}


def config_home() -> Path:
    """Where git, gh and systemd look for their settings, on a Mac too."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def plugin_root() -> Path:
    """The folder with agents/, hooks/, schemas/, skills/ and status/: inside a wheel, or the checkout."""
    packaged = PACKAGE / "_plugin"
    return packaged if packaged.is_dir() else PACKAGE.parent


def state_subdir(*parts: str) -> Path:
    """A folder under the state folder, made on demand and readable by its owner only."""
    folder = state_dir()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for part in parts:
        folder /= part
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def is_plain(path: Path) -> bool:
    """Whether a Makefile or a script can use the path without quotes."""
    return bool(re.fullmatch(r"[\w/.+@-]+", str(path)))


def checkouts_dir() -> Path:
    """Where checkouts go: the state folder, unless its path has a space, as on every Mac.

    Then it is a private folder elsewhere. A link records which, so that every process finds the same.
    """
    link = state_dir() / "checkouts"
    if not link.is_symlink():
        if is_plain(state_dir()):
            return state_dir()
        state_subdir()
        with contextlib.suppress(FileExistsError):
            link.symlink_to(_plain_folder())
    folder = link.readlink()
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.parent.is_symlink() or folder.parent.stat().st_uid != os.getuid():
        message = f"{folder.parent}, where Helm keeps checkouts, is a link or another user's"
        raise HelmError(message, "remove it, or set HELMCTL_HOME to a path with no space", code=Stop.SYSTEM)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _plain_folder() -> Path:
    in_home = (Path.home() / ".local/share/helmctl").resolve() / "checkouts"
    parent = in_home if is_plain(in_home) else SHARED.resolve() / f"helmctl-{os.getuid()}"
    return parent / os.urandom(4).hex()


def for_checkouts(folder: Path) -> Path:
    """The folder for the checkouts that belong to this one in the state folder. Often it is the same."""
    if not folder.is_relative_to(state_dir()):
        return folder
    twin = checkouts_dir() / folder.relative_to(state_dir())
    twin.mkdir(mode=0o700, parents=True, exist_ok=True)
    return twin


def run_at(path: Path) -> str | None:
    """The id of the run whose files or checkouts hold this real path."""
    for runs in (state_dir() / "runs", checkouts_dir() / "runs"):
        if runs in path.parents:
            return path.relative_to(runs).parts[0]
    return None


def write_atomically(path: Path, text: str, *, lasting: bool = True) -> None:
    """A reader finds the old text or the new one and never a part. With `lasting`, after a power cut too."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("w", encoding="utf-8", errors="replace") as file:
            file.write(text)
            if lasting:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
