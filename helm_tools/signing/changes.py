"""Names a change by its patch, so that it can be found again on another base.

`git patch-id` would not do: it ignores white space, which is meaning in Python, YAML and Makefiles.
"""

import hashlib
import re

from helm_tools.git.repo import Repo

# Statements hold these digests for good, so nothing here may change or follow a person's settings.
_SETTINGS = (
    "core.quotePath=true",
    "core.attributesFile=/dev/null",
    "core.bigFileThreshold=512m",
    "diff.suppressBlankEmpty=false",
)
_OPTIONS = (
    *("-r", "-p", "--full-index", "--no-renames", "--diff-algorithm=myers", "--no-indent-heuristic"),
    *("--inter-hunk-context=0", "--ignore-submodules=none", "--submodule=short"),
)
_LINE_NUMBERS = re.compile(r"^@@ [-+,0-9 ]+ @@", re.MULTILINE)
_IDS_OF_TEXT = re.compile(r"^index .*\n(?!Binary files )", re.MULTILINE)


def digest(repo: Repo, old: str, new: str) -> str:
    """Of each file's name and mode, and each hunk's heading, lines and context. Empty for no change."""
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    with repo.without_checkout() as (nowhere, env):
        patch = nowhere.git(*settings, "diff-tree", *_OPTIONS, old, new, env=env | {"GIT_DIFF_OPTS": "-u3"})
    essence = _IDS_OF_TEXT.sub("", _LINE_NUMBERS.sub("@@", patch))
    return hashlib.sha256(essence.encode(errors="surrogateescape")).hexdigest() if patch else ""
