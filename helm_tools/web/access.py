"""Who may ask what: the rules on a request's headers, and the links that let a person in."""

import hashlib
import ipaddress
import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from helm_tools.shared.errors import HelmError
from helm_tools.store import facts
from helm_tools.store.db import transaction

LOOPBACK = "127.0.0.1"
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}
GOOD_MINUTES = 10
_SCOPE = "board"


class Role(IntEnum):
    NOBODY = 0
    READER = 1
    OWNER = 2


class Refused(HelmError):
    """An error that names its own HTTP status."""

    def __init__(self, status: int, code: str, message: str, next_step: str = "") -> None:
        super().__init__(message, next_step, code=code)
        self.status = status


def _token() -> str:
    return secrets.token_hex(20)


@dataclass(frozen=True)
class Access:
    """The tokens live in this process only: on disk, a run's agents could read one and approve themselves."""

    host: str
    port: int
    owner: str = field(default_factory=_token, repr=False)
    reader: str = field(default_factory=_token, repr=False)

    @property
    def cookie(self) -> str:
        """A browser shares cookies between ports, and two boards must not sign each other out."""
        return f"helm_{self.port}"

    def role_of(self, token: str) -> Role:
        for role, known in ((Role.OWNER, self.owner), (Role.READER, self.reader)):
            if secrets.compare_digest(token.encode(errors="replace"), known.encode()):
                return role
        return Role.NOBODY

    def link(self, token: str, host: str = "") -> str:
        host = host or (LOOPBACK if is_wildcard(self.host) else self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/?token={token}"

    def check_host(self, header: str) -> None:
        """Another site can point its own name at this machine, but it cannot take an address for a name."""
        found = _HOST.fullmatch(header.lower())
        name = (found[1] or found[2]) if found else ""
        known = is_loopback(name) or name == self.host.lower()
        if not known and not (_address(name) and not is_loopback(self.host)):
            message = f'the board does not answer to the host "{header:.100}"'
            raise Refused(403, "host", message, "use the link that `helmctl serve` printed")


def check_origin(headers: Mapping[str, str]) -> None:
    """Another port of this machine is the same site for cookies, so only the very same origin will do."""
    origin, own = headers.get("origin"), f"http://{headers.get('host')}"
    if origin not in (None, own) or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise Refused(403, "origin", "the request comes from another page", "use the board's own page")


def check_role(role: Role, needed: Role) -> None:
    if role is Role.NOBODY:
        next_step = "open the link that `helmctl serve` printed, or get a new one with `helmctl serve --link`"
        raise Refused(401, "no_token", "this board needs its link", next_step)
    if role < needed:
        raise Refused(403, "read_only", "this link is read-only", "ask whoever runs `helmctl serve`")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def is_wildcard(host: str) -> bool:
    address = _address(host)
    return address is not None and address.is_unspecified


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def note_address(access: Access) -> None:
    facts.put(_SCOPE, "address", [access.host, access.port])


def forget_address() -> None:
    facts.drop(_SCOPE, "address")


def invite() -> Access:
    """A link that works once, for a board whose own full link must not reach its log.

    Its `owner` is the token, which replaces any earlier one. Only a hash of it is stored, so reading the
    store or the log gives nobody the board.
    """
    if not (address := facts.get(_SCOPE, "address")):
        raise HelmError("no board is being served", "start one with `helmctl serve`", code="no_board")
    invited = Access(*address)
    facts.put(_SCOPE, "invitation", {"hash": _hash(invited.owner), "until": time.time() + 60 * GOOD_MINUTES})
    return invited


def redeem(token: str) -> bool:
    with transaction():
        kept = facts.get(_SCOPE, "invitation")
        if not kept or kept["hash"] != _hash(token):
            return False
        facts.drop(_SCOPE, "invitation")
        return bool(time.time() < kept["until"])


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
