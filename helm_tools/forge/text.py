"""Text to and from a forge. What is published has no secret, no ping and no forged signature."""

import re
from urllib.parse import quote

from helm_tools.shared.secrets import redact
from helm_tools.shared.text import clipped, plain, readable

BODY_LIMIT = 64_000  # GitHub takes 65,536 characters; the rest is room for a signature
TITLE_LIMIT = 240
INVISIBLE = "\u2060"  # a word joiner: "@name" reads the same with it, and is no mention
_CUT = "\n\n[cut short]"
_MENTION = r"(?<![A-Za-z0-9])(?P<at>@|&#0*64;|&#[xX]0*40;|&commat;)(?=[A-Za-z0-9_&])"
_FENCED = r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*+\n(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)"
_SPAN = r"(?<!`)(?P<ticks>`{1,9})(?!`)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`)"
_URL = r"https?://[\w.-]+/[\w./-]*(?<=/)@[\w./-]*"
_OUTSIDE_CODE = re.compile(f"{_FENCED}|{_SPAN}|{_URL}|{_MENTION}", re.MULTILINE)
_ANYWHERE = re.compile(f"{_URL}|{_MENTION}")
_MARKER = re.compile(r"<!-- helm:(\S+) -->")
LOG_LIMIT = 12_000
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)


def defuse(text: str, limit: int = BODY_LIMIT) -> str:
    """Code arrives as typed. Applying it twice changes nothing."""
    text = redact(readable(text.replace("\0", "")))
    text = text.replace("<!-- helm:", f"<!-- {INVISIBLE}helm:")
    quiet = _without_mentions(text[: limit + 1])
    if len(quiet) <= limit:
        return quiet
    # The cut may split a piece of code, and so expose what was in it.
    return _ANYWHERE.sub(_silence, quiet)[: limit - len(_CUT)] + _CUT


def defuse_title(title: str) -> str:
    """A title also becomes a commit's subject, where backticks protect nothing."""
    return clipped(_ANYWHERE.sub(_silence, " ".join(defuse(title).split())), TITLE_LIMIT)


def _without_mentions(text: str) -> str:
    """A pattern finds the code, and a real parser checks its work."""
    quiet = _OUTSIDE_CODE.sub(_silence, text)
    if _mentions(quiet) and _mentions(_prose(quiet)):
        return _ANYWHERE.sub(_silence, quiet)
    return quiet


def _silence(found: re.Match[str]) -> str:
    return found[0] + INVISIBLE if found["at"] else found[0]


def _mentions(text: str) -> bool:
    return any(found["at"] for found in _ANYWHERE.finditer(text))


def _prose(text: str) -> str:
    from markdown_it import MarkdownIt  # slow to load, and only a text with a mention gets here

    blocks = MarkdownIt().enable("table").parse(text)
    tokens = (token for block in blocks for token in block.children or [block])
    return "\n".join(token.content for token in tokens if token.type in ("text", "html_block", "html_inline"))


def signed(key: str, text: str) -> str:
    """The signature comes first, where an unclosed code fence cannot swallow it."""
    return f"<!-- helm:{marked(key)} -->\n**Helm** (automated)\n\n{defuse(text)}".rstrip()


def marked(key: str) -> str:
    """A key as it stands in a marker."""
    return quote(key, safe=":")


def key_of(body: str) -> str | None:
    """The marked key of a text that Helm signed. One that only quotes Helm has none."""
    found = _MARKER.match(body)
    return found[1] if found else None


def failing_part(log: str) -> str:
    """What leads up to the last error that the runner marked, as clean-up follows it. Or else the end."""
    error = log.rfind("##[error]")
    if error >= 0 and (end := log.find("\n", error)) >= 0:
        log = log[:end]
    text = redact(plain(_TIMESTAMP.sub("", log[-20 * LOG_LIMIT :]))).strip()
    return text if len(text) <= LOG_LIMIT else "[…]\n" + text[-LOG_LIMIT:]
