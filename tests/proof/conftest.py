import os
from itertools import count

import pytest

from helm_tools.git.repo import Repo
from helm_tools.proof.model import Suite
from helm_tools.proof.prover import Prover
from tests.support.repos import commit, new_repo


@pytest.fixture(autouse=True)
def quick_pytest(scratch_home, monkeypatch):
    """The suites under proof need none of this project's pytest plugins, which are slow to load.

    They get a temporary folder of their own too. In the shared one, a pytest that uses `tmp_path` ends by
    deleting all that older sessions left there, which takes minutes.
    """
    monkeypatch.setenv("PYTEST_DEBUG_TEMPROOT", str(scratch_home))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture
def prover_for(tmp_path):
    numbers = count()

    def make(folder, suite, **options):
        place = tmp_path / f"run {next(numbers)}"
        suite = Suite(suite, probes=False) if isinstance(suite, str) else suite
        return Prover(Repo(folder), suite, place / "proof", place / "logs", os.environ, **options)

    return make


@pytest.fixture
def prove(tmp_path, prover_for):
    """Commit `before`, then `after`, and prove the second against the first."""

    def run(before, after, command, **fields):
        folder = new_repo(tmp_path / "my shop", before)
        commit(folder, after)
        with prover_for(folder, Suite(command, **{"probes": False} | fields)) as prover:
            return prover.prove("HEAD~", "HEAD")

    return run
