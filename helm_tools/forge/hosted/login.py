"""Finds the token for a host."""

import os
import shutil

from helm_tools.forge.site import Site
from helm_tools.shared import process, secrets
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop


def main_token(site: Site) -> tuple[str, str]:
    """The token, and where it came from."""
    if site.settings.token_env or site.settings.kind == "gitea":
        return from_variable(site, site.settings.token_env or "GITEA_TOKEN")
    if shutil.which("gh"):
        return _from_gh(site)
    public = site.host == "github.com" or site.host.endswith(".ghe.com")
    for name in (
        ("GH_TOKEN", "GITHUB_TOKEN") if public else ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    ):
        if os.environ.get(name):
            return from_variable(site, name)
    raise HelmError(
        f"there is no login for {site.host}: gh is not installed",
        f"install gh and run `gh auth login --hostname {site.host}`, or name a `token_env` in the policy",
        code=Stop.FORGE_LOGIN,
    )


def from_variable(site: Site, name: str) -> tuple[str, str]:
    token = os.environ.get(name, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        fact = "is not one line of plain text" if token else "is not set"
        message = f"there is no login for {site.host}: {name} {fact}"
        raise HelmError(message, f"set {name} to an access token for that host", code=Stop.FORGE_LOGIN)
    secrets.remember(f"the value of {name}", token)
    return token, name


def _from_gh(site: Site) -> tuple[str, str]:
    quiet = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}
    done = process.run(["gh", "auth", "token", "--hostname", site.host], env=os.environ | quiet, timeout=30)
    token = done.out.strip()
    if done.code or not token:
        message = f"gh has no login for {site.host}: {done.err.strip():.200}"
        raise HelmError(message, f"run `gh auth login --hostname {site.host}`", code=Stop.FORGE_LOGIN)
    secrets.remember("the token that gh holds", token)
    return token, "gh"
