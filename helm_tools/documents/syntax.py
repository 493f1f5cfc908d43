"""From text to a tree, whether it is JSON or YAML, with a syntax error that says what to do."""

import re

import yaml

from helm_tools.documents.builder import QUOTE_IT, Builder
from helm_tools.documents.fault import Refused
from helm_tools.documents.json_events import json_events, json_fault, without_comments
from helm_tools.documents.tree import Node

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_FENCE = re.compile(r"(\s*+)```\w* *(\n.*\n)```\s*", re.DOTALL)
# A web page or a word processor puts no-break spaces in the indentation, and after a key or a dash.
_LEAD = re.compile(r"^[ \xa0]*+(?:-[ \xa0]++)?(?:[\w-]++:[ \xa0]*+)?", re.MULTILINE)
_INDENT = re.compile(r"^[ \t]*+(?:-\t)?", re.MULTILINE)
_ADVICE = {
    "mapping values": f'check the indentation, or, if the value holds ": ", {QUOTE_IT}',
    "escape": "use single quotes around a value that holds a backslash",
    "hexdecimal": "use single quotes around a value that holds a backslash",
    "quoted scalar": "close the quotation",
    "simple key": "write it as `key: value`, with a space after the colon",
    "flow": f"close the bracket, or, if it is part of the value, {QUOTE_IT}",
}


def parse(text: str) -> Node:
    if fenced := _FENCE.fullmatch(text):  # copied from a chat
        text = fenced[1] + fenced[2]
    not_json = None
    if text.lstrip().startswith(("{", "[", "//", "/*")):
        bare = without_comments(text)
        if not (not_json := json_fault(bare)):
            return Builder(bare, json_events(bare)).document()
    text = _LEAD.sub(lambda lead: lead[0].replace("\xa0", " "), text)
    try:
        return _yaml(text)
    except yaml.YAMLError as error:
        if not_json:
            advice = "look for a missing comma, quote or bracket there"
            raise Refused(f"is not valid JSON: {not_json.msg}", advice, not_json.lineno) from error
        raise _explained(error, text) from error


def _yaml(text: str) -> Node:
    try:
        return Builder(text, yaml.parse(text, _LOADER)).document()
    except yaml.YAMLError:
        # Only now: in a file that is valid as it stands, a tab is part of a value.
        step = min(map(len, re.findall(r"^ ++(?=\S)", text, re.MULTILINE)), default=2)
        spaced = _INDENT.sub(lambda indent: indent[0].expandtabs(min(step, 8)), text)
        return Builder(spaced, yaml.parse(spaced, _LOADER)).document()


def _explained(error: yaml.YAMLError, text: str) -> Refused:
    """PyYAML's own message is not used: it quotes the line, which may hold a key."""
    if not isinstance(error, yaml.MarkedYAMLError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        return Refused("holds a control character", "remove it, and save the file as plain UTF-8 text", line)
    said = f"{error.problem} {error.context or ''}".strip()
    advice = next((advice for words, advice in _ADVICE.items() if words in said), None)
    mark = (error.context_mark if advice else None) or error.problem_mark
    advice = advice or f"check the indentation, or, if the value begins with a symbol or a quote, {QUOTE_IT}"
    return Refused(f"is not valid YAML: {said}", advice, mark.line + 1 if mark else None)
