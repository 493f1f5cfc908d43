"""A run's own files. No symbolic link is followed, as an agent can make one to anywhere."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from helm_tools.shared.data import Json
from helm_tools.shared.paths import state_dir
from helm_tools.shared.secrets import redact, what_is_redacted
from helm_tools.shared.text import plain
from helm_tools.web import prose
from helm_tools.web.access import Refused
from helm_tools.web.call import Call

SERVED = ("artifacts", "logs")
MOST_BYTES = 256 * 1024
MOST_LISTED = 500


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
