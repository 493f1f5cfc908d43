import pytest

from tests.support.forges import OWNER, project_on
from tests.support.night import Night


@pytest.fixture
def night(tmp_path, monkeypatch):
    with project_on("github", tmp_path, {"NEWS": "start\n"}) as site:
        site.write_policy({"forges": {site.server.host: {"kind": "github", "token_env": "FORGE_TOKEN"}}})
        monkeypatch.setenv("FORGE_TOKEN", site.server.token(OWNER))
        yield Night(site, monkeypatch)
