"""Decides which server an address belongs to, and where its API is."""

import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from helm_tools.forge.address import Address
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.policy.model import ForgeHost, Policy
from helm_tools.shared import process
from helm_tools.shared.paths import config_home


@dataclass(frozen=True)
class Site:
    host: str  # as the policy or gh names it
    address: Address
    settings: ForgeHost

    @property
    def api_url(self) -> str:
        if self.settings.api_url:
            return self.settings.api_url.rstrip("/")
        if self.host == "github.com" or self.host.endswith(".ghe.com"):
            return f"https://api.{self.host}"
        root = f"https://{self.host}"
        if self.address.over_http:
            folder = self.address.path.removesuffix(self.address.repository)
            root = f"{self.address.scheme}://{self.address.authority}/{folder}".rstrip("/")
        return f"{root}/api/v3" if self.settings.kind == "github" else f"{root}/api/v1"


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
