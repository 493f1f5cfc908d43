"""A worker's own state folder and clones, and the names that origins have on every machine."""

import hashlib
import os
import re
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from filelock import FileLock, Timeout

from helm_tools.forge.address import parse_remote
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.policy.model import Policy
from helm_tools.run import backend, fleet_copies
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.locks import locked
from helm_tools.shared.paths import policy_file, state_subdir
from helm_tools.store import facts

MOST_LABELS = 4  # it polls a queue for each subset of them


def check(policy: Policy, labels: list[str]) -> None:
    if not (policy.fleet and policy.fleet.repositories):
        message = f"fleet.repositories in {policy_file()} is empty, so this worker could take no run"
        raise BadInput(
            message, 'list the origins whose code it may run, such as "https://git.example.org/team/*"'
        )
    if len(labels) > MOST_LABELS or not all(re.fullmatch(r"[\w.-]+", label) for label in labels):
        raise BadInput(
            f"these labels cannot be used: {', '.join(labels)}", f"give at most {MOST_LABELS} plain words"
        )
    backend.check_machine(Repo(state_subdir()), policy)  # it has no project yet


@contextmanager
def worker_home(name: str | None) -> Iterator[str]:
    """Apart from the person's own runs on this machine. Yields the worker's name, which outlives restarts."""
    if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
        raise BadInput(f'"{name}" cannot name a worker', "use letters, digits, dots and dashes")
    home = state_subdir("workers", name or "default")
    lock = FileLock(home / "worker.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise HelmError(f"a worker is already at work in {home}", "give this one another --name") from None
    (home / fleet_copies.WORKER_MARK).touch()
    os.environ["HELMCTL_HOME"] = str(home)
    if not facts.get("fleet", "name"):
        facts.put("fleet", "name", name or f"{socket.gethostname()}-{os.urandom(2).hex()}")
    try:
        yield facts.get("fleet", "name")
    finally:
        lock.release()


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
