import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest

from helm_tools import __version__
from tests.support.programs import ROOT, require

VERSION = f"helmctl {__version__}\n"
BASICS = "cat chmod cksum env find git ln mkdir mktemp readlink rm sed sh sleep touch uname"


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A PATH with the shell's basics, Python and uv. A test takes away what its machine lacks."""
    folder = tmp_path / "programs"
    folder.mkdir()
    for name in [*BASICS.split(), "uv"]:
        (folder / name).symlink_to(require(name))
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def shim(source, programs):
    """`--version` needs only Click, and one package installs quickly."""
    requirements = source / "requirements.txt"
    requirements.write_text(re.search(r"^click==.*\n", requirements.read_text(), re.M)[0])
    return source / "bin" / "helmctl"


def start(shim, *args, **options):
    pipe = subprocess.PIPE
    return subprocess.Popen([shim, *(args or ["--version"])], stdout=pipe, stderr=pipe, text=True, **options)


def script(path, body):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def environments(home):
    return sorted(
        path for path in (home / ".local/share/helmctl/environments").iterdir() if path.is_symlink()
    )


def test_several_first_runs_at_once_share_one_environment(shim, programs, scratch_home):
    for child in [start(shim) for _ in range(3)]:
        out, err = child.communicate()
        assert out == VERSION, err
    assert len(environments(scratch_home)) == 1
    assert not list(shim.parents[1].rglob("pyvenv.cfg"))
    (programs / "uv").unlink()
    (programs / "python3").unlink()
    assert start(shim).communicate() == (VERSION, "")


def test_new_requirements_get_a_new_environment_and_a_broken_one_is_replaced(shim, scratch_home):
    start(shim).communicate()
    (environments(scratch_home)[0] / "bin" / "python").unlink()
    assert start(shim).communicate()[0] == VERSION
    with (shim.parents[1] / "requirements.txt").open("a") as requirements:
        requirements.write("# changed\n")
    assert start(shim).communicate()[0] == VERSION
    assert len(environments(scratch_home)) == 2


@pytest.mark.parametrize("command", [["workers"], ["run", "--fleet", "-"]])
def test_an_extra_comes_with_the_first_command_that_needs_it_and_stays(shim, scratch_home, command):
    pins = shim.parents[1] / "requirements-fleet.txt"
    (shim.parents[1] / "helm_tools" / "__main__.py").write_text(
        "import importlib.util; print(bool(importlib.util.find_spec('mdurl')))"
    )
    pins.write_text("./absent.whl\n")
    assert "could not be installed" in start(shim, *command).communicate()[1]
    assert start(shim, *command, "--help").communicate()[0] == "False\n"
    pins.write_text(re.search(r"^mdurl==.*\n", (ROOT / "requirements.txt").read_text(), re.M)[0])
    assert start(shim, *command).communicate()[0] == "True\n"
    assert start(shim, "status").communicate() == ("True\n", "")


def test_a_set_up_that_was_killed_is_done_again(shim, programs, tmp_path):
    uv, reached = (programs / "uv").readlink(), tmp_path / "installing"
    script(
        programs / "uv",
        f'[ "$1" = pip ] && [ ! -e "{reached}" ] && touch "{reached}" && sleep 200\nexec "{uv}" "$@"',
    )
    with start(shim, start_new_session=True) as first:
        while not reached.exists():
            assert first.poll() is None
            time.sleep(0.05)
        os.killpg(first.pid, signal.SIGKILL)
    assert start(shim).communicate()[0] == VERSION


def test_a_failed_install_says_so_and_leaves_nothing(shim, scratch_home):
    (shim.parents[1] / "requirements.txt").write_text("./absent.whl\n")
    out, err = (child := start(shim)).communicate()
    assert (child.returncode, out) == (1, "")
    assert "could not be installed" in err
    assert not list(scratch_home.rglob("pyvenv.cfg"))


def test_with_an_old_python3_and_no_uv_it_finds_a_newer_one_or_says_what_to_install(shim, programs):
    (programs / "uv").unlink()
    script(programs / "python3", '[ "$1" = -V ] && echo Python 3.9.6')
    finder = shim.with_name("python-env.sh")  # this machine may have a Python in the fixed places
    finder.write_text(re.sub(r"/(opt/homebrew|usr/local)/bin/", "/absent/", finder.read_text()))
    out, err = (child := start(shim)).communicate()
    assert (child.returncode, out) == (1, "")
    assert "needs Python 3.11 or later, and python3 is Python 3.9.6\n  install uv" in err
    (programs / "python3.12").symlink_to(Path(sys.executable).resolve())
    out, err = start(shim).communicate()
    assert out == VERSION, err


def test_through_links_nothing_shadows_helm_and_nothing_leaks(shim, tmp_path):
    (shim.parents[1] / "helm_tools/cli/commands/checking.py").write_text(
        "import click, json, os, sys\n"
        "prove_command = click.command()(lambda: print(json.dumps([dict(os.environ), sys.stdin.read()])))\n"
    )
    work = tmp_path / "work"
    (work / "helm_tools").mkdir(parents=True)
    for name in ("helm_tools/__init__.py", "click.py", "venv.py", "os.py", "uv.toml"):
        (work / name).write_text("raise SystemExit('shadowed')")
    (tmp_path / "first").symlink_to(shim.relative_to(tmp_path))
    (work / "helmctl").symlink_to(tmp_path / "first")
    env = os.environ | {"PYTHONPATH": str(work), "PWD": str(work), "python": "mine", "folder": "mine"}
    out, err = start("./helmctl", "prove", cwd=work, env=env, stdin=subprocess.PIPE).communicate("typed")
    assert out, err
    seen, typed = json.loads(out)
    assert typed == "typed"
    assert {name: value for name, value in seen.items() if name not in ("_", "SHLVL", "LC_CTYPE")} == env


def test_the_pinned_requirements_cover_the_packages_own():
    def names(lines):
        return {re.match(r"[\w.-]*", line)[0].lower().replace(".", "-") for line in lines}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pinned = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if line[:1] != "#"]
    assert names(project["dependencies"]) <= names(pinned)
    assert all("==" in line for line in pinned)
    assert set(project["optional-dependencies"]["demo"]) <= set(
        (ROOT / "requirements-dev.txt").read_text().split()
    )


def test_a_fresh_clone_runs_the_demo_on_a_machine_without_claude_code(
    source, programs, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", os.pathsep.join([str(programs), os.defpath]))
    monkeypatch.delenv("HELMCTL_CLAUDE")
    assert not shutil.which("claude")
    out, err = start(source / "bin" / "helmctl", "demo", "--json", cwd=tmp_path).communicate()
    assert json.loads(out or "{}").get("state") == "merged", out + err
