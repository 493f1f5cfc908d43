import subprocess

import pytest

from tests.support.repos import new_repo


@pytest.fixture
def shop(tmp_path):
    return new_repo(tmp_path / "my shop", {"src/app.py": "x = 1\n"}).resolve()


@pytest.fixture
def new_process():
    """Starts processes that stand where Claude Code would, for tests of what ends with it."""
    started = []

    def start():
        started.append(subprocess.Popen(["sleep", "300"]))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
