"""The little of Markdown that matters in a model's message, however loosely it is written."""

import re

_FENCED = re.compile(r"^(```+|~~~+).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ {0,3}(?:#{1,6}[ \t]*(\w.*)|#*[ \t]*\*\*(.+?)\*\*:?[ \t]*)$", re.MULTILINE)
TITLE = re.compile(r"^# +(\S.*)$", re.MULTILINE)


def unwrapped(message: str) -> str:
    """Models sometimes put the whole message in the fence that its template stood in."""
    text = message.replace("\r\n", "\n").strip()
    remark = r"(?:[^\n#`]{1,80}:\n+(?=```+(?:markdown|md)\n))?"
    fenced = re.fullmatch(rf"{remark}(```+)(?:markdown|md)?\n(#.*)\n\1", text, re.DOTALL)
    return fenced[2].strip() if fenced else text


def without_code(text: str) -> str:
    """Of the same length, so that positions hold."""
    return _FENCED.sub(lambda block: "\n" * len(block[0]), text)


def headings(text: str) -> list[str]:
    return [(hashed or bold).strip(" #*:").lower() for hashed, bold in _HEADING.findall(without_code(text))]
