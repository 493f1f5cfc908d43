import pytest

from helm_tools.git import repo as git_repo
from helm_tools.git import scan
from helm_tools.git.repo import Repo
from tests.support.repos import commit, git, new_repo

TOKEN = "ghp_" + "a1B2" * 9
KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "QUJD" * 16 + "\n"


@pytest.fixture
def repo(tmp_path):
    return Repo(
        new_repo(tmp_path / "shop", {"old.txt": f"{TOKEN[:-1]}x\n", ".gitattributes": "*.dat -diff\n"})
    )


def test_a_secret_is_found_wherever_it_lies_in_the_new_commits(repo):
    base = repo.head()
    files = {f"{cut}.dat": "\0" * (scan.PIECE_BYTES - cut) + f"{TOKEN} " + "\0" * 99 for cut in (0, 1, 20)}
    first = commit(repo.path, files | {"id": KEY, "moved.txt": f"{TOKEN[:-1]}x\nmore\n"})
    last = commit(repo.path, dict.fromkeys([*files, "id"]), f"Remove them\n\n{TOKEN}")
    assert scan.objections(repo, last, base) == [
        f"commit {last:.7} adds a GitHub token in its message",
        *(f"commit {first:.7} adds a GitHub token in {name}" for name in files),
        f"commit {first:.7} adds a private key in id",
    ]
    assert scan.objections(repo, last, base, last) == []


def test_a_secret_that_only_a_merge_commit_adds_is_found(repo):
    base = repo.head()
    theirs = commit(repo.path, {"theirs": "1\n"})
    git(repo.path, "reset", "-q", "--hard", base)
    commit(repo.path, {"ours": "1\n"})
    git(repo.path, "merge", "--no-commit", theirs)
    merge = commit(repo.path, {"ours": f"{TOKEN}\n"})
    assert scan.objections(repo, merge, theirs) == [f"commit {merge:.7} adds a GitHub token in ours"]


def test_too_much_data_is_refused_though_a_later_commit_removes_it(repo, monkeypatch):
    base = repo.head()
    monkeypatch.setattr(scan, "LARGEST_FILE_BYTES", 2 * 2**20)
    monkeypatch.setattr(scan, "LARGEST_CHANGE_BYTES", 3 * 2**20)
    head = commit(repo.path, {"a": "a" * 2**21, "b": "b" * 2**21})
    assert scan.objections(repo, head, base) == ["the new commits hold 5 MB, and the limit is 3 MB"]
    commit(repo.path, {"my model.bin": "c" * 3 * 2**20})
    with pytest.raises(scan.TooLarge, match=r"my model\.bin has 3 MB, and a committed file may have 2 MB"):
        scan.added_secrets(repo, commit(repo.path, {"my model.bin": None}), base)


def test_a_very_large_file_is_never_read_whole_and_hides_no_other_change(repo):
    base, rows = repo.head(), "1,2,3\n" * (git_repo.MOST_READ_BYTES // 5)
    head = commit(repo.path, {"a.csv": rows, "z.py": "last = True\n"})
    assert git(repo.path, "rev-parse", "HEAD:a.csv") in repo.read(head, "a.csv")
    patch = repo.diff(base, head)
    assert "b/a.csv differ" in patch and "+last = True" in patch and len(patch) < 1000
    assert len(repo.diff(base, head, whole=True)) > len(rows)
