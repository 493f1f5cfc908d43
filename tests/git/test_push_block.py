"""With real git. Every remote is a folder, so a push that is not blocked lands."""

import os

import pytest

from helm_tools.git.push_block import DEAD_END, push_block
from helm_tools.git.repo import Repo
from tests.support.repos import commit, git, new_repo, with_origin


@pytest.fixture
def shop(tmp_path):
    shop = new_repo(tmp_path / "my [shop]", {"a": ""})
    with_origin(shop, tmp_path / "origin.git")
    git(shop, "worktree", "add", "-q", "-b", "fix", tmp_path / "worktree")
    commit(tmp_path / "worktree", {"b": ""})
    return shop


def block(shop, environ=os.environ):
    return {**environ, **push_block(Repo(shop), shop.parent / "run", environ)}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"remote.origin.pushurl": "{origin}"},
        {"remote.origin.pushurl": "file://{origin}"},
        {"remote.origin.url": "short:", "url.{origin}.insteadOf": "short:"},
        {"remote.origin.url": "file://{origin}", "url.{origin}.pushInsteadOf": "file://{origin}"},
    ],
)
def test_pushes_fail_and_fetches_work(shop, tmp_path, settings):
    origin = tmp_path / "origin.git"
    for key, value in settings.items():
        git(shop, "config", key.format(origin=origin), value.format(origin=origin))
    config = (shop / ".git/config").read_text()
    env = block(shop)
    for folder in (shop, tmp_path / "worktree"):
        assert Repo(folder).attempt("push", "origin", "fix", env=env).code
        assert Repo(folder).attempt("fetch", "origin", env=env).code == 0
    assert git(origin, "branch", "--list", "fix") == ""
    assert (shop / ".git/config").read_text() == config
    git(shop, "push", "origin", "fix")


def test_a_push_to_an_address_fails_and_says_why(shop, tmp_path):
    done = Repo(shop).attempt("push", str(tmp_path / "origin.git"), "fix", env=block(shop))
    assert done.code
    assert "only-helm-pushes" in done.err


def test_a_pushurl_over_http_leads_nowhere(shop):
    for key in ("url", "pushurl"):
        git(shop, "config", f"remote.origin.{key}", "https://git.example.org/shop.git")
    assert Repo(shop).git("remote", "get-url", "--push", "--all", "origin", env=block(shop)) == DEAD_END


def test_a_suite_can_push_in_a_repository_of_its_own(shop, tmp_path):
    other = new_repo(tmp_path / "worktree" / "fixture", {"a": ""})
    origin = with_origin(other, tmp_path / "other.git")
    head = commit(other, {"b": ""})
    Repo(other).git("push", "origin", "main", env=block(shop))
    assert git(origin, "rev-parse", "main") == head


def test_the_users_own_entries_stay(shop):
    env = block(shop, {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "a.b", "GIT_CONFIG_VALUE_0": "mine"})
    assert Repo(shop).git("config", "a.b", env=env) == "mine"
    assert Repo(shop).attempt("push", "origin", "fix", env=env).code
