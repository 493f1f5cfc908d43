"""Steps that many of the forge's tests take."""

import pytest

from helm_tools.forge.model import ForgeUnavailable, Mergeable
from helm_tools.shared.errors import HelmError
from tests.support.forges import eventually
from tests.support.repos import commit, git

BRANCH = "helm/fix#1"


def work(site, files=None):
    """One more commit in the project, off its branches."""
    git(site.project, "checkout", "-q", "--detach")
    return commit(site.project, files or {"app.py": "one\n2\nthree\n"})


def propose(site, forge, draft=False):
    forge.push(site.repo, work(site), BRANCH)
    return forge.open_pull(BRANCH, "main", "Fix the shop", "Because.", draft)


def mergeable(forge, number):
    return eventually(lambda: (state := forge.pull(number).mergeable) is not Mergeable.UNKNOWN and state)


def merge(forge, pull, commit=None, **options):
    """Asks again, as a run does, while Gitea is still checking."""

    def attempt():
        try:
            return forge.merge(pull.number, commit or pull.head, pull.title, **options)
        except ForgeUnavailable:
            return None

    return eventually(attempt)


def error_of(call, *args):
    with pytest.raises(HelmError) as caught:
        call(*args)
    assert caught.value.next_step
    return caught.value
