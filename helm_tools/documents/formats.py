"""The `format`s that Helm's schemas use. Each checks a text and returns its normal form."""

import os
import re
from collections.abc import Callable
from urllib.parse import urlsplit

import pathspec

from helm_tools.documents.fault import Refused, quoted
from helm_tools.shared.secrets import secrets_in

# The rules of `git check-ref-format --branch`, and no white space or invisible character of any kind.
_NOT_IN_A_BRANCH = re.compile(
    r"[\x00-\x20\x7f-\x9f\s\u200b-\u200f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(?:/|$)|^(?:HEAD|@)$"
)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_HOUR = r"(\d\d?)(?:[:.](\d\d))?"


def branch(text: str) -> str:
    name = text.removeprefix("refs/heads/")
    if not name or _NOT_IN_A_BRANCH.search(name) or any(len(p.encode()) > 240 for p in name.split("/")):
        like = re.sub(r"\W+", "-", name[:60]).strip("-").lower() or "my-change"
        raise Refused(f"git does not allow {quoted(text)} as a branch's name", f"use a name such as {like}")
    return name


def absolute_path(text: str) -> str:
    path = os.path.expanduser(re.sub(r"^\$(?:HOME|\{HOME\})(?=/|$)", "~", text))
    if not os.path.isabs(path):
        raise Refused(f"{quoted(text)} is not an absolute path", "begin it with / or ~/")
    return path.rstrip("/") or "/"


def project_path(text: str) -> str:
    if ".." in text.split("/"):
        raise Refused(
            f"{quoted(text)} leads out of the project", "give a path from the top of the repository"
        )
    return text.removeprefix("./")


def path_pattern(text: str) -> str:
    """As a line of .gitignore."""
    pattern = project_path(text)
    try:
        usable = pathspec.GitIgnoreSpec.from_lines([pattern]).patterns[0].include is not None
    except (ValueError, IndexError, re.error):
        usable = False
    if not usable:
        raise Refused(f"{quoted(text)} can match no file", "write it as in .gitignore, such as migrations/**")
    return pattern


def command(text: str) -> str:
    # A shell does not split words at the no-break spaces that come with text from a web page.
    return "none" if text.lower() == "none" else text.replace("\xa0", " ")


def url(text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"\s", text):
        raise Refused(f"{quoted(text)} is not a web address", "write it as https://HOST or http://HOST:PORT")
    return text.rstrip("/")


def host(text: str) -> str:
    name = re.sub(r"^https?://", "", text.lower()).rstrip("/")
    if not re.fullmatch(r"(?:[\w*.-]+|\[[0-9a-f:]+\])(?::\d+)?", name):
        raise Refused(f"{quoted(text)} is not a host", "write it as git.example.org or git.example.org:3000")
    return name


def variable(text: str) -> str:
    if not _VARIABLE.fullmatch(text):
        raise Refused(
            f"{quoted(text)} is not a variable's name", "use letters, digits and _, as in DATABASE_URL"
        )
    return text


def key_variable(text: str) -> str:
    """People paste the key itself here, so the value is never repeated."""
    name = re.sub(r"^\$\{?(\w+)\}?$", r"\1", text)
    random_looking = any(len(part) >= 16 and not part.isalpha() for part in name.split("_"))
    if not _VARIABLE.fullmatch(name) or random_looking or name in secrets_in(name):
        raise Refused(
            "must be the name of an environment variable, and looks like the key itself",
            "export the key in a variable, such as SECOND_KEY, and write that name here",
        )
    return name


def hours(text: str) -> str:
    found = re.fullmatch(rf"{_HOUR} ?(?:-|\u2013|to) ?{_HOUR}", text)
    times = [(int(found[i]), int(found[i + 1] or 0)) for i in (1, 3)] if found else []
    if not times or any(time > (24, 0) or time[1] > 59 for time in times):
        raise Refused(f"{quoted(text)} is not a span of hours", "write it as 22:00-07:00")
    start, end = (f"{hour % 24:02}:{minute:02}" for hour, minute in times)
    if start == end:
        raise Refused(f"{quoted(text)} ends when it begins", "leave it out to let runs work at any hour")
    return f"{start}-{end}"


FORMATS: dict[str, Callable[[str], str]] = {
    "branch": branch,
    "absolute-path": absolute_path,
    "project-path": project_path,
    "path-pattern": path_pattern,
    "command": command,
    "url": url,
    "host": host,
    "variable": variable,
    "key-variable": key_variable,
    "hours": hours,
}
