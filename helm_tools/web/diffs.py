"""A run's diff, as numbered and coloured lines in which nothing is hidden."""

import re
from collections.abc import Iterator
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.run import fleet_copies, registry, storage
from helm_tools.run.change import Change, change_of
from helm_tools.shared.data import Json
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import MARK, redact, what_is_redacted
from helm_tools.web.call import Call
from helm_tools.web.colours import Spans, colours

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


def diff(call: Call) -> Json:
    run_id = call.run_id
    if fleet_copies.is_copy(registry.status_of(run_id)):
        return _unavailable("Its commits are on another machine of the fleet, and in its pull request.")
    try:
        change = change_of(run := storage.load(run_id))
    except (HelmError, OSError) as error:
        return _unavailable(f"Git cannot read it: {error}")
    found = _with_secrets_marked(change.diff)
    _colour(found, Repo(Path(run.project)), change)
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


def _colour(files: list[Json], repo: Repo, change: Change) -> None:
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
