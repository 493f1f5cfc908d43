"""Reads one typed value as the text, number, choice or yes-or-no that its schema asks for."""

import json
import math
import os
import re
import unicodedata
from typing import Any
from urllib.parse import urlsplit

import pathspec

from helm_tools.documents.fault import Refused, quoted, suggestion
from helm_tools.documents.syntax import Node
from helm_tools.shared.secrets import secrets_in

Schema = dict[str, Any]
_YES = {"true", "yes", "on", "y", "1"}
_NO = {"false", "no", "off", "n", "0"}
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
}
# By a schema's `x-unit`: what may stand beside the number, and its worth in that unit.
_UNITS: dict[str, dict[str, float]] = {
    "usd": dict.fromkeys(("$", "us$", "usd", "$usd", "dollar", "dollars"), 1),
    "percent": {"%": 1},
    "seconds": dict(_SECONDS),
    "minutes": {name: seconds / 60 for name, seconds in _SECONDS.items()},
}
_AMOUNT = re.compile(r"(\$|us\$|usd)? ?([-+]?[\d.][\d.,_]*(?:e[-+]?\d+)?) ?([a-z$%]*)")
_CURLY = re.compile("\u201c([^\u201c\u201d]*)\u201d|\u2018([^\u2018\u2019]*)\u2019")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# The rules of `git check-ref-format --branch`, and no white space or invisible character of any kind.
_NOT_IN_A_BRANCH = re.compile(
    r"[\x00-\x20\x7f-\x9f\s\u200b-\u200f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(?:/|$)|^(?:HEAD|@)$"
)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_HOUR = r"(\d\d?)(?:[:.](\d\d))?"


def kind_of(schema: Schema) -> str | None:
    """The type of the normal form. Where a schema allows several, that is the first."""
    kind: str | list[str] | None = schema.get("type")
    return kind[0] if isinstance(kind, list) else kind


def word(text: str) -> str:
    """One spelling for `Branch-Name`, `branch name`, `branchName` and `BRANCH_NAME`."""
    visible = "".join(c for c in unicodedata.normalize("NFKC", text[:200]) if unicodedata.category(c) != "Cf")
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", visible.strip().strip("\u201c\u201d"))
    return re.sub(r"[\s\-\u2010-\u2014]+", "_", spaced).lower()


def checked_text(text: str) -> str:
    if _UNSTORABLE.search(text):
        raise Refused("holds a NUL or a broken Unicode character", "remove it")
    return text


def read_scalar(node: Node, schema: Schema) -> object:
    text = checked_text(node.value)
    if node.bare and (curly := _CURLY.fullmatch(text)):  # a word processor's quotes
        text = curly[1] or curly[2] or ""
    match kind_of(schema):
        case None:
            return _untyped(node)
        case "boolean":
            return _boolean(text)
        case "number" | "integer":
            return read_number(text, schema.get("x-unit", ""))
    if "enum" in schema:
        return _choice(text, schema["enum"])
    if node.cut_at:
        fact = f"YAML takes {quoted(node.cut_at)} and the rest of the line for a comment"
        raise Refused(fact, "put the whole value in quotes, or a space after the # if it is a comment")
    if node.runs_on and schema.get("format") == "command" and " " in text:
        fact = f"YAML ends this command at the comma after {quoted(text)}"
        raise Refused(fact, "put the command in quotes, or a space after the comma if another one follows")
    text = text if schema.get("x-verbatim") else text.strip()
    return _FORMATS[schema["format"]](text) if text and "format" in schema else text


def _untyped(node: Node) -> object:
    if node.is_null:
        return None
    is_json = node.bare and re.fullmatch(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?", node.value)
    return json.loads(node.value) if is_json else node.value


def _boolean(text: str) -> bool:
    if word(text) not in _YES | _NO:
        raise Refused(f"{quoted(text)} is neither true nor false", "write true or false")
    return word(text) in _YES


def _choice(text: str, choices: list[str]) -> str:
    if word(text) not in choices:
        raise Refused(f"{quoted(text)} is not a choice here", suggestion(word(text), choices))
    return word(text)


def read_number(text: str, unit: str) -> float:
    refusal = Refused(
        f"{quoted(text)} is not a number{unit and f' of {unit}'}", "write it in digits, such as 20 or 2.5"
    )
    found = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text).strip().lower())
    worths = {"": 1.0, **_UNITS.get(unit, {})}
    if not found or (sign := (found[1] or "") + found[3]) not in worths:
        raise refusal
    try:
        number = float(_without_commas(found[2])) * worths[sign]
    except ValueError:
        raise refusal from None
    if not math.isfinite(number):
        raise refusal
    return int(number) if number.is_integer() else number


def _without_commas(digits: str) -> str:
    if re.fullmatch(r"\d+,\d\d?", digits):
        return digits.replace(",", ".")
    if re.fullmatch(r"\d{1,3},\d{3}", digits):
        either = f"write {digits.replace(',', '')} or {float(digits.replace(',', '.')):g}"
        raise Refused(f"{quoted(digits)} can be read in two ways", either)
    return digits.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+(\.\d+)?", digits) else digits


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


def person(text: str) -> str:
    """A name, which stands in logs and pull requests."""
    text = text.replace("\xa0", " ")
    # Some scripts need the two joiners. Other unseen characters could make one name pass for another.
    if len(text) > 64 or not re.sub("[\u200c\u200d]", "", text).isprintable():
        raise Refused(f"{quoted(text)} cannot be a name", "use up to 64 visible characters, on one line")
    return unicodedata.normalize("NFC", text)


def hours(text: str) -> str:
    found = re.fullmatch(rf"{_HOUR} ?(?:-|\u2013|to) ?{_HOUR}", text)
    times = [(int(found[i]), int(found[i + 1] or 0)) for i in (1, 3)] if found else []
    if not times or any(time > (24, 0) or time[1] > 59 for time in times):
        raise Refused(f"{quoted(text)} is not a span of hours", "write it as 22:00-07:00")
    start, end = (f"{hour % 24:02}:{minute:02}" for hour, minute in times)
    if start == end:
        raise Refused(f"{quoted(text)} ends when it begins", "leave it out to let runs work at any hour")
    return f"{start}-{end}"


# A schema's `format` names one of these. Each checks a text and returns its normal form.
_CHECKS = (
    branch,
    absolute_path,
    project_path,
    path_pattern,
    command,
    url,
    host,
    variable,
    key_variable,
    hours,
    person,
)
_FORMATS = {check.__name__.replace("_", "-"): check for check in _CHECKS}
