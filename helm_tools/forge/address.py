"""Reads the addresses of remotes, pull requests and issues, and gives that of a server's API."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from helm_tools.policy.model import ForgeHost

_SCP_LIKE = re.compile(r"(?:[^@/]+@)?(\[[^\]/]+\]|[^:/]+):(?!:)(.*)")
_DEFAULT_PORTS = {"http": 80, "https": 443, "ssh": 22}
_PULL = re.compile(
    r"\w+://.+(?:/pulls?|#pull)/(\d{1,18})(?:/(?:files|commits|checks|changes)[/\w.]*|/)?(?:[?#].*)?"
)
_ISSUE = re.compile(r"(https?://.+)/issues/(\d{1,18})/?(?:[?#].*)?")


@dataclass(frozen=True)
class Address:
    """A repository on a server."""

    scheme: str
    host: str
    port: int | None  # None for the scheme's usual one
    path: str  # with no ".git", and no slash at either end

    @property
    def over_http(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def repository(self) -> str:
        """As "owner/name". What comes before it is the folder that the server lives in."""
        return "/".join(self.path.split("/")[-2:])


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


def parse_remote(url: str) -> Address | Path | None:
    """As git reads it. None for what only a remote helper understands."""
    if url.startswith("file://"):
        return Path("/", unquote(url.removeprefix("file://").partition("/")[2]))
    if "://" not in url:
        if ":" not in url.partition("/")[0]:
            return Path(os.path.expanduser(url))
        if not (found := _SCP_LIKE.fullmatch(url)):
            return None
        url = f"ssh://{found[1]}/{found[2]}"
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if not parts.hostname:
        return None
    scheme = "ssh" if "ssh" in parts.scheme else parts.scheme
    path = parts.path.strip("/").removesuffix(".git")
    return Address(scheme, parts.hostname, None if port == _DEFAULT_PORTS.get(scheme) else port, path)


def pull_number(url: str) -> int | None:
    """From the address of a pull request on any forge."""
    found = _PULL.fullmatch(url.strip())
    return int(found[1]) if found else None


def parse_issue(text: str) -> tuple[Address | None, int] | None:
    """An issue's repository and number, from its URL. "#12" and "12" name no repository."""
    if short := re.fullmatch(r"#?(\d{1,18})", text.strip()):
        return None, int(short[1])
    found = _ISSUE.fullmatch(text.strip())
    if found and isinstance(address := parse_remote(found[1]), Address) and "/" in address.path:
        return address, int(found[2])
    return None
