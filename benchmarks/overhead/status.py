"""`helmctl status --json`, on stores filled with copies of one real merged run."""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.overhead.measure import BARE_PYTHON, Row, await_orphans, compared, interleaved, timed
from helm_tools.store.db import store_file
from tests.support import runs
from tests.support.model import scripted_model

ROUNDS = 25
HELMCTL = str(Path(sys.executable).with_name("helmctl"))
COPY = """
INSERT INTO runs (id, project, branch, state, created_at, updated_at, status, record)
SELECT :new, project, :new, state, created_at + :number, updated_at, replace(status, id, :new), record
FROM runs WHERE id = :old
"""


def store_of(count: int, run_id: str, folder: Path) -> dict[str, str]:
    """The variables that lead to it."""
    folder.mkdir()
    with closing(sqlite3.connect(store_file())) as real, closing(sqlite3.connect(folder / "helm.db")) as copy:
        real.backup(copy)
        with copy:
            copy.executemany(
                COPY, ({"new": f"copy-{n}", "number": n, "old": run_id} for n in range(1, count))
            )
    return os.environ | {"HELMCTL_HOME": str(folder)}


def rows(folder: Path) -> Iterator[Row]:
    with scripted_model(runs.HONEST):
        run_id = runs.run(runs.project(folder))["id"]
    await_orphans()
    few, many = (store_of(count, run_id, folder / str(count)) for count in (100, 10_000))
    calls = {
        "bare": (BARE_PYTHON, few),
        "few": ([HELMCTL, "status", "--json"], few),
        "many": ([HELMCTL, "status", "--json"], many),
    }
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    trials = {name: partial(timed, partial(run, argv, env=env)) for name, (argv, env) in calls.items()}
    bare, few, many = interleaved(trials, ROUNDS).values()
    yield compared("`helmctl status --json` with 100 runs, against bare Python", 8, few, bare)
    yield compared("The same with 10,000 runs, against 100", 2, many, few)
