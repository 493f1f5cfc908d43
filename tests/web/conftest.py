import pytest

from helm_tools.web.server import serving
from tests.web.boards import Client


@pytest.fixture
def access(scratch_home):
    with serving(port=0) as found:
        yield found


@pytest.fixture
def owner(access):
    with Client.of(access.link(access.owner)) as client:
        yield client


@pytest.fixture
def reader(access):
    with Client.of(access.link(access.reader)) as client:
        yield client


@pytest.fixture
def stranger(access):
    with Client(f"http://127.0.0.1:{access.port}") as client:
        yield client
