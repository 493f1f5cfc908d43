import os
import subprocess
import sys

import pytest

from tests.support.programs import ROOT, require


@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize(
    "platform",
    ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "x86_64-apple-darwin", "aarch64-apple-darwin"],
)
def test_every_pin_has_a_wheel(platform, python):
    argv = [require("uv"), "pip", "compile", "--quiet", "--only-binary=:all:", "requirements-dev.txt"]
    argv += [f"--python={sys.executable}", f"--python-platform={platform}", f"--python-version={python}"]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "\ncryptography==" in done.stdout


def test_on_windows_it_says_to_use_wsl_before_any_other_import(tmp_path):
    windows = "import sys; sys.platform = 'win32'; sys.modules.update(fcntl=None, click=None); "
    entry = [sys.executable, "-c", f"{windows}from helm_tools.cli.main import main"]
    (tmp_path / "uname").write_text("#!/bin/sh\necho MINGW64_NT-10.0\n")
    (tmp_path / "uname").chmod(0o755)
    git_bash = os.environ | {"OS": "Windows_NT", "PATH": str(tmp_path)}
    for argv in (entry, [ROOT / "bin" / "helmctl", "status"]):
        done = subprocess.run(argv, env=git_bash, capture_output=True, text=True)
        assert done.returncode == 1
        assert done.stderr.startswith("error: Helm does not run on Windows itself\n  use WSL")
