"""Reads a skill pack's files from a folder or a git revision, within their bounds."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from helm_tools.documents.fault import suggestion
from helm_tools.documents.read import decode
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import BadInput
from helm_tools.shared.locks import locked
from helm_tools.shared.paths import state_subdir
from helm_tools.shared.secrets import secrets_in
from helm_tools.shared.stage import AGENT_STAGES

EVERY_STAGE = "all"
PARTS = (EVERY_STAGE, *AGENT_STAGES)
MOST_FILE_BYTES = 8000
_FOR_PEOPLE = ("readme", "license", "licence", "changelog", "contributing")
Texts = dict[str, str]  # by part


def digest(texts: Texts) -> str:
    """Of the text, so that a checkout which only changes the line ends has the same."""
    return hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()


def from_folder(folder: Path) -> Texts:
    def read(name: str) -> bytes | None:
        if (path := folder / name).is_symlink() or not path.is_file():
            return None
        with path.open("rb") as file:
            return file.read(MOST_FILE_BYTES + 1)

    try:
        return _texts(str(folder), os.listdir(folder), read)
    except OSError as error:
        raise BadInput(f"{error.filename} cannot be read: {error.strerror}", "check the path") from None


def from_commit(repo: Repo, commit: str, path: str) -> Texts:
    # The source may itself be a folder inside the repository.
    path = (repo.attempt("rev-parse", "--show-prefix").out.removesuffix("\n") + path).rstrip("/")
    where = f"{path or 'the root'} at {commit:.7}"
    listing = repo.attempt("ls-tree", "-z", "-l", "--full-tree", f"{commit}:{path}")
    if listing.code:
        raise BadInput(f"there is no folder {where}", "check --path and --rev")
    rows = (row.partition("\t") for row in listing.out.split("\0") if row)
    blobs = {name: facts.split() for facts, _, name in rows}

    def read(name: str) -> bytes | None:
        mode, _, blob, size = blobs[name]
        if not mode.startswith("100"):
            return None
        if int(size) > MOST_FILE_BYTES:
            raise _too_long(f"{name} in {where}")
        return repo.attempt("cat-file", "blob", blob).out.encode(errors="surrogateescape")

    return _texts(where, blobs, read)


def repository(source: str, *, fetch: bool) -> Repo:
    """A repository on this machine is read in place. Any other is copied to the state folder."""
    if os.path.isabs(source):
        if not os.path.isdir(source):
            raise BadInput(f"the folder {source} does not exist", "check the path")
        return Repo(Path(source))
    copy = Repo(state_subdir("packs", hashlib.sha256(os.fsencode(source)).hexdigest()[:16]))
    with locked(f"the copy of a pack in {copy.path}"):
        if fetch or not (copy.path / "FETCH_HEAD").exists():
            copy.git("init", "--quiet", "--bare")
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            done = remote.contact(copy, "fetch", "--quiet", "--no-auto-gc", "--", source, *refs)
            if done.code:
                raise remote.failure(f"fetch {source}", done)
    return copy


def _texts(where: str, names: Iterable[str], read: Callable[[str], bytes | None]) -> Texts:
    texts: Texts = {}
    for name in sorted(names):
        part, suffix = os.path.splitext(name.lower())
        if suffix != ".md" or part in _FOR_PEOPLE or name.startswith("."):
            continue
        if part == "review":
            next_step = "move it to REVIEW.md in the project, which is where the reviewer looks"
            raise BadInput(f"{name} in {where}: a pack cannot instruct the reviewer", next_step)
        if part not in PARTS or part in texts:
            fact = "is there twice" if part in texts else "is named for no stage"
            raise BadInput(f"{name} in {where} {fact}", suggestion(part, PARTS))
        texts[part] = _text(f"{name} in {where}", read(name))
    if not any(texts.values()):
        raise BadInput(f"{where} holds no instructions", f"add one of: {', '.join(f'{p}.md' for p in PARTS)}")
    return texts


def _text(name: str, raw: bytes | None) -> str:
    if raw is None:
        raise BadInput(f"{name} is not a plain file", "put the text itself there, not a link to it")
    if len(raw) > MOST_FILE_BYTES:
        raise _too_long(name)
    text = decode(raw, name).strip()
    if found := secrets_in(text):
        raise BadInput(f"{name} holds {min(found.values())}", "name the variable that holds it instead")
    return text


def _too_long(name: str) -> BadInput:
    return BadInput(f"{name} is over {MOST_FILE_BYTES:,} bytes", "shorten it: every brief pays for it")
