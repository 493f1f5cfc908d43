"""Names a branch after a task, in the form that the hooks ask for, and finds a free name."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from helm_tools.draft.model import Sourced
from helm_tools.draft.origin import Branches, branches_of
from helm_tools.git import hooks
from helm_tools.git.repo import Repo
from helm_tools.store import runs

_LONGEST = 40
_FILLER = frozenset(
    {"a", "an", "the", "please", "to", "in", "of", "for", "on", "that", "and", "is", "it", "so"}
)
TICKET = re.compile(r"\b[A-Z][A-Z0-9]+-\d+\b")
_KIND = "(feature|feat|fix|bugfix|chore|docs)"
# `(feat|fix)/` or `fix/*`, but not the folder `docs/`, nor a commit message's kinds, which have no slash.
_SPELT = re.compile(rf"\b(?!docs/){_KIND}(?:\|[\w|-]*)?\)?\\*/")
_HOOK_SETTINGS = (
    ".pre-commit-config.yaml",
    "*lefthook*.y*ml",
    ".lefthook/*/*",
    "package.json",
    "*validate-branch-name*",
    ".husky/*",
)


def drafted_name(repo: Repo, task: str, branches: Branches) -> Sourced:
    name, why = name_for(task), "named after the task, and not in use"
    if prefix := prefix_for_hooks(repo):
        name = name_with(prefix, task)
        why = "a git hook seems to check branch names; see that this one fits its rule"
    return Sourced(free_branch_name(repo, name, branches), why)


def name_with(prefix: str, task: str, label: str = "") -> str:
    """A hook that wants a prefix wants any ticket right after it, and in capitals."""
    if prefix and (ticket := TICKET.search(task)):
        return f"{prefix}{ticket[0]}-{label}{name_for(task.replace(ticket[0], ''))}"
    return f"{prefix}{label}{name_for(task)}"


def prefix_for_hooks(repo: Repo) -> str:
    """Such as `feature/`, as the hooks spell it or the newest branch has it. Empty if none looks at names."""
    texts = list(_hook_texts(repo))
    spelt = (_SPELT.search(text) for text in texts if "branch" in text or "head" in text)
    if named := next(filter(None, spelt), None):
        return f"{named[1]}/"
    if not any(re.search(r"branch.?nam|(check|validate|lint).?branch|branch.?lint", text) for text in texts):
        return ""
    return f"{(newest_branch_of_a_kind(repo) or 'feature').partition('/')[0]}/"


def newest_branch_of_a_kind(repo: Repo) -> str | None:
    listed = ("for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/heads", "refs/remotes")
    found = re.search(rf"^refs/(?:heads|remotes/[^/]+)/({_KIND}/.+)$", repo.git(*listed), re.MULTILINE)
    return found[1] if found else None


def _hook_texts(repo: Repo) -> Iterator[str]:
    folder = hooks.folder_of(repo)
    settings = (file for pattern in _HOOK_SETTINGS for file in sorted(repo.path.glob(pattern)))
    for file in (*(folder / name for name in ("pre-push", "pre-commit", "commit-msg")), *settings):
        with suppress(OSError):
            yield file.read_text(errors="replace").lower()


def name_for(task: str) -> str:
    first_line = unicodedata.normalize("NFKD", task.strip()[:300].partition("\n")[0].casefold())
    letters = "".join(c for c in first_line if not unicodedata.combining(c) and c not in "'\u2019")
    words = [word[:_LONGEST] for word in re.findall(r"[a-z0-9]+", letters) if word not in _FILLER]
    names = itertools.accumulate(words, lambda name, word: f"{name}-{word}")
    return max((name for name in names if len(name) <= _LONGEST), key=len, default="helm-task")


def free_branch_name(repo: Repo, wanted: str, branches: Branches | None = None) -> str:
    """`wanted`, or `wanted-2` and so on: a name that neither this clone, origin nor an open run has."""
    branches = branches or branches_of(repo)
    claimed = runs.open_branches(str(repo.project))
    # A Mac's file system ignores case, and git cannot keep both "a" and "a/b".
    taken = {name.lower() for name in (*branches.local, *branches.on_origin, *claimed)}
    if taken.intersection(_folders(wanted.lower())):
        wanted = wanted.replace("/", "-")
    taken |= {folder for name in taken for folder in _folders(name)}
    candidates = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in candidates if name.lower() not in taken)


def _folders(name: str) -> list[str]:
    return [name[:index] for index, character in enumerate(name) if character == "/"]
