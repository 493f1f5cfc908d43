import pytest

from helm_tools.git.repo import Repo
from tests.support.repos import new_repo, with_origin


@pytest.fixture
def shop(tmp_path):
    folder = new_repo(tmp_path / "my shop", {"Makefile": "test:\n\ttrue\n"})
    with_origin(folder, tmp_path / "origin.git")
    return Repo(folder)
