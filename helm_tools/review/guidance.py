"""The project's own rules, as they stood before the change."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from helm_tools.git.repo import Repo

AT_THE_ROOT = ("REVIEW.md", ".claude/CLAUDE.md")
# Where forges and documentation sites look for it, in any case and markup.
CONTRIBUTING = re.compile(
    r"(?:\.github/|\.gitea/|docs?/(?:source/|dev\w*/)?)?contributing(?:\.(?:md|markdown|rst|txt|adoc))?", re.I
)
IN_ANY_FOLDER = ("CLAUDE.md", "AGENTS.md")
RULES = ".claude/rules/"
MOST_FILES = 40


def guidance(repo: Repo, base: str, changed: Sequence[str]) -> dict[str, str]:
    """By file name: what bears on the changed files, and what that imports with `@path`."""
    tracked = set(repo.files(base))
    folders = sorted({folder for name in changed for folder in PurePosixPath(name).parents})
    names = [str(folder / name) for folder in folders for name in IN_ANY_FOLDER]
    names += [*AT_THE_ROOT, *sorted(filter(CONTRIBUTING.fullmatch, tracked), key=len)]
    names += sorted(n for n in tracked if n.startswith(RULES) and n.endswith(".md"))
    found: dict[str, str] = {}
    while names and len(found) < MOST_FILES:
        name = names.pop(0)
        if name in tracked and name not in found:
            found[name] = text = repo.read(base, name) or ""
            # A link's blob is the path that it leads to.
            imports = re.findall(r"(?<!\S)@(\S*\w)", text) or re.findall(r"\A\S+\Z", text)
            names += [posixpath.normpath(posixpath.join(posixpath.dirname(name), each)) for each in imports]
    return found
