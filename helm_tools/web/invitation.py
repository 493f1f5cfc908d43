"""A link that works once, for a board whose own full link must not reach its log.

Only a hash of the token is stored, so reading the store or the log gives nobody the board.
"""

import hashlib
import time

from helm_tools.shared.errors import HelmError
from helm_tools.store import facts
from helm_tools.store.db import transaction
from helm_tools.web.access import Access

GOOD_MINUTES = 10
_SCOPE = "board"


def note_address(access: Access) -> None:
    facts.put(_SCOPE, "address", [access.host, access.port])


def forget_address() -> None:
    facts.drop(_SCOPE, "address")


def invite() -> Access:
    """Its `owner` is the token. It takes the place of any earlier one."""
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
