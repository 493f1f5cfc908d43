"""The members' links. The policy says who is a member and with which role; the store holds only hashes."""

import hashlib
import secrets
import time
import unicodedata
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from helm_tools.documents.fault import quoted, suggestion
from helm_tools.documents.read import read_bytes
from helm_tools.policy.load import policy_in_use, policy_of
from helm_tools.policy.model import Member
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.paths import policy_file
from helm_tools.store import events, facts
from helm_tools.store.db import transaction

_SCOPE = "member links"
SAVE_SECONDS = 0.1  # an editor empties or removes a file for a moment while it saves it


def new_token() -> str:
    return secrets.token_hex(20)


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def named(typed: str) -> tuple[str, Member]:
    name, members = unicodedata.normalize("NFC", typed.strip()).replace("\xa0", " "), current()
    if name in members:
        return name, members[name]
    add = f"add `members: {{NAME: {{role: steer}}}}` to {policy_file()}"
    next_step = suggestion(name, members) if members else add
    raise BadInput(f"--member: the policy names no member {quoted(name)}", next_step, code="no_member")


def renew_link(name: str) -> tuple[str, bool]:
    """The new token, and whether it replaces an earlier one."""
    token = new_token()
    with transaction():
        had_one = facts.get(_SCOPE, name) is not None
        facts.put(_SCOPE, name, hashed(token))
        events.append("", "member", f"{name} got a new link to the board", {"member": name})
    return token, had_one


def holder_of(token: str) -> tuple[str, Member] | None:
    """Raises if the token is a member's, and the policy cannot be read."""
    digest = hashed(token)
    name = next((name for name, kept in facts.in_scope(_SCOPE).items() if kept == digest), None)
    if name is None or (member := current().get(name)) is None:
        return None
    return name, member


def current() -> dict[str, Member]:
    """It also ends the link of whoever has been removed, so that the name cannot bring it back."""
    linked = facts.in_scope(_SCOPE).keys()  # first, so that a link that is made meanwhile is not judged
    members = _members()
    if linked - members.keys():
        time.sleep(SAVE_SECONDS)
        members = _members()
    for name in linked - members.keys():
        with transaction():
            if facts.get(_SCOPE, name):
                facts.drop(_SCOPE, name)
                events.append("", "member", f"{name} is no longer a member", {"member": name})
    return members


def notice_removals() -> None:
    """A policy with a fault removes nobody. It lets no member in either."""
    with suppress(HelmError, OSError):
        if facts.in_scope(_SCOPE):
            current()


def _members() -> dict[str, Member]:
    path = policy_in_use()
    return _parsed(path, read_bytes(str(path))) if path else {}


@lru_cache(maxsize=1)
def _parsed(path: Path, content: bytes) -> dict[str, Member]:
    """Every request asks, and only a changed file is parsed again."""
    return policy_of(content, path).members
