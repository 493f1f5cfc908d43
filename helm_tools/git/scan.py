"""Looks through the commits that a push would publish, for secrets and for too much data."""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO

from helm_tools.git.repo import Repo
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import secrets_in
from helm_tools.shared.stops import Stop

LARGEST_FILE_BYTES = 100 * 2**20  # GitHub refuses a larger one
LARGEST_CHANGE_BYTES = 500 * 2**20
PIECE_BYTES = 2**18
_OVERLAP_BYTES = 2**14  # longer than any key, so that one is whole in some piece
_COMMIT = re.compile(rb"\x01([0-9a-f]{7,}) ")
_FILE = re.compile(rb"diff --(?:git|cc) (?:.* b/)?(.*)")
_ADDED = re.compile(rb" ?\++")


class TooLarge(HelmError):
    def __init__(self, message: str) -> None:
        next_step = "rewrite the unpushed commits without that data, or keep it in Git LFS"
        super().__init__(message, next_step, code=Stop.TOO_LARGE)


def objections(repo: Repo, head: str, *public: str) -> list[str]:
    """Why the commits that `public` lacks may not be pushed."""
    try:
        return added_secrets(repo, head, *public)
    except TooLarge as error:
        return [error.message]


def added_secrets(repo: Repo, head: str, *public: str) -> list[str]:
    """What each new commit adds, since a secret that a later commit removes is still in the history.

    Raises `TooLarge` before it reads any of them.
    """
    commits = [head, *(f"^{each}" for each in public if each)]
    _check_size(repo, commits)
    patches = ("-p", "--text", "--cc", "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "-M")
    found = []
    with repo.output_of("log", *patches, "--format=%x01%h %B", *commits, "--") as log:
        for commit, place, piece in _pieces(log):
            secrets = secrets_in(piece.decode(errors="surrogateescape"))
            new = {kind for secret, kind in secrets.items() if not _is_in(repo, public[0], secret)}
            found += [f"commit {commit} adds {kind} in {place}" for kind in sorted(new)]
    return list(dict.fromkeys(found))


def _check_size(repo: Repo, commits: list[str]) -> None:
    objects = repo.git("rev-list", "--objects", *commits, "--")
    listed = repo.git("cat-file", "--batch-check=%(objectsize) %(rest)", stdin=objects)
    files = [(int(size), name) for size, name in re.findall(r"(?m)^(\d+) (.*)", listed)]
    size, name = max(files, default=(0, ""))
    if size > LARGEST_FILE_BYTES:
        raise TooLarge(f"{name} has {_mb(size)}, and a committed file may have {_mb(LARGEST_FILE_BYTES)}")
    if (total := sum(size for size, _ in files)) > LARGEST_CHANGE_BYTES:
        raise TooLarge(f"the new commits hold {_mb(total)}, and the limit is {_mb(LARGEST_CHANGE_BYTES)}")


def _mb(size: int) -> str:
    return f"{-(-size // 2**20)} MB"


def _pieces(log: IO[bytes]) -> Iterator[tuple[str, str, bytearray]]:
    """Each commit's message and the lines that it adds to each file, a piece at a time."""
    commit, file, piece = "", None, bytearray()
    starts_a_line = wanted = True
    for part in iter(partial(log.readline, PIECE_BYTES), b""):
        skip = 0
        if starts_a_line:
            if heading := _COMMIT.match(part) or _FILE.match(part):
                yield commit, file or "its message", piece
                name, piece = heading[1].decode(errors="replace"), bytearray()
                commit, file = (name, None) if heading.re is _COMMIT else (commit, name)
            added = _ADDED.match(part) if file else None
            wanted, skip = not file or bool(added), added.end() if added else 0
        starts_a_line = part.endswith(b"\n")
        if wanted:
            piece += part[skip:]
        if len(piece) > PIECE_BYTES:
            yield commit, file or "its message", piece
            piece = piece[-_OVERLAP_BYTES:]
    yield commit, file or "its message", piece


def _is_in(repo: Repo, commit: str, secret: str) -> bool:
    """A dummy key in a fixture that only moved is nothing new."""
    return repo.attempt("grep", "-qF", "-f", "-", commit, stdin=secret.splitlines()[-1]).code == 0
