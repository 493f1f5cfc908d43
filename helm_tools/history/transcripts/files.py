"""Finds transcripts and reads their lines. Nothing here opens one for writing."""

import contextlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from io import BufferedIOBase

from helm_tools.history.transcripts import claude, codex
from helm_tools.history.transcripts.model import Home, Record, Skip, Tool
from helm_tools.policy.load import load_policy

LONGEST_LINE = 16 * 2**20  # what bounds the memory that reading takes
HOME_VARIABLES = {Tool.CLAUDE: "CLAUDE_CONFIG_DIR", Tool.CODEX: "CODEX_HOME"}
_FORMATS = {Tool.CLAUDE: claude, Tool.CODEX: codex}
_COMPRESSED = b".zst"


def usual_home(tool: Tool) -> Home:
    return _home(tool, f"~/.{tool}")


def current_home(tool: Tool) -> Home:
    chosen = os.environ.get(HOME_VARIABLES[tool])
    return _home(tool, chosen) if chosen else usual_home(tool)


def homes() -> list[Home]:
    accounts = [_home(Tool.CLAUDE, account.config_dir) for account in load_policy().accounts.values()]
    return list(dict.fromkeys([*map(current_home, Tool), *accounts]))


def _home(tool: Tool, path: str) -> Home:
    return Home(tool, os.path.realpath(os.path.expanduser(path)))


def roots(home: Home) -> list[str]:
    """Real paths, as accounts often share one folder of transcripts through a link."""
    return [os.path.realpath(os.path.join(home.path, name)) for name in _FORMATS[home.tool].FOLDERS]


def names(tool: Tool, relative: str) -> tuple[str, str]:
    found: tuple[str, str] = _FORMATS[tool].names(relative)
    return found


def under(folder: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each transcript's path, size and time of change. One may vanish at any moment."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        try:
            if entry.name.endswith((b".jsonl", b".jsonl.zst")) and entry.is_file():
                stat = entry.stat()
                yield entry.path, stat.st_size, stat.st_mtime_ns
            elif entry.is_dir(follow_symlinks=False):
                yield from under(entry.path)
        except OSError:
            continue


def is_compressed(path: bytes) -> bool:
    return path.endswith(_COMPRESSED)


@contextlib.contextmanager
def _opened(path: bytes) -> Iterator[BufferedIOBase]:
    """Any fault of a compressed file is an `OSError` too."""
    if not is_compressed(path):
        with open(path, "rb") as plain:
            yield plain
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.ZstdFile(path) as unpacked:
            yield unpacked
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(str(error)) from error


def records_from(tool: Tool, path: bytes, offset: int) -> Iterator[tuple[int, int, Record | Skip]]:
    """Each line from the offset on, with where it starts and ends."""
    with _opened(path) as file:
        file.seek(offset)
        while line := file.readline(LONGEST_LINE):
            record = _parsed(tool, line)
            while len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                line = file.readline(LONGEST_LINE)
            if record is Skip.BROKEN and not line.endswith(b"\n"):
                yield offset, offset, Skip.UNFINISHED
                return
            start, offset = offset, file.tell()
            yield start, offset, record


def messages_at(tool: Tool, path: bytes, offsets: Iterable[int]) -> Iterator[tuple[int, Record]]:
    """By rising offsets. It leaves out what is no longer there."""
    with contextlib.suppress(OSError), _opened(path) as file:
        for offset in offsets:
            file.seek(offset)
            record = _parsed(tool, file.readline(LONGEST_LINE))
            if isinstance(record, Record) and record.text:
                yield offset, record


def _parsed(tool: Tool, line: bytes) -> Record | Skip:
    if line.isspace():
        return Record()
    try:
        value = json.loads(line.decode(errors="replace"))
        if not isinstance(value, dict):
            return Skip.BROKEN
        return _FORMATS[tool].parse(value) or Skip.UNKNOWN
    except (ValueError, RecursionError):
        return Skip.BROKEN
