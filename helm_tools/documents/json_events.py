"""JSON as YAML's events. PyYAML misreads some valid JSON (tabs, emoji escapes), and `json` knows no lines."""

import json
import re
from collections.abc import Iterator

import yaml

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"]+')
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


def without_comments(text: str) -> str:
    """Editors allow comments in JSON settings. Every line keeps its number."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)


def json_fault(text: str) -> json.JSONDecodeError | None:
    try:
        json.loads(text, strict=False, parse_int=str)
    except json.JSONDecodeError as error:
        return error
    except RecursionError:
        pass  # the tree refuses it, with the line
    return None


def json_events(text: str) -> Iterator[yaml.Event]:
    """The text must be valid JSON."""
    line = seen = 0
    for match in _TOKEN.finditer(text):
        line += text.count("\n", seen, match.start())
        seen = match.start()
        yield _event(match[0], yaml.Mark("", seen, line, 0, None, 0))


def _event(token: str, mark: yaml.Mark) -> yaml.Event:
    if token == "{":
        return yaml.MappingStartEvent(None, None, True, mark, mark, flow_style=True)
    if token == "[":
        return yaml.SequenceStartEvent(None, None, True, mark, mark, flow_style=True)
    if token in "]}":
        return yaml.CollectionEndEvent(mark, mark)
    if token.startswith('"'):
        return yaml.ScalarEvent(None, None, (False, True), json.loads(token, strict=False), mark, mark, '"')
    return yaml.ScalarEvent(None, None, (True, False), token, mark, mark)
