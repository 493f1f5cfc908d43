"""A run's diff, as files and numbered lines."""

import re
from collections.abc import Iterator

from helm_tools.run import fleet_copies, registry, storage
from helm_tools.run.change import change_of
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact
from helm_tools.web.call import Call, Json

MOST_LINES = 6000
MOST_LINES_A_FILE = 1500
LONGEST_LINE = 2000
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
        change = change_of(storage.load(run_id))
    except (HelmError, OSError) as error:
        return _unavailable(f"Git cannot read it: {error}")
    found = files_in(redact(change.diff))
    return {"base": change.base, "head": change.head, "files": found, "unavailable": None}


def _unavailable(why: str) -> Json:
    return {"base": None, "head": None, "files": [], "unavailable": why}


def files_in(patch: str) -> list[Json]:
    files, room = [], MOST_LINES
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, mark, body = section.partition("\n@@ ")
        binary = "\nBinary files " in header
        lines = list(_lines(f"@@ {body}")) if mark else []
        shown = lines[: min(room, MOST_LINES_A_FILE)]
        room -= len(shown)
        notes = [line for line in header.split("\n") if line.startswith(_NOTES)]
        files.append(
            {
                "name": _visible(_name(header)),
                "notes": [*notes, "binary"] if binary else notes,
                "added": sum(line[0] == "+" for line in lines),
                "removed": sum(line[0] == "-" for line in lines),
                "lines": shown,
                "left_out": len(lines) - len(shown),
            }
        )
    return files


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
