"""Helm, installed away from its checkout, does its main job."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.programs import ROOT
from tests.support.repos import new_repo

SHIPPED = ("helm_tools", ".claude-plugin", "agents", "hooks", "schemas", "skills", "status")


def uv(*args):
    done = subprocess.run(["uv", "--quiet", *map(str, args)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def wheel(source, tmp_path):
    uv("build", "--python", sys.executable, "--out-dir", tmp_path / "dist", source)  # by way of the sdist
    return next((tmp_path / "dist").glob("*.whl"))


def git_url(source, _):
    return f"git+{new_repo(source, {}).as_uri()}"


def test_the_wheel_ships_the_plugin_with_its_executable_bits(source, tmp_path):
    files = [path for folder in SHIPPED for path in (source / folder).rglob("*") if path.is_file()]
    wanted = {str(path.relative_to(source)): os.access(path, os.X_OK) for path in files}
    with zipfile.ZipFile(wheel(source, tmp_path)) as archive:
        shipped = {
            entry.filename.removeprefix("helm_tools/_plugin/"): bool(entry.external_attr >> 16 & 0o100)
            for entry in archive.infolist()
        }
    assert {name: shipped.get(name) for name in wanted} == wanted


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_runs_the_demo_to_a_merge(source, tmp_path, package):
    home = tmp_path / "my env"
    uv("venv", "--python", sys.executable, home)
    uv(
        "pip",
        "install",
        "--python",
        home,
        "--constraint",
        ROOT / "requirements.txt",
        package(source, tmp_path),
    )
    shutil.rmtree(source)
    env = os.environ | {"PATH": os.pathsep.join(os.get_exec_path()[1:])}  # less the tests' own helmctl
    command = [home / "bin" / "helmctl", "demo", "--json"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["state"] == "merged"
