"""A run's own files, and its diff. No symbolic link is followed, as an agent can make one to anywhere."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.run import fleet_copies, registry, storage
from helm_tools.run.change import Change, change_of
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_dir
from helm_tools.shared.secrets import MARK, redact, what_is_redacted
from helm_tools.shared.text import plain
from helm_tools.web import prose
from helm_tools.web.access import Refused
from helm_tools.web.call import Call, Json
from helm_tools.web.colours import Spans, colours

SERVED = ("artifacts", "logs")
MOST_BYTES = 256 * 1024
MOST_LISTED = 500
MOST_LINES = 6000
MOST_LINES_A_FILE = 1500
LONGEST_LINE = 2000
MOST_COLOURED = 300_000  # characters of one diff's files, which take Pygments about a second
_LOCK_FILE = re.compile(
    r"(?:^|/)(?:.*\.lock(?:b|file)?|.*[-.]lock\.(?:json|ya?ml|hcl|toml)|go\.sum|npm-shrinkwrap\.json|Package\.resolved)$"
)
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_NAME = re.compile(r'^(?:rename to |\+\+\+ "?b/)(.*?)"?\t?$', re.MULTILINE)
_NOTES = ("new file", "deleted file", "rename from", "new mode")
# These reorder or hide text, so that code reads otherwise than it runs.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b\u202a-\u202e\u2066-\u2069]")
Line = tuple[str, int | None, int | None, str]  # "+", "-", " " or "@"; its old and new number; its text


@dataclass(frozen=True)
class Content:
    text: str
    size: int
    changed_ns: int
    secret: str  # what kind is redacted in `text`

    @property
    def cut(self) -> bool:
        return self.size > MOST_BYTES


@contextmanager
def _opened(run_id: str, name: str) -> Iterator[int]:
    """Each part is opened from the one before, so none can be swapped for a link after a check."""
    with ExitStack() as stack:
        place = os.open(state_dir() / "runs", os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, place)
        for part in (run_id, *name.split("/")):
            if part in ("", ".", "..") or "\0" in part:
                raise FileNotFoundError(name)
            place = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=place)
            stack.callback(os.close, place)
        yield place


def read(run_id: str, name: str) -> Content | None:
    """Of a long log the end, and of any other long file the start. A cut falls between lines."""
    with suppress(OSError), _opened(run_id, name) as file:
        found = os.fstat(file)
        if stat.S_ISREG(found.st_mode):
            start = max(0, found.st_size - MOST_BYTES) if name.startswith("logs/") else 0
            text = os.pread(file, MOST_BYTES, start).decode("utf-8-sig", errors="replace")
            if found.st_size > MOST_BYTES:
                text = (text.partition("\n")[2] if start else text.rpartition("\n")[0]) or text
            return Content(redact(text), found.st_size, found.st_mtime_ns, what_is_redacted(text))
    return None


def _is_served(name: str) -> bool:
    """The packet's variables may be secret. A Mac's file system takes any case for its name."""
    return (
        name.partition("/")[0] in SERVED and "/." not in name and name.casefold() != "artifacts/packet.json"
    )


def listed(run_id: str) -> list[Json]:
    """Oldest first, which is the order of the work."""
    found: list[Json] = []
    for top in SERVED:
        with suppress(OSError), _opened(run_id, top) as place:
            for folder, _, names, inner in os.fwalk(dir_fd=place):
                found += _described(os.path.normpath(f"{top}/{folder}"), names, inner)
    return sorted(found, key=lambda file: file["at"])[-MOST_LISTED:]


def _described(folder: str, names: list[str], place: int) -> Iterator[Json]:
    for name in names:
        with suppress(OSError):
            found = os.stat(name, dir_fd=place, follow_symlinks=False)
            if stat.S_ISREG(found.st_mode) and _is_served(path := f"{folder}/{name}"):
                size = found.st_size
                yield {"name": path, "size": size, "cut": size > MOST_BYTES, "at": found.st_mtime}


def file(call: Call) -> Json:
    run_id, name = call.run_id, call.path["name"]
    content = read(run_id, name) if _is_served(name) else None
    if content is None:
        message = f'{run_id} has no file "{name:.200}" among its artifacts and logs'
        raise Refused(404, "no_file", message, "links are not followed, and `helmctl clean` removes old logs")
    text = plain(content.text)
    rendered = prose.tree(text) if name.endswith(".md") else None
    return {"name": name, "size": content.size, "cut": content.cut, "text": text, "tree": rendered}


def diff(call: Call) -> Json:
    run_id = call.run_id
    if fleet_copies.is_copy(registry.status_of(run_id)):
        return _unavailable("Its commits are on another machine of the fleet, and in its pull request.")
    try:
        change = change_of(run := storage.load(run_id))
    except (HelmError, OSError) as error:
        return _unavailable(f"Git cannot read it: {error}")
    found = _with_secrets_marked(change.diff)
    colour(found, Repo(Path(run.project)), change)
    return {"base": change.base, "head": change.head, "files": found, "unavailable": None}


def _with_secrets_marked(patch: str) -> list[Json]:
    """Redacted before it is split into lines, which a private key spans."""
    sections = f"\n{patch}".split("\ndiff --git ")[1:]
    held = {_visible(_name(each.partition("\n@@ ")[0])): what_is_redacted(each) for each in sections}
    files = files_in(redact(patch))
    for file in files:
        if secret := held.get(file["name"]):
            file["notes"].append(f"holds {secret}, shown as {MARK}")
    return files


def _unavailable(why: str) -> Json:
    return {"base": None, "head": None, "files": [], "unavailable": why}


def files_in(patch: str) -> list[Json]:
    """Lock files come last, so that they use up none of the room that the code needs."""
    files, room = [], MOST_LINES
    sections = [section.partition("\n@@ ") for section in f"\n{patch}".split("\ndiff --git ")[1:]]
    for header, mark, body in sorted(sections, key=lambda section: _is_lock_file(section[0])):
        binary = "\nBinary files " in header
        lines = list(_lines(f"@@ {body}")) if mark else []
        shown = lines[: min(room, MOST_LINES_A_FILE)]
        room -= len(shown)
        notes = [line for line in header.split("\n") if line.startswith(_NOTES)]
        files.append(
            {
                "name": _visible(_name(header)),
                "lock_file": _is_lock_file(header),
                "notes": [*notes, "binary"] if binary else notes,
                "added": sum(line[0] == "+" for line in lines),
                "removed": sum(line[0] == "-" for line in lines),
                "lines": shown,
                "left_out": len(lines) - len(shown),
            }
        )
    return files


def _is_lock_file(header: str) -> bool:
    return bool(_LOCK_FILE.search(_name(header)))


def colour(files: list[Json], repo: Repo, change: Change) -> None:
    """Each file is read from its start, as a hunk may begin inside a string or a comment."""
    room = MOST_COLOURED

    def side(commit: str, name: str, last: int) -> dict[int, Spans]:
        nonlocal room
        text = repo.read(commit, name) if last and room > 0 else None
        lines = (text or "").replace("\r\n", "\n").split("\n", last)[:last]
        room -= sum(map(len, lines))
        return dict(enumerate(colours(name, lines), 1)) if text and room > 0 else {}

    for file in (each for each in files if not each["lock_file"]):
        name, lines = file["name"], file["lines"]
        old = side(change.base, name, max((line[1] for line in lines if line[0] == "-"), default=0))
        new = side(change.head, name, max((line[2] or 0 for line in lines), default=0))
        file["colours"] = [new.get(now) if now else old.get(before) for _, before, now, _ in lines]


def _name(header: str) -> str:
    if found := _NAME.search(header):
        return found[1]
    both = header.partition("\n")[0]  # "a/NAME b/NAME", where the name may hold " b/" itself
    return both[len(both) // 2 + 1 :].strip('"').removeprefix("b/")


def _lines(hunks: str) -> Iterator[Line]:
    old = new = 0
    for line in hunks.removesuffix("\n").split("\n"):
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
        kind = line[:1] or " "
        if kind not in "+- ":
            yield "@", None, None, _visible(line)
            continue
        yield kind, None if kind == "+" else old, None if kind == "-" else new, _visible(line[1:])
        old, new = old + (kind != "+"), new + (kind != "-")


def _visible(text: str) -> str:
    more = f" … and {len(text) - LONGEST_LINE:,} more characters" if text[LONGEST_LINE:] else ""
    return (
        _UNSEEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text[:LONGEST_LINE].removesuffix("\r")) + more
    )
