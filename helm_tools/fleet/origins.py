"""Names a repository in the same way on every machine, and keeps a worker's own clone of it."""

import hashlib
import os
import re
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from helm_tools.forge.address import parse_remote
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import BadInput
from helm_tools.shared.locks import locked
from helm_tools.shared.paths import state_subdir


def origin_of(project: str) -> str:
    """Without the login that the address may hold."""
    url = remote.origin_url(Repo(Path(project)))
    if url is None:
        raise BadInput(f"{project} has no origin, so no worker could get it", "add one, or leave out --fleet")
    if isinstance(path := parse_remote(url), Path):
        return os.path.realpath(Path(project) / path)
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def is_allowed(origin: str, patterns: tuple[str, ...]) -> bool:
    """A `*` also matches slashes, so no part of the address may lead out of what the pattern names."""
    if re.search(r"(^|[/:])\.\.(/|$)|^-|::|[%\\?#\s\x00]", origin.replace(" ", "_")):
        return False
    return any(fnmatchcase(_plain(origin), _plain(os.path.expanduser(pattern))) for pattern in patterns)


def _plain(address: str) -> str:
    return address.removeprefix("file://").rstrip("/").removesuffix(".git")


def clone_of(origin: str) -> Repo:
    home = state_subdir("clones", hashlib.sha256(os.fsencode(origin)).hexdigest()[:12])
    clone = home / (re.sub(r"[^\w-]", "-", re.split("[/:]", _plain(origin))[-1]) or "project")
    with locked(f"the clone {clone}"):
        if not clone.exists():
            shutil.rmtree(draft := home / ".draft", ignore_errors=True)
            done = remote.contact(
                Repo(home), "clone", "--quiet", "--no-checkout", "--", origin, str(draft), timeout=3600
            )
            if done.code:
                raise remote.failure(f"clone {origin}", done)
            draft.rename(clone)
    return Repo(clone)
