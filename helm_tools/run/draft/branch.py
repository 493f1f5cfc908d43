"""Names a branch after a task, and finds a name that nothing else has."""

import itertools
import re
import unicodedata

from helm_tools.git.repo import Repo
from helm_tools.run.core.state import ENDED
from helm_tools.run.draft.origin import Branches, branches_of
from helm_tools.store.db import query

_LONGEST = 40
_FILLER = frozenset(
    {"a", "an", "the", "please", "to", "in", "of", "for", "on", "that", "and", "is", "it", "so"}
)


def name_for(task: str) -> str:
    first_line = unicodedata.normalize("NFKD", task.strip()[:300].partition("\n")[0].casefold())
    letters = "".join(c for c in first_line if not unicodedata.combining(c) and c not in "'\u2019")
    words = [word[:_LONGEST] for word in re.findall(r"[a-z0-9]+", letters) if word not in _FILLER]
    names = itertools.accumulate(words, lambda name, word: f"{name}-{word}")
    return max((name for name in names if len(name) <= _LONGEST), key=len, default="helm-task")


def free_branch_name(repo: Repo, wanted: str, branches: Branches | None = None) -> str:
    """`wanted`, or `wanted-2` and so on: a name that neither this clone, origin nor an open run has."""
    branches = branches or branches_of(repo)
    runs = query("SELECT branch, state FROM runs WHERE project = ?", [str(repo.project)])
    claimed = [run["branch"] for run in runs if run["state"] not in ENDED]
    # A Mac's file system ignores case, and git cannot keep both "a" and "a/b".
    taken = {name.lower() for name in (*branches.local, *branches.on_origin, *claimed)}
    if taken.intersection(_folders(wanted.lower())):
        wanted = wanted.replace("/", "-")
    taken |= {folder for name in taken for folder in _folders(name)}
    candidates = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in candidates if name.lower() not in taken)


def _folders(name: str) -> list[str]:
    return [name[:index] for index, character in enumerate(name) if character == "/"]
