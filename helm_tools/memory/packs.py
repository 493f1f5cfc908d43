"""Skill packs: a team's instructions for the stages. Each is given only as a person pinned it."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from helm_tools.documents.fault import suggestion
from helm_tools.documents.read import decode
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.memory.scope import Scope
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.locks import locked
from helm_tools.shared.paths import state_subdir
from helm_tools.shared.secrets import redact, secrets_in
from helm_tools.shared.stage import AGENT_STAGES, Stage
from helm_tools.shared.stops import Stop
from helm_tools.store import facts

MOST_STAGE_BYTES = 12_000  # from all the packs together
_ADDRESS = re.compile(r"(?:https?|ssh|git|file)://\S+|\w[\w.-]*@[\w.-]+:\S+")
EVERY_STAGE = "all"
PARTS = (EVERY_STAGE, *AGENT_STAGES)
MOST_FILE_BYTES = 8000
_FOR_PEOPLE = ("readme", "license", "licence", "changelog", "contributing")
Texts = dict[str, str]  # by part


@dataclass(frozen=True)
class Pack:
    name: str
    scope: str
    source: str  # an absolute path, or a git address
    rev: str = ""  # as the person named it; empty for a folder
    path: str = ""
    commit: str = ""
    sha256: str = ""


def add(scope: Scope, name: str, source: str, rev: str = "", path: str = "", sha256: str = "") -> Pack:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", name):
        raise BadInput(f'"{name:.60}" cannot name a pack', "use up to 40 letters, digits and hyphens")
    if any(pack.name == name for pack in _stored(scope.name)):
        raise BadInput(f'there is a pack "{name}" already', "`helmctl packs update` or `remove` it")
    if redact(source) != source:
        raise BadInput("the address holds a secret", "leave it out, and let git's credential helper give it")
    if not _ADDRESS.fullmatch(source):
        source = os.path.abspath(os.path.expanduser(source))
    elif not rev:
        raise BadInput(f"{source} is a git address, and no revision was named", "add --rev, as in --rev main")
    return pin(scope, Pack(name, scope.name, source, rev, path.removeprefix("./").strip("/")), sha256)


def pin(scope: Scope, pack: Pack, expected: str = "") -> Pack:
    """Takes the pack as it is now. `expected` is a hash that the person was given for it."""
    if pack.rev:
        commit = repository(pack.source, fetch=True).commit(pack.rev)
        if commit is None:
            raise BadInput(f'{pack.source} has no revision "{pack.rev}"', "name a branch, a tag or a commit")
        pack = replace(pack, commit=commit)
    texts = _read(pack)
    pack = replace(pack, sha256=digest(texts))
    if expected and expected.strip().lower() != pack.sha256:
        message = f'the pack "{pack.name}" has the hash {pack.sha256}, not {expected:.70}'
        raise HelmError(message, "ask its owner which is right; nothing was pinned", code=Stop.PACK_CHANGED)
    others = [each for each in visible(scope) if (each.scope, each.name) != (pack.scope, pack.name)]
    _check_size([texts, *(verified(each) for each in others if not problem(each))])
    facts.put(_key(pack.scope), pack.name, asdict(pack))
    return pack


def remove(pack: Pack) -> None:
    facts.drop(_key(pack.scope), pack.name)


def visible(scope: Scope) -> list[Pack]:
    """The user's first, so that the project's have the last word."""
    return [pack for name in dict.fromkeys(reversed(scope.visible)) for pack in _stored(name)]


def find(scope: Scope, name: str) -> Pack:
    named = {pack.name: pack for pack in visible(scope)}
    if name not in named:
        next_step = f"there is: {', '.join(named)}" if named else "`helmctl packs add` makes one"
        raise BadInput(f'{scope.title} has no pack "{name:.60}"', next_step)
    return named[name]


def verified(pack: Pack) -> Texts:
    which = shlex.join([pack.name, *(["--dir", pack.scope] if pack.scope else ["--user"])])
    next_step = f"restore it, or read it and then `helmctl packs update {which}`"
    try:
        texts = _read(pack)
    except HelmError as error:
        message = f'the pack "{pack.name}" is not as it was pinned: {error.message}'
        raise HelmError(message, next_step, code=Stop.PACK_CHANGED) from None
    if (now := digest(texts)) != pack.sha256:
        message = f'the pack "{pack.name}" in {pack.source} has changed: {now:.12}, pinned {pack.sha256:.12}'
        raise HelmError(message, next_step, code=Stop.PACK_CHANGED)
    return texts


def problem(pack: Pack) -> HelmError | None:
    try:
        verified(pack)
    except HelmError as error:
        return error
    return None


def check(scope: Scope) -> dict[Pack, Texts]:
    """Every pack's text. It raises if one has changed, or if together they are too long."""
    texts = {pack: verified(pack) for pack in visible(scope)}
    _check_size(texts.values())
    return texts


def guidance(scope: Scope, stage: Stage) -> tuple[str, ...]:
    parts = {pack: _for_stage(texts, stage) for pack, texts in check(scope).items()}
    return tuple(f'From the pack "{pack.name}":\n{text}' for pack, text in parts.items() if text)


def _for_stage(texts: Texts, stage: Stage) -> str:
    return "\n\n".join(filter(None, [texts.get(EVERY_STAGE), texts.get(stage)]))


def _check_size(packs: Iterable[Texts]) -> None:
    packs = list(packs)
    for stage in AGENT_STAGES:
        if (size := sum(len(_for_stage(texts, stage).encode()) for texts in packs)) > MOST_STAGE_BYTES:
            message = f"the packs give {stage} {size:,} bytes, and the most is {MOST_STAGE_BYTES:,}"
            raise BadInput(message, "shorten one, or `helmctl packs remove` it", code=Stop.PACK_SIZE)


def _read(pack: Pack) -> Texts:
    if not pack.rev:
        return from_folder(Path(pack.source, pack.path))
    return from_commit(repository(pack.source, fetch=False), pack.commit, pack.path)


def _key(scope: str) -> str:
    return f"packs {scope}"


def _stored(scope: str) -> list[Pack]:
    return [Pack(**each) for each in facts.in_scope(_key(scope)).values()]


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
