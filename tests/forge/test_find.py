"""Which forge an origin is. No test here makes a request."""

import subprocess
import sys

import pytest

from helm_tools.forge.address import parse_issue, pull_number
from helm_tools.forge.find import forge_for, issues_for, locate
from helm_tools.git.repo import Repo
from helm_tools.policy.model import ForgeHost, Policy
from tests.support.repos import git

POLICY = Policy(
    forges={
        "git.example.org": ForgeHost("gitea"),
        "code.example.org:3000": ForgeHost("gitea", api_url="https://api.example.org/v1/"),
    }
)


@pytest.fixture
def at(tmp_path, scratch_home, monkeypatch):
    monkeypatch.setenv("GH_HOST", "127.0.0.1:8123")
    (scratch_home / ".config/gh").mkdir(parents=True)
    (scratch_home / ".config/gh/hosts.yml").write_text("ghe.example.org: {user: me}\nacme.ghe.com: {}\n")
    (tmp_path / "ssh_config").write_text("Host work\n  HostName github.com\n")
    git(tmp_path, "init", "-q")
    git(tmp_path, "config", "core.sshCommand", f"ssh -F {tmp_path / 'ssh_config'}")

    def with_origin(url):
        git(tmp_path, "config", "remote.origin.url", url)
        return Repo(tmp_path)

    return with_origin


@pytest.mark.parametrize(
    ("url", "api_url"),
    [
        ("https://github.com/team/shop.git", "https://api.github.com"),
        ("https://me:pw@GitHub.com:443/team/shop/", "https://api.github.com"),
        ("git@github.com:team/shop.git", "https://api.github.com"),
        ("ssh://git@ssh.github.com:443/team/shop", "https://api.github.com"),
        ("work:team/shop", "https://api.github.com"),
        ("git@ghe.example.org:team/shop", "https://ghe.example.org/api/v3"),
        ("acme@acme.ghe.com:team/shop", "https://api.acme.ghe.com"),
        ("http://127.0.0.1:8123/team/shop.git", "http://127.0.0.1:8123/api/v3"),
        ("https://git.example.org/gitea/team/shop", "https://git.example.org/gitea/api/v1"),
        ("ssh://git@code.example.org:2222/team/shop.git", "https://api.example.org/v1"),
    ],
)
def test_a_known_host(at, url, api_url):
    site = locate(at(url), POLICY)
    assert (site.api_url, site.address.repository) == (api_url, "team/shop")


@pytest.mark.parametrize(
    "url",
    [
        "https://gitlab.example.org/team/shop",
        "https://github.com.example.org/team/shop",
        "http://127.0.0.1:8124/team/shop",
        "https://code.example.org:3001/team/shop",
        "elsewhere:team/shop",
        "https://github.com/shop",
        "https://[bad/x",
        "helper::team/shop",
    ],
)
def test_an_unknown_host_has_no_forge(at, url):
    assert forge_for(at(url), POLICY) is None


def test_paths_are_local_and_no_remote_is_none(at, tmp_path):
    assert forge_for(Repo(tmp_path), POLICY) is None
    (tmp_path / "a b.git").mkdir()
    for url in (tmp_path / "a b.git", (tmp_path / "a b.git").as_uri(), "./a b"):
        assert locate(at(url), POLICY) == tmp_path / "a b.git"
    assert issues_for(Repo(tmp_path), POLICY) is None


def test_instead_of_may_spell_a_host_out_or_stand_in_for_one(at, tmp_path):
    git(tmp_path, "config", "url.https://github.com/.insteadOf", "gh:")
    git(tmp_path, "config", f"url.{tmp_path}/mirror/.insteadOf", "https://git.example.org/")
    github = forge_for(at("gh:team/shop"), POLICY)
    gitea = forge_for(at("https://git.example.org/team/shop"), POLICY)
    assert (github.name, gitea.name) == ("GitHub (team/shop)", "Gitea (team/shop)")


def test_finding_a_forge_does_not_load_pygithub():
    check = "import sys, helm_tools.forge.find; assert not {'github', 'requests'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_numbers_from_addresses():
    base = "https://example.org/team/shop"
    urls = [f"{base}/pull/12", f"{base}/pulls/12/files#diff", f"{base}/pull/12/?w=1", "file:///a%20b#pull/12"]
    assert {pull_number(url) for url in urls} == {12}
    assert (
        pull_number(f"{base}/issues/12")
        is pull_number("feature/pull/x")
        is pull_number("fix/pull/12")
        is None
    )
    assert parse_issue("#12") == parse_issue(" 12 ") == (None, 12)
    address, number = parse_issue(f"{base}/issues/12#issuecomment-3")
    assert (address.authority, address.repository, number) == ("example.org", "team/shop", 12)
    assert parse_issue(f"{base}/pull/12") is parse_issue("twelve") is None
