import os
import shutil
import subprocess

import pytest

from tests.support.programs import INSTALLER_ENV, ROOT, TOOLS


@pytest.fixture(autouse=True)
def installers(scratch_home, monkeypatch):
    for name, value in {"UV_CACHE_DIR": TOOLS / "uv-cache", **INSTALLER_ENV}.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def source(tmp_path):
    """The project as a clone or a plugin install has it: no .venv, and spaces in its path."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    copy = tmp_path / "plugin cache" / "helm"
    for name in filter(None, os.fsdecode(subprocess.check_output(listing, cwd=ROOT)).split("\0")):
        if (ROOT / name).is_file() and not name.startswith("tests/"):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    return copy
