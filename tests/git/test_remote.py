import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import HelmError
from tests.support.github.server import ALWAYS, GitHub
from tests.support.repos import commit, git, new_repo


@pytest.fixture
def origin(tmp_path):
    return new_repo(tmp_path / "the origin", {"a": "1"})


@pytest.fixture
def repo(origin, tmp_path):
    git(tmp_path, "clone", "-q", origin, "clone")
    return Repo(tmp_path / "clone")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_fetches_overlap_and_leave_the_users_refs_alone(repo, origin):
    def theirs():
        refs = git(repo.path, "for-each-ref", "refs/heads", "refs/remotes", "refs/tags")
        return refs, (repo.path / ".git/config").read_text(), (repo.path / ".git/FETCH_HEAD").exists()

    before, newer = theirs(), commit(origin, {"a": "2"})
    git(origin, "tag", "v1")
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: remote.fetch(repo, "main"), range(6))) == {newer}
    assert theirs() == before


def test_a_branch_may_vanish_and_come_back_as_a_folder(repo, origin):
    git(origin, "branch", "fix")
    assert remote.fetch(repo, "fix") == repo.head()
    git(origin, "branch", "-m", "fix", "fix/ü")
    git(origin, "tag", "fix")
    assert remote.fetch(repo, "fix") is None
    assert remote.fetch(repo, "fix/ü") == repo.head()
    assert remote.remote_branches(repo) == {"fix/ü": repo.head(), "main": repo.head()}


def test_the_default_branch_is_origins_own(repo, origin):
    git(origin, "branch", "-m", "trunk")
    assert (remote.default_branch(repo), remote.origin_url(repo)) == ("trunk", str(origin))
    assert remote.origin_url(Repo(origin)) is None


def test_a_server_that_is_down_is_passing_trouble(repo):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        git(repo.path, "remote", "set-url", "origin", f"http://127.0.0.1:{deaf.getsockname()[1]}/a/b")
        with pytest.raises(remote.RemoteUnreachable):
            remote.fetch(repo, "main")


def test_nobody_is_asked_for_a_password(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_ASKPASS", str(script(tmp_path / "ask", f"touch {tmp_path}/asked")))
    with GitHub(tmp_path) as server, pytest.raises(HelmError) as caught:
        server.fail("info/refs", 401, ALWAYS, headers={"WWW-Authenticate": 'Basic realm="x"'})
        git(repo.path, "remote", "set-url", "origin", f"{server.url}/a/b")
        remote.remote_branches(repo)
    assert caught.value.code == "remote_login" and not (tmp_path / "asked").exists()


def test_ssh_keeps_the_users_options_and_runs_in_batch_mode(repo, tmp_path):
    ssh = script(tmp_path / "ssh", 'echo "Permission denied (publickey): $*" >&2; exit 255')
    git(repo.path, "config", "core.sshCommand", f"{ssh} -i key")
    git(repo.path, "remote", "set-url", "origin", "git@example.invalid:a/b")
    with pytest.raises(HelmError, match="-i key -o BatchMode=yes") as caught:
        remote.fetch(repo, "main")
    assert caught.value.code == "remote_login"


def test_a_branch_may_hold_what_python_takes_for_a_line_break(origin, repo):
    git(origin, "branch", "a\u2028b")
    assert remote.remote_branches(repo) == dict.fromkeys(["a\u2028b", "main"], repo.head())
