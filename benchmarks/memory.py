"""Recall and false injections of memory's selection, on the model-labelled set in memory_set/.

python benchmarks/memory.py [--misses]    --misses lists what fails, for the tuning half only
"""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from helm_tools.memory import editing, entries
from helm_tools.memory.model import Kind, Note
from helm_tools.memory.scope import Scope
from helm_tools.memory.selection import BUDGET, Match, select, within
from helm_tools.memory.vocabulary import EMPTY
from helm_tools.store.db import query, transaction

SET = Path(__file__).with_name("memory_set")
Tasks = list[tuple[set[str], str]]


def lines(name: str) -> list[str]:
    return [line for line in (SET / name).read_text(encoding="utf-8").splitlines() if line[0] != "#"]


def load_entries(every: int = 1) -> dict[str, str]:
    """Each entry's key in the set, by its id."""
    keys = {}
    with transaction():
        for line in lines("entries.txt")[::every]:
            key, kind, text = line.split(" ", 2)
            keys[editing.add(Scope(), Note(text), Kind(kind.rstrip(":"))).id] = key
    return keys


def load_tasks(name: str) -> Tasks:
    return [(set(keys.split()), task.strip()) for keys, task in (line.split("|", 1) for line in lines(name))]


def helm(task: str) -> tuple[Match, ...]:
    return select(Scope(), task).given


def plain_bm25(task: str) -> tuple[Match, ...]:
    """For comparison: any word but the empty ones, in FTS5's own order, until the budget is full."""
    words = " OR ".join(f'"{word}"' for word in set(re.findall(r"\w+", task.lower())) - set(EMPTY.split()))
    sql = "SELECT id FROM memory_index(?) JOIN memory ON number = memory_index.rowid ORDER BY rank LIMIT 50"
    return within((Match(entries.get(row["id"]), 0, "") for row in query(sql, [words])), BUDGET).given


def measure(
    choose: Callable[[str], tuple[Match, ...]], tasks: Tasks, keys: dict[str, str], tell: bool
) -> str:
    found = given = silent = 0
    for wanted, task in tasks:
        matches = choose(task)
        got = {keys[match.entry.id] for match in matches}
        found += len(wanted & got)
        given += len(got) if wanted else 0
        silent += not wanted and not got
        if tell and (wanted - got or (got and not wanted)):
            best = f"{matches[0].score} {matches[0].why}" if matches else "nothing"
            print(f"  {' '.join(sorted(wanted - got)) or 'unrelated'} | {task} | {best}")
    labels, related = sum(len(wanted) for wanted, _ in tasks), sum(bool(wanted) for wanted, _ in tasks)
    unrelated = len(tasks) - related
    return (
        f"recall {found}/{labels} ({found / labels:.0%}), "
        f"nothing for {silent}/{unrelated} unrelated ({silent / unrelated:.0%}), "
        f"{given / related:.1f} entries a related task, {found / given:.0%} of them labelled"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["HELMCTL_HOME"] = home
        keys = load_entries()
        print(f"{len(keys)} entries, a budget of {BUDGET} characters")
        if "--misses" in sys.argv:
            print(measure(helm, load_tasks("tuning.txt"), keys, tell=True))
            return
        for half in ("tuning", "held_out"):
            for choose in (helm, plain_bm25):
                print(
                    f"{half:9}{choose.__name__:11}{measure(choose, load_tasks(f'{half}.txt'), keys, False)}"
                )
        os.environ["HELMCTL_HOME"] = str(Path(home, "small"))
        size = len(load_entries(every=21))
        unrelated = [task for wanted, task in load_tasks("held_out.txt") if not wanted]
        silent = sum(not helm(task) for task in unrelated)
        print(f"with only {size} entries: nothing for {silent}/{len(unrelated)} unrelated held-out tasks")


if __name__ == "__main__":
    main()
