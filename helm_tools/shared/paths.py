"""Where Helm's files live."""

import os
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent


@cache
def _resolved(path: Path) -> Path:
    """Every query of the store asks for the state folder, and following its links each time adds up."""
    return path.resolve()


def state_dir() -> Path:
    if chosen := os.environ.get("HELMCTL_HOME"):
        return _resolved(Path(chosen).expanduser().absolute())
    import platformdirs

    return _resolved(platformdirs.user_state_path("helmctl").absolute())


def policy_file() -> Path:
    if chosen := os.environ.get("HELMCTL_POLICY"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_config_path("helmctl") / "policy.yaml"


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
