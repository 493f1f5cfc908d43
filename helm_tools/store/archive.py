"""Which projects are put away. Their schedules and intake pause; nothing of theirs is removed."""

import os
import time
from pathlib import Path

from helm_tools.store import events, facts
from helm_tools.store.db import transaction

_SCOPE = "archived"


def is_archived(project: str | Path) -> bool:
    """`project` is the main checkout, as `Repo.project` and `Run.project` give it."""
    return facts.get(_SCOPE, _name(project)) is not None


def archived_projects() -> frozenset[str]:
    return frozenset(facts.in_scope(_SCOPE))


def set_archived(project: str | Path, archived: bool) -> bool:
    """Whether that changed anything."""
    name = _name(project)
    with transaction():
        if is_archived(name) == archived:
            return False
        if archived:
            facts.put(_SCOPE, name, time.time())
        else:
            facts.drop(_SCOPE, name)
        word = "archived" if archived else "restored"
        events.append("", word, f"{word} the project {name}", {"project": name})
    return True


def _name(project: str | Path) -> str:
    return os.path.realpath(os.path.expanduser(project))
