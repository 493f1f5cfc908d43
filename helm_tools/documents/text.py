"""From the bytes that an editor saved to plain text."""

import codecs
import re
import sys
from pathlib import Path

from helm_tools.documents.fault import Refused

MAX_BYTES = 1024 * 1024
# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def read_bytes(source: str) -> bytes:
    """A file, or standard input for "-". It stops just past the limit, as the source may be endless."""
    try:
        if source == "-":
            return sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
        with Path(source).expanduser().open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise Refused(f"cannot be read: {reason}", "check the path") from error


def decode(raw: bytes) -> str:
    """Text with no byte order mark, whose lines end in a line feed."""
    if len(raw) > MAX_BYTES:
        raise Refused("is over 1 MB", "put long material in a file of its own, and give that file's path")
    try:
        text = raw.decode(_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Refused(f"is not valid {error.encoding.upper()} text", "save it as UTF-8", line) from error
    # Old Windows tools end a file with Ctrl-Z, and joined files have a mark in the middle.
    return re.sub(r"\r\r\n|\r\n?", "\n", text.replace("\ufeff", "").rstrip("\x1a\0"))


def _encoding(raw: bytes) -> str:
    for mark, name in _MARKS.items():
        if raw.startswith(mark):
            return name
    if 0 in raw[:2]:
        return "utf-16-be" if raw[0] == 0 else "utf-16-le"
    # Bytes that are nowhere UTF-8 come from a Windows editor. A mixture is damage, and is refused.
    return "cp1252" if not raw.isascii() and raw.decode(errors="ignore").isascii() else "utf-8"
