from helm_tools.git.repo import Repo
from tests.support.repos import commit, new_repo


def test_attributes_cannot_hide_source_from_a_diff(tmp_path):
    repo = Repo(new_repo(tmp_path / "shop", {".gitattributes": "*.py -diff\n", "é.py": "old\n"}))
    base = repo.head()
    commit(repo.path, {"é.py": "new\n", "logo.png": "\0\1"})
    patch = repo.diff(base, repo.head())
    assert "+++ b/é.py\n@@ -1 +1 @@\n-old\n+new" in patch
    assert "Binary files /dev/null and b/logo.png differ" in patch
