"""Git is asked again only after a change, so each way to change an answer must be noticed."""

import pytest

from helm_tools.git.remote import origin_url
from helm_tools.git.repo import Repo
from helm_tools.shared import process
from tests.support.repos import commit, git, new_repo

LATER = "[core]\nsshCommand = later\n"


@pytest.fixture
def repo(tmp_path):
    return Repo(new_repo(tmp_path / "shop", {"cart.py": ""}))


def test_the_same_questions_start_git_once(repo, monkeypatch):
    def ask():
        again = Repo.containing(repo.path)
        return again.config("user.NAME"), origin_url(again), again.files(head), again.is_ancestor(head, head)

    head = repo.head()
    assert ask() == ("Test", None, ["cart.py"], True)
    monkeypatch.setattr(process, "run", lambda *args, **_: pytest.fail(f"asked again: {args}"))
    assert ask() == ("Test", None, ["cart.py"], True)


@pytest.mark.parametrize(
    "file", ["shop/.git/config", "home/.gitconfig", "home/.config/git/config", "shop/more"]
)
def test_a_setting_is_seen_as_soon_as_it_is_written(repo, file, tmp_path, scratch_home):
    git(repo.path, "config", "include.path", "../more")
    assert repo.config("core.sshCommand") is None
    path = scratch_home / file.removeprefix("home/") if file.startswith("home/") else tmp_path / file
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as config:
        config.write(LATER)
    assert repo.config("core.sshCommand") == "later"


def test_a_setting_follows_the_branch_and_the_environment(repo, monkeypatch):
    (repo.path / ".git/more").write_text(LATER)
    git(repo.path, "config", "includeIf.onbranch:other.path", "more")
    assert repo.config("core.sshCommand") is None
    git(repo.path, "switch", "-qc", "other")
    assert repo.config("core.sshCommand") == "later"
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'core.sshcommand'='given'")
    assert repo.config("core.sshCommand") == "given"


def test_a_new_remote_is_seen(repo):
    assert origin_url(repo) is None
    git(repo.path, "remote", "add", "origin", "../origin.git")
    assert origin_url(repo) == "../origin.git"


def test_a_name_is_never_taken_for_the_commit_that_it_once_had(repo):
    assert repo.files("main") == ["cart.py"]
    commit(repo.path, {"fees.py": ""})
    assert repo.files("main") == ["cart.py", "fees.py"]


def test_ancestry_is_asked_again_once_history_has_been_fetched(repo, tmp_path):
    first = repo.head()
    git(repo.path, "branch", "old")
    last = [commit(repo.path, {}) for _ in range(2)][-1]
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", repo.path.as_uri(), "shallow")
    shallow = Repo(tmp_path / "shallow")
    assert not shallow.is_ancestor(first, last)
    git(shallow.path, "fetch", "-q", "--unshallow")
    assert shallow.is_ancestor(first, last)
