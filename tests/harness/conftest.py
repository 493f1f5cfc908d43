import os

import pytest

from helm_tools.harness.model import SessionSpec
from helm_tools.harness.session import run_session
from tests.harness.listener import Recorder
from tests.support.programs import OLDEST_CLAUDE, require


@pytest.fixture(params=["pinned", "oldest"])
def each_claude(request, monkeypatch, scratch_home):
    if request.param == "oldest":
        monkeypatch.setenv("HELMCTL_CLAUDE", require(str(OLDEST_CLAUDE)))
    return request.param


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / "a worktree"
    folder.mkdir()
    return folder


@pytest.fixture
def session(work, tmp_path):
    """Runs real Claude Code. The lead delegates once, to `stage`."""

    def run(stage="testing", listener=None, **changes):
        listener = listener or Recorder()
        usual = {
            "agent": "lead",
            "prompt": f"/helm:bootstrap Next stage: {stage}",
            "cwd": work,
            "folder": tmp_path / "logs",
            "environ": dict(os.environ),
            "max_usd": 5,
        }
        spec = SessionSpec(**usual | changes)
        listener.worktree = spec.cwd
        return run_session(spec, listener), listener

    return run
