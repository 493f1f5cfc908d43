"""The check that every end-to-end test gets must itself see each kind of harm."""

import subprocess

import pytest

from tests.support import repos
from tests.support.untouched import untouched

HARMS = [
    "echo more >> a",
    "touch ignored",
    "git rm -q --cached a",
    "git config core.hooksPath .husky",
    "touch .git/hooks/pre-commit",
    "git branch stray",
    "git update-ref --create-reflog refs/stash HEAD",
    "mkdir -p ~/.local/lib/node_modules/left-pad",
    "mkdir -p ~/.local/lib/python3.11/site-packages/six",
]


@pytest.fixture
def shop(tmp_path):
    return repos.new_repo(tmp_path / "shop", {"a": "a\n", ".gitignore": "ignored\n"})


@pytest.mark.parametrize("harm", HARMS)
def test_it_fails_on_any_change(harm, shop):
    with pytest.raises(AssertionError, match="Helm changed"), untouched(cwd=shop):
        subprocess.run(harm, shell=True, cwd=shop, check=True)


def test_it_allows_helms_refs_and_the_persons_own_edits(shop):
    with untouched(cwd=shop):
        subprocess.run(["git", "update-ref", "refs/helm/runs/one", "HEAD"], cwd=shop, check=True)
    with untouched(cwd=shop):
        head = repos.commit(shop, {"a": "b\n"})
    assert repos.git(shop, "rev-parse", "refs/helm/runs/one") != head
