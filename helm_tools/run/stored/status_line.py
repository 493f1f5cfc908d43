"""The open runs in one line. It is drawn every few seconds, so it reads only the store."""

from helm_tools.run.core.state import ACTIVE, NEEDS_PERSON, State
from helm_tools.run.stored import registry
from helm_tools.store.db import store_file

MOST_NAMED = 2
Glance = dict[str, list[dict[str, str]]]


def glance() -> Glance:
    found: Glance = {"needs_you": [], "working": []}
    for status in registry.statuses((*ACTIVE, *NEEDS_PERSON)) if store_file().exists() else []:
        group = "working" if status["state"] in ACTIVE else "needs_you"
        found[group].append({key: status[key] for key in ("id", "state", "stage")})
    return found


def line(found: Glance) -> str:
    """Empty when no run is open."""
    needing, working = found["needs_you"], found["working"]
    groups = {"needs you" if len(needing) == 1 else "need you": needing, "working": working}
    parts = [f"{len(runs)} {label}: {_named(runs)}" for label, runs in groups.items() if runs]
    return f"Helm · {' · '.join(parts)}" if parts else ""


def _named(runs: list[dict[str, str]]) -> str:
    names = [f"{run['id']} ({run['stage' if run['state'] == State.RUNNING else 'state']})" for run in runs]
    return ", ".join(names[:MOST_NAMED]) + (", …" if names[MOST_NAMED:] else "")
