"""Who may ask what: the rules on a request's headers, and the links that let a person in."""

import ipaddress
import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.store import facts
from helm_tools.store.db import transaction
from helm_tools.web import members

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
    """Each may do all that those before it may."""

    NOBODY = 0
    READER = 1
    STEERER = 2
    APPROVER = 3
    OWNER = 4

    @property
    def word(self) -> str:
        """As the policy and the page have it."""
        return ("", "look", "steer", "approve", "owner")[self]


class Viewer(NamedTuple):
    role: Role = Role.NOBODY
    member: str = ""


class Refused(HelmError):
    """An error that names its own HTTP status."""

    def __init__(self, status: int, code: str, message: str, next_step: str = "") -> None:
        super().__init__(message, next_step, code=code)
        self.status = status


@dataclass(frozen=True)
class Access:
    """No token is ever on disk, where a run's agents could read one and approve themselves."""

    host: str
    port: int
    owner: str = field(default_factory=members.new_token, repr=False)
    reader: str = field(default_factory=members.new_token, repr=False)

    @property
    def cookie(self) -> str:
        """A browser shares cookies between ports, and two boards must not sign each other out."""
        return f"helm_{self.port}"

    def cookie_for(self, viewer: Viewer) -> str:
        """One for each kind of link, so that opening a lesser link takes nothing from a browser."""
        kind = "_member" if viewer.member else "" if viewer.role is Role.OWNER else "_reader"
        return self.cookie + kind

    def viewer_with(self, cookies: Mapping[str, str]) -> Viewer:
        found = (self.viewer_of(cookies.get(self.cookie + kind, "")) for kind in ("", "_member", "_reader"))
        return next((viewer for viewer in found if viewer.role), Viewer())

    def viewer_of(self, token: str) -> Viewer:
        for role, known in ((Role.OWNER, self.owner), (Role.READER, self.reader)):
            if secrets.compare_digest(token.encode(errors="replace"), known.encode()):
                return Viewer(role)
        try:
            found = members.holder_of(token) if token else None
        except BadInput:  # its faults are for the owner to read
            message = "the policy has a fault, so the board cannot tell who its members are"
            raise Refused(503, "bad_policy", message, "ask its owner to run `helmctl doctor`") from None
        if found is None:
            return Viewer()
        return Viewer(next(role for role in Role if role.word == found[1].role), found[0])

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


def check_role(role: Role, needed: Role, what: str = "this") -> None:
    if role is Role.NOBODY:
        next_step = "open the link that `helmctl serve` printed, or get a new one with `helmctl serve --link`"
        raise Refused(401, "no_token", "this board needs its link", next_step)
    if role >= needed:
        return
    if role is Role.READER:
        raise Refused(403, "read_only", "this link is read-only", "ask whoever runs `helmctl serve`")
    who = "the board's owner" if needed is Role.OWNER else f"a member with the role {needed.word}"
    raise Refused(403, "role", f"your role is {role.word}, and {what} is for {who}", "ask them to do it")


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


def served() -> Access:
    """The address of the board that is being served, with tokens that it does not know."""
    if not (address := facts.get(_SCOPE, "address")):
        raise HelmError("no board is being served", "start one with `helmctl serve`", code="no_board")
    return Access(*address)


def invite() -> Access:
    """A link that works once, for a board whose own full link must not reach its log.

    Its `owner` is the token, which replaces any earlier one. Only a hash of it is stored, so reading the
    store or the log gives nobody the board.
    """
    invited, until = served(), time.time() + 60 * GOOD_MINUTES
    facts.put(_SCOPE, "invitation", {"hash": members.hashed(invited.owner), "until": until})
    return invited


def redeem(token: str) -> bool:
    with transaction():
        kept = facts.get(_SCOPE, "invitation")
        if not kept or kept["hash"] != members.hashed(token):
            return False
        facts.drop(_SCOPE, "invitation")
        return bool(time.time() < kept["until"])
