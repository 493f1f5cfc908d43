import os
from contextlib import ExitStack
from unittest import mock

import pytest

from helm_tools.web.server import serving
from tests.web.boards import Client
from tests.web.browser import Tab, chromium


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


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """It starts before any test's scratch home, so it gets a home of its own.

    It ends with its module, as Playwright's event loop would be in the way of other tests' loops.
    """
    bare = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": os.environ["PATH"]}
    with ExitStack() as stack:
        with mock.patch.dict(os.environ, bare, clear=True):
            started = stack.enter_context(chromium())
        yield started


@pytest.fixture
def tab(browser, access):
    tab = Tab(browser, access.link(access.owner))
    yield tab
    faults = list(tab.faults)
    tab.page.close()
    assert faults == []


@pytest.fixture
def no_supervisor(monkeypatch):
    """A run that is set going stays queued."""
    monkeypatch.setattr("helm_tools.run.queue.dispatch", lambda **_: None)
