"""Seats for the tests of chat."""

import time

from helm_tools.chat.seats import seat_named
from helm_tools.store.db import query


def add_run(project, name, branch=None, state="running"):
    """The row that a supervisor keeps for its run."""
    query(
        """INSERT INTO runs (id, project, branch, state, created_at, updated_at, status, record)
           VALUES (?, ?, ?, ?, ?, 0, json_object('id', ?1, 'state', ?4), '{}')""",
        [name, str(project), branch or f"branch-of-{name}", state, time.time()],
    )
    return seat_named(name)


def set_state(run, state):
    query("UPDATE runs SET state = ? WHERE id = ?", [state, run])
