"""Finds the target branch as it is now."""

from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import BadInput, HelmError


def target_commit(repo: Repo, target: str, *, on_forge: bool) -> str:
    """Fetched from origin. With no forge, an origin out of reach is no reason to stop."""
    has_origin = remote.origin_url(repo) is not None
    try:
        found = remote.fetch(repo, target) if has_origin else repo.commit(f"refs/heads/{target}")
    except HelmError:
        found = repo.commit(f"refs/remotes/{repo.remote}/{target}") or repo.commit(f"refs/heads/{target}")
        if on_forge or not found:
            raise
    if found:
        return found
    usual = remote.default_branch(repo) if has_origin else repo.branch()
    where = "origin" if has_origin else str(repo.path)
    if usual and usual != target:
        hint = f'its {"default" if has_origin else "current"} branch is "{usual}"; set pr_target: {usual}'
    else:
        hint = "push that branch first" if has_origin else "make a first commit"
    raise BadInput(f'pr_target: {where} has no branch "{target}"', hint, code="no_target")
