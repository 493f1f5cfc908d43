import pytest

from helm_tools.run import lock, storage
from helm_tools.run.state import State
from tests.support import runs
from tests.support.forges import project_on
from tests.support.records import new_run


@pytest.fixture
def no_slot():
    """The one slot is taken, so new runs stay queued, and a test says how each ends."""
    storage.create(new_run(id="busy", state=State.RUNNING))
    with lock.taken("busy"):
        yield {"limits": {"parallel_runs": 1}}


@pytest.fixture
def site(request, tmp_path, no_slot):
    """A watched project, on the GitHub stand-in unless the test names a forge."""
    watch = [{"project_dir": str(tmp_path / "shop"), "test_command": runs.TEST_COMMAND}]
    kind = getattr(request, "param", "github")
    with project_on(kind, tmp_path, runs.FILES, policy=no_slot | {"watch": watch}) as site:
        site.settings = no_slot | {"watch": watch}
        yield site


@pytest.fixture
def shop(tmp_path, no_slot):
    """A project on the local forge."""
    runs.set_policy(**no_slot)
    return runs.project(tmp_path)
