"""Reads one typed value as the text, number, choice or yes-or-no that the schema asks for."""

import json
import math
import re
import unicodedata

from helm_tools.documents.fault import Refused, quoted, suggestion
from helm_tools.documents.formats import FORMATS
from helm_tools.documents.schema import Schema, kind_of
from helm_tools.documents.tree import Scalar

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


def word(text: str) -> str:
    """One spelling for `Branch-Name`, `branch name`, `branchName` and `BRANCH_NAME`."""
    visible = "".join(c for c in unicodedata.normalize("NFKC", text[:200]) if unicodedata.category(c) != "Cf")
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", visible.strip().strip("\u201c\u201d"))
    return re.sub(r"[\s\-\u2010-\u2014]+", "_", spaced).lower()


def checked_text(text: str) -> str:
    if _UNSTORABLE.search(text):
        raise Refused("holds a NUL or a broken Unicode character", "remove it")
    return text


def read_scalar(node: Scalar, schema: Schema) -> object:
    text = checked_text(node.text)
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
    text = text if schema.get("x-verbatim") else text.strip()
    return FORMATS[schema["format"]](text) if text and "format" in schema else text


def _untyped(node: Scalar) -> object:
    if node.is_null:
        return None
    is_json = node.bare and re.fullmatch(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?", node.text)
    return json.loads(node.text) if is_json else node.text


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
