"""Real installers at work in a checkout, while the person has an environment activated."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from helm_tools.git.repo import Repo
from helm_tools.shared.overlay import Overlay
from tests.support import environments
from tests.support.programs import require
from tests.support.repos import script, write
from tests.support.untouched import untouched, watch

WHERE = "python -c 'import {0}; print({0}.__file__)'"


@pytest.fixture
def theirs(tmp_path):
    folder = tmp_path / "my shop"
    write(folder, {"src/shop.py": "", "src/unfinished.py": ""})
    subprocess.run(["git", "init", "-q", folder], check=True)
    watch(folder)
    return folder


@pytest.fixture
def shell(tmp_path, theirs):
    """Runs a command in the run's checkout, and checks that nothing of the person's changed."""
    checkout = tmp_path / "checkout"
    write(checkout, {"src/shop.py": "", ".git/HEAD": ""})

    def shell(command, *, has_setup=False, fails=False):
        wrap = Overlay(checkout, [theirs], os.environ, has_setup).around(lambda argv, _: argv)
        with untouched():
            argv = wrap(["sh", "-ec", command], checkout)
            done = subprocess.run(argv, cwd=checkout, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stderr
        return done.stdout.strip()

    shell.checkout = checkout
    return shell


@pytest.mark.parametrize("install", ["pip install", "python -m pip install", "uv pip install"])
def test_an_install_shadows_the_borrowed_package_and_its_command_sees_it(
    install, theirs, shell, tmp_path, monkeypatch
):
    environments.activate(monkeypatch, environments.make(theirs / ".venv"))
    assert shell("greet") == "1"
    shell(f"{install} -q --no-index {environments.wheel(tmp_path, '2')}")
    assert shell("greet") == "2"
    assert subprocess.check_output(["greet"], text=True) == "1\n"


@pytest.mark.parametrize("kind", ["path", "finder"])
def test_an_editable_install_of_the_project_leads_into_the_checkout(kind, theirs, shell, monkeypatch):
    env = environments.make(theirs / ".venv")
    finder = (
        f"import sys, importlib.util\nMAPPING = {{'shop': '{theirs}/src/shop'}}\n"
        "class Finder:\n    def find_spec(name, *_):\n        if name in MAPPING:\n"
        "            return importlib.util.spec_from_file_location(name, MAPPING[name] + '.py')\n"
        "sys.meta_path.append(Finder)\n"
    )
    hook = {"shop.pth": "import __editable___shop_finder\n", "__editable___shop_finder.py": finder}
    write(environments.site(env), {"shop.pth": f"{theirs}/src\n"} if kind == "path" else hook)
    write(environments.site(env), {"other.pth": f"{env}/src/other\n{theirs}-tools\n"})
    write(env, {"src/other/other.py": ""})
    write(Path(f"{theirs}-tools"), {"tools.py": ""})
    environments.activate(monkeypatch, env)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    assert shell(WHERE.format("shop")) == f"{shell.checkout}/src/shop.py"
    assert shell(WHERE.format("other")) == f"{env}/src/other/other.py"
    assert shell(WHERE.format("tools")) == f"{theirs}-tools/tools.py"
    shell(WHERE.format("unfinished"), fails=True)


def test_a_python_that_is_no_virtual_environment_is_covered_too(shell, tmp_path, monkeypatch, scratch_home):
    """As with pyenv, conda and Homebrew, where `--user` is the other way in."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).resolve().parent}:{os.defpath}")
    write(environments.site(scratch_home / ".local"), {"mine.py": ""})
    shell(f"pip install -q --no-index --user {environments.wheel(tmp_path, '2')}")
    assert shell("greet") == "2"
    assert shell(WHERE.format("mine")).startswith(str(scratch_home))
    assert shell("python3 -c 'import sys; print(sys.prefix)'") == f"{shell.checkout}-env"


@pytest.mark.parametrize("active", ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON"])
def test_a_set_up_that_makes_its_own_environment_installs_there(active, theirs, shell, tmp_path, monkeypatch):
    env = environments.make(theirs / "work")
    monkeypatch.setenv("PATH", f"{env}/bin:{os.environ['PATH']}")
    monkeypatch.setenv(active, str(env))
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "work")
    shell(f"uv venv -q; uv pip install -q --no-index {environments.wheel(tmp_path, '2')}", has_setup=True)
    assert shell(".venv/bin/greet", has_setup=True) == "2"


def test_npm_links_and_installs_globally_into_the_overlay(shell, scratch_home):
    require("npm")
    write(scratch_home, {".npmrc": f"prefix={scratch_home}/.local\nupdate-notifier=false\n"})
    package = {"name": "till", "version": "1.0.0", "bin": "till.js"}
    write(shell.checkout, {"package.json": json.dumps(package), "till.js": "#!/bin/sh\necho rings\n"})
    assert shell("npm link --offline >&2; npm install -g --offline . >&2; till") == "rings"
    assert not (scratch_home / ".local/bin/till").exists()


def test_a_hook_that_helms_own_git_runs_is_in_the_overlay(theirs, shell, monkeypatch):
    environments.activate(monkeypatch, environments.make(theirs / ".venv"))
    shell("rm .git/HEAD; git init -q")
    script(shell.checkout / ".git/hooks/post-commit", "python -c 'import sys; print(sys.prefix)'")
    done = Repo(shell.checkout).attempt("commit", "-qm", "Start", "--allow-empty", keys=False)
    assert done.err == f"{shell.checkout}-env\n"


def test_the_overlay_lasts_as_long_as_the_checkout_and_the_python(theirs, shell, monkeypatch):
    mark = f"{shell.checkout}-env/mark"
    shell(f"touch {mark}")
    shell(f"test -e {mark}")
    (shell.checkout / ".git" / "helm-overlay").unlink()
    shell(f"test ! -e {mark}; touch {mark}")
    environments.activate(monkeypatch, environments.make(theirs / ".venv"))
    assert shell(f"test ! -e {mark}; greet") == "1"
