"""Finds runs and reads their statuses. It decodes no record, which keeps `status` quick."""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from helm_tools.run import fleet_copies, lock
from helm_tools.run.state import ACTIVE, ENDED, NEEDS_PERSON, SUPERVISED, State
from helm_tools.shared.errors import BadInput
from helm_tools.store import runs
from helm_tools.store.db import store_file

Status = dict[str, Any]
OPEN = tuple(state for state in State if state not in ENDED)
UNTIDY = "untidy"  # the scope of facts that lists the runs that have stopped, and are not yet tidied
WATCHED = "watched_merges"  # the scope that lists merged runs whose checks on the target have not passed yet
UNSIGNED = "unsigned"  # the scope that lists merged runs whose signed proof is not on the remote yet
MOST_NAMED = 2
Glance = dict[str, list[dict[str, str]]]


def ids_in(*states: State) -> list[str]:
    """Oldest first."""
    return [row.id for row in reversed(runs.newest(runs.Filter(states)))]


def state_of(run_id: str) -> State:
    """As stored, so never `interrupted`."""
    if not (row := runs.get(run_id)):
        raise BadInput(f'there is no run "{run_id}"', "`helmctl status` lists the runs", code="no_run")
    return State(row.state)


def status_of(run_id: str) -> Status:
    stored = _stored(run_id)
    if stored["state"] not in SUPERVISED or fleet_copies.is_copy(stored) or lock.is_held(run_id):
        return stored
    stored = _stored(run_id)  # the supervisor may have finished between the two looks
    if stored["state"] not in SUPERVISED or lock.is_held(run_id):
        return stored
    gone = {"state": State.INTERRUPTED.value, "supervisor_pid": None, "wake_at": None}
    return stored | gone | {"next_action": f"helmctl resume {run_id}"}


def _stored(run_id: str) -> Status:
    return parsed(run_id, runs.stored(run_id, "status"))


def parsed(run_id: str, text: str) -> Status:
    """A damaged status is made again, so that it keeps no other run from showing."""
    try:
        status: Status = json.loads(text)
    except ValueError:
        from helm_tools.run.status import rebuilt

        return rebuilt(run_id)
    return status


def statuses(states: Collection[str] = (), limit: int = -1) -> list[Status]:
    """Newest first."""
    rows = runs.newest_statuses(runs.Filter(states), limit)
    return [
        status_of(run_id) if state in SUPERVISED else parsed(run_id, text) for run_id, state, text in rows
    ]


def all_as_json() -> Iterator[str]:
    """Each status as it is stored, newest first. Ten thousand are tens of megabytes."""
    live = frozenset(map(str, SUPERVISED))
    for run_id, state, text in runs.scan_statuses():
        # One that ends with its last field was not cut short. Parsing each would take longer than the rest.
        whole = text.endswith('"}') and '"updated_at"' in text[-50:]
        yield text if whole and state not in live else json.dumps(status_of(run_id))


def find(name: str) -> str:
    """The run meant by an id, a branch, a project's name or path, or a unique prefix of an id."""
    found = lookup(name)
    if found is None:
        fleet_copies.sync()
        found = lookup(name)
    else:
        fleet_copies.sync_if_possible([found])  # a copy can still be read, and a command says what is wrong
    if found:
        return found
    import difflib

    words = [word for row in runs.newest(limit=500) for word in (row.id, row.branch)]
    near = difflib.get_close_matches(name, words, 3)
    hint = f"did you mean {' or '.join(near)}?" if near else "`helmctl status` lists the runs"
    raise BadInput(f'there is no run "{name}"', hint, code="no_run")


def lookup(name: str) -> str | None:
    if not name or not name.isprintable():
        return None
    if runs.get(name):
        return name
    path = os.path.realpath(os.path.expanduser(name))
    rows = runs.newest()
    named = [row for row in rows if row.branch == name] or [
        row for row in rows if name.casefold() == Path(row.project).name.casefold() or row.project == path
    ]
    if named:  # a name means the run that is still open, or else the newest
        return _only(name, [row.id for row in named if row.state not in ENDED] or [named[0].id])
    prefixed = [row.id for row in rows if row.id.startswith(name)]
    return _only(name, prefixed) if prefixed else None


def _only(name: str, ids: list[str]) -> str:
    if len(ids) > 1:
        raise BadInput(
            f'"{name}" fits {len(ids)} runs: {", ".join(ids[:10])}', "give one id", code="ambiguous"
        )
    return ids[0]


def branch_holder(project: str, branch: str) -> str | None:
    holders = runs.newest(runs.Filter(project=project, branch=branch, not_states=ENDED))
    return holders[0].id if holders else None


def glance() -> Glance:
    found: Glance = {"needs_you": [], "working": []}
    for status in statuses((*ACTIVE, *NEEDS_PERSON)) if store_file().exists() else []:
        group = "working" if status["state"] in ACTIVE else "needs_you"
        found[group].append({key: status[key] for key in ("id", "state", "stage")})
    return found


def line(found: Glance) -> str:
    """Empty when no run is open."""
    needing, working = found["needs_you"], found["working"]
    groups = {"needs you" if len(needing) == 1 else "need you": needing, "working": working}
    parts = [f"{len(group)} {label}: {_named(group)}" for label, group in groups.items() if group]
    return f"Helm · {' · '.join(parts)}" if parts else ""


def _named(group: list[dict[str, str]]) -> str:
    names = [f"{run['id']} ({run['stage' if run['state'] == State.RUNNING else 'state']})" for run in group]
    return ", ".join(names[:MOST_NAMED]) + (", …" if names[MOST_NAMED:] else "")
