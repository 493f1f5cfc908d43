"""Every test gets a scratch home and state folder, and none of the machine's own variables."""

import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.programs import TOOLS, claude_program
from tests.support.terminal import Terminal
from tests.support.untouched import watching
from tests.support.webhook import receiving

pytest_plugins = ["tests.support.tiers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

REAL_HOME = Path.home()
SYSTEM_PATH = os.environ["PATH"]
LONGEST = ("tests/web/", "tests/projects/", "tests/fleet/")


def pytest_collection_modifyitems(items):
    """A long test that started last would leave the other cores idle."""
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
    )
    for name in list(os.environ):
        if not name.startswith("PYTEST_") or name == "PYTEST_ADDOPTS":  # which would reach a project's suite
            monkeypatch.delenv(name)
    for name, value in {
        "HOME": home,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS / "bin"), SYSTEM_PATH]),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "RUSTUP_HOME": REAL_HOME / ".rustup",
        "HELMCTL_HOME": home / "state",
        "HELMCTL_NO_DESKTOP": "1",
        "HELMCTL_CLAUDE": claude_program(),
        "HELMCTL_CODEX": TOOLS / "node/node_modules/.bin/codex",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",  # nothing listens there; a scripted model replaces it
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }.items():
        monkeypatch.setenv(name, str(value))
    with watching():
        yield home
    os.environ.pop("HELMCTL_POLICY", None)
    for state in {home / "state", Path(os.environ.get("HELMCTL_HOME", home))}:
        if state.is_relative_to(home):
            _end_runs(state)


@pytest.fixture
def act():
    """`with act("what should hold"):` names a part of a test whose parts each need the one before."""

    @contextmanager
    def named(claim):
        try:
            yield
        except Exception as error:
            raise AssertionError(f"not so: {claim}") from error

    return named


@pytest.fixture
def terminal():
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # a socket's path holds about 100 bytes
        terminal = Terminal(f"{short}/tmux")
        yield terminal
        terminal.tmux("kill-server")


@pytest.fixture
def webhook():
    with receiving() as server:
        yield server


def _end_runs(state):
    """A test that fails must not leave its supervisors at work."""
    if not (state / "runs").exists():
        return
    from helm_tools.run.folders import temp_for
    from helm_tools.shared.process import end_marked

    end_marked("HELMCTL_HOME", str(state))
    for folder in (state / "runs").iterdir():
        shutil.rmtree(temp_for(folder), ignore_errors=True)
