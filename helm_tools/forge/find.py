"""Finds a repository's forge from its `origin`. It reaches no network, and loads only that forge's code."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from helm_tools.forge.address import Address, Site, parse_remote
from helm_tools.forge.issues import Issues
from helm_tools.forge.local.forge import LocalForge
from helm_tools.forge.model import Forge, PullRequest
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.policy.model import ForgeHost, Policy
from helm_tools.shared import process
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.paths import config_home
from helm_tools.shared.stops import Stop


def site_of(repo: Repo, address: Address, policy: Policy) -> Site | None:
    hosts = {host: ForgeHost("github") for host in _hosts_of_gh()}
    hosts |= {host.lower(): settings for host, settings in policy.forges.items()}
    host = _among(hosts, address, policy)
    if host is None and address.scheme == "ssh":
        host = _among(hosts, replace(address, host=_behind_alias(repo, address.host)), policy)
    return Site(host, address, hosts[host]) if host and "/" in address.path else None


def _among(hosts: dict[str, ForgeHost], address: Address, policy: Policy) -> str | None:
    if address.host in ("www.github.com", "ssh.github.com"):
        return "github.com"
    if address.authority in hosts:
        return address.authority
    if address.over_http:  # another port is another server, unless the policy leaves the port open
        usual = f"{address.authority}:{443 if address.scheme == 'https' else 80}"
        return usual if usual in hosts else address.host if address.host in policy.forges else None
    same_machine = [host for host in hosts if host.partition(":")[0] == address.host]  # ssh has its own port
    return address.host if address.host in hosts else same_machine[0] if len(same_machine) == 1 else None


def _hosts_of_gh() -> list[str]:
    """Read from its file, as `gh auth status` would call every one of them."""
    file = Path(os.environ.get("GH_CONFIG_DIR") or config_home() / "gh") / "hosts.yml"
    import yaml

    try:
        logins = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError):
        logins = None
    hosts = ["github.com", os.environ.get("GH_HOST"), *(logins if isinstance(logins, dict) else ())]
    return [str(host).lower() for host in hosts if host]


def _behind_alias(repo: Repo, host: str) -> str:
    """`ssh -G` only reads ssh's configuration: it connects to nothing."""
    command = f"{remote.ssh_command(repo) or 'ssh'} -G -- {shlex.quote(host)}"
    settings = process.run(["sh", "-c", command], env=os.environ, cwd=repo.path, timeout=20).out.splitlines()
    return next((line.split()[1].lower() for line in settings if line.startswith("hostname ")), host)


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
    url = remote.origin_url(repo)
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
