"""One repository on a server: the accounts that Helm uses there, and whom it trusts."""

import os
import shutil
from abc import ABC, abstractmethod
from functools import cached_property
from urllib.parse import quote

from helm_tools.forge.address import Site
from helm_tools.forge.hosted.api import Api, login_of
from helm_tools.policy.model import Policy
from helm_tools.shared import process, secrets
from helm_tools.shared.data import Json
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop


class Server(ABC):
    product: str
    client: type[Api] = Api

    def __init__(self, site: Site, policy: Policy) -> None:
        self.site = site
        self._trusted_bots = {name.lower() for name in policy.review.trusted_bots}
        self._logins: dict[Api, str] = {}

    @cached_property
    def main(self) -> Api:
        """Reads, approves and merges."""
        return self.client(self.site.api_url, *_main_token(self.site))

    @cached_property
    def worker(self) -> Api:
        """Pushes, opens and comments. Without a worker account, it is the main one."""
        name = self.site.settings.worker_token_env
        return self.client(self.site.api_url, *_from_variable(self.site, name)) if name else self.main

    def repository(self, api: Api | None = None) -> Json:
        found: Json = (api or self.main).get(f"/repos/{quote(self.site.address.repository)}")
        return found

    @cached_property
    def full_name(self) -> str:
        """Its present name: after a rename, a read is redirected but a write is not."""
        return str(self.repository()["full_name"])

    def path(self, *parts: object) -> str:
        return quote("/".join(map(str, ("/repos", self.full_name, *parts))), errors="replace")

    def login(self, api: Api) -> str:
        """Empty for a token that may not ask, such as an app's."""
        if api not in self._logins:
            self._logins[api] = login_of(api.optional("/user"))
        return self._logins[api]

    def check_accounts(self) -> None:
        settings = self.site.settings
        self._check_account(self.main, settings.login)
        if self.worker is self.main:
            return
        self._check_account(self.worker, settings.worker_login)
        if self.login(self.main) and self.login(self.main) == self.login(self.worker):
            message = f"the worker's token and the main token both belong to {self.login(self.main)}"
            raise HelmError(
                message, f"put another account's token in {self.worker.source}", code=Stop.FORGE_LOGIN
            )

    def _check_account(self, api: Api, expected: str | None) -> None:
        login = self.login(api)
        if expected and login.lower() != expected.lower():
            message = f"the token from {api.source} belongs to {login or 'no user'}, not to {expected}"
            raise HelmError(message, "use that account's token, or correct the policy", code=Stop.FORGE_LOGIN)
        repository = self.repository(api)
        if repository.get("archived"):
            raise HelmError(f"{self.full_name} is archived", "unarchive it", code=Stop.FORGE_ACCESS)
        if login and not repository.get("permissions", {}).get("push", True):
            next_step = "get write access, or work in a clone of a fork"
            raise HelmError(f"{login} may not push to {self.full_name}", next_step, code=Stop.FORGE_ACCESS)

    def trusts(self, login: str) -> bool:
        if not login:
            return False
        if {login.lower(), login.lower().removesuffix("[bot]")} & self._trusted_bots:
            return True
        if login.endswith("[bot]"):
            return False
        if found := self.main.optional(self.path("collaborators", login, "permission")):
            return found["permission"] in ("write", "maintain", "admin", "owner")
        return login.lower() == self.full_name.partition("/")[0].lower() or self._seems_to_write(login)

    @abstractmethod
    def _seems_to_write(self, login: str) -> bool:
        """For when the server will not state this user's permission. In doubt, no."""

    def branch_head(self, branch: str) -> str | None:
        commit = (self.main.optional(self.path("branches", branch)) or {}).get("commit", {})
        return commit.get("sha") or commit.get("id") or None


def _main_token(site: Site) -> tuple[str, str]:
    """The token, and where it came from."""
    if site.settings.token_env or site.settings.kind == "gitea":
        return _from_variable(site, site.settings.token_env or "GITEA_TOKEN")
    if shutil.which("gh"):
        return _from_gh(site)
    public = site.host == "github.com" or site.host.endswith(".ghe.com")
    for name in (
        ("GH_TOKEN", "GITHUB_TOKEN") if public else ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    ):
        if os.environ.get(name):
            return _from_variable(site, name)
    raise HelmError(
        f"there is no login for {site.host}: gh is not installed",
        f"install gh and run `gh auth login --hostname {site.host}`, or name a `token_env` in the policy",
        code=Stop.FORGE_LOGIN,
    )


def _from_variable(site: Site, name: str) -> tuple[str, str]:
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
