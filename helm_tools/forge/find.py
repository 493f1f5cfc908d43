"""Finds a repository's forge from its `origin`. It reaches no network, and loads only that forge's code."""

from pathlib import Path

from helm_tools.forge.address import Address, parse_remote
from helm_tools.forge.issues import Issues
from helm_tools.forge.local.forge import LocalForge
from helm_tools.forge.model import Forge, PullRequest
from helm_tools.forge.site import Site, site_of
from helm_tools.git.remote import origin_url
from helm_tools.git.repo import Repo
from helm_tools.policy.model import Policy
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.stops import Stop


def forge_for(repo: Repo, policy: Policy) -> Forge | None:
    """None with no remote, or on a host that Helm does not know."""
    found = locate(repo, policy)
    if not isinstance(found, Site):
        return LocalForge(repo, found) if found else None
    if found.settings.kind == "github":
        from helm_tools.forge.github.forge import GitHubForge
        from helm_tools.forge.github.server import GitHubServer

        return GitHubForge(repo, GitHubServer(found, policy))
    from helm_tools.forge.gitea import GiteaForge, GiteaServer

    return GiteaForge(repo, GiteaServer(found, policy))


def issues_for(repo: Repo, policy: Policy) -> Issues | None:
    """None unless origin is on GitHub or Gitea."""
    found = locate(repo, policy)
    if not isinstance(found, Site):
        return None
    if found.settings.kind == "github":
        from helm_tools.forge.github.forge import GitHubIssues
        from helm_tools.forge.github.server import GitHubServer

        return GitHubIssues(GitHubServer(found, policy))
    from helm_tools.forge.gitea import GiteaIssues, GiteaServer

    return GiteaIssues(GiteaServer(found, policy))


def locate(repo: Repo, policy: Policy) -> Site | Path | None:
    """The server or the folder that origin is."""
    url = origin_url(repo)
    if url is None:
        return None
    reached = parse_remote(url)
    # `insteadOf` may spell out a short name, or send a known host's traffic to a mirror.
    for address in (reached, parse_remote(repo.config(f"remote.{repo.remote}.url") or url)):
        if isinstance(address, Address) and (site := site_of(repo, address, policy)):
            return site
    return _folder(repo, reached) if isinstance(reached, Path) else None


def _folder(repo: Repo, path: Path) -> Path:
    folder = (repo.path / path).resolve()
    suffixed = Path(f"{folder}.git")  # git tries this too
    return suffixed if not folder.exists() and suffixed.exists() else folder


def named_pull(forge: Forge, number: int) -> PullRequest:
    """For a number that a person typed, where one that does not exist is bad input."""
    try:
        return forge.pull(number)
    except HelmError as error:
        if error.code != Stop.NOT_FOUND:
            raise
        raise BadInput(
            f"{forge.name} has no pull request {number}", error.next_step, code=error.code
        ) from None
