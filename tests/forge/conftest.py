from contextlib import ExitStack

import pytest

from tests.support.forges import HOSTED, KINDS, project_on

FILES = {"app.py": "one\ntwo\nthree\n"}


@pytest.fixture
def make_site(tmp_path):
    with ExitStack() as stack:
        yield lambda kind, **options: stack.enter_context(
            project_on(kind, tmp_path / "a b", FILES, **options)
        )


@pytest.fixture(params=KINDS)
def site(request, make_site):
    return make_site(request.param)


@pytest.fixture(params=HOSTED)
def hosted(request, make_site):
    return make_site(request.param)


@pytest.fixture
def github(make_site):
    return make_site("github")


@pytest.fixture
def local(make_site):
    return make_site("local")
