from contextlib import ExitStack

import pytest

from tests.support.forges import HOSTED, KINDS, project_on
from tests.support.played import Played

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


@pytest.fixture
def played(make_site, monkeypatch):
    """Runs on the GitHub stand-in. A token in a variable saves starting gh for each."""
    site = make_site("github")
    site.write_policy({"forges": {site.server.host: {"kind": "github", "token_env": "GH_ENTERPRISE_TOKEN"}}})
    return Played(site, monkeypatch)
