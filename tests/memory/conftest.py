import json

import pytest
from click.testing import CliRunner

from helm_tools.cli.main import helmctl
from helm_tools.memory.scope import Scope
from tests.support.repos import new_repo


@pytest.fixture
def folder(tmp_path):
    files = {"src/cart.py": "x = 1\n", "src/tax/rates.yaml": "de: 19\n", "check.sh": "true\n"}
    return new_repo(tmp_path / "my shop", files).resolve()


@pytest.fixture
def shop(folder):
    return Scope.resolve(folder)


@pytest.fixture
def blog(tmp_path):
    return Scope.resolve(new_repo(tmp_path / "blog", {"post.md": "Hello\n"}))


@pytest.fixture
def cli(folder, monkeypatch):
    """The command line in this process, from the shop's folder. With --json it gives the value."""
    monkeypatch.chdir(folder)

    def call(*args, stdin=None, code=0):
        done = CliRunner().invoke(helmctl, list(map(str, args)), input=stdin, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return json.loads(done.stdout) if "--json" in args else done.stdout

    return call
