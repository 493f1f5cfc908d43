"""Recognises secrets, to keep them out of the store, logs, reports and pushes."""

import os
import re
from collections.abc import Mapping
from typing import Any

MARK = "[redacted]"
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:KEY|APIKEY|TOKEN|SECRET|PASS|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTH|PAT|DSN|HEADERS)(?:_|$)"
    r"|(?:PASSWORD|TOKEN|SECRET)$",
    re.IGNORECASE,
)
_POINTS_TO_A_SECRET = re.compile(
    r"_(?:SOCK|FILE|PATH|DIR|ENV)$|^GIT_CONFIG_KEY_|^GOOGLE_APPLICATION_CREDENTIALS$"
)
_GOES_WITH_A_SECRET = re.compile(r"_(?:USER|USERNAME|NAME|MODE|TYPE|METHOD|PROVIDER|HOST|DOMAIN)$")
# A port is no password, though a query with an e-mail address may follow it.
_URL_PASSWORD = re.compile(r"://(?P<user>[^\s/:@]{0,200}):(?!\d+[?#]\w+=)(?P<password>[^\s/@]{1,500})(?=@)")
# What stands where a secret will go: a template's field, a shell's variable, or code that joins strings.
_VARIABLE = re.compile(
    r"[$#]\{.*\}|[$\\]\(.*\)|%\(\w+\)s|\"|^'[+.,]"
    r"|^(?:\{.*\}|<.*>|`.*`|\[.*\]|%[sv]|%\d\$s|%[A-Z_]{3,}%|\$\d|\$(?:env:)?(?:[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*)|__\w+__)$"
)
_PLACEHOLDER = re.compile(
    r"example|placeholder|redacted|change[-_]?me|replace[-_]?me|x{8}|0{12}|(?<![a-z\d])your[-_]",
    re.IGNORECASE,
)
_STOCK_PASSWORD = re.compile(
    r"(?i:(?:(?:my|your|the|db)[-_]?)?(?:pass(?:word|wd)?|pwd|token|api[-_]?key)|x-oauth-basic|x{3,}|[*.…•]+)"
    r"|(?:[A-Z]+_)*(?:PASS|PASSWORD|TOKEN|SECRET|KEY)(?:_HERE)?"
)
_STOCK_USERS = frozenset({"user", "username", "test", "guest", "postgres", "root", "admin"})
_SHAPES = {
    "an Anthropic key": r"\bsk-ant-[\w-]{20,}",
    "an OpenAI key": r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{40,})",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "an AWS key": r"\b(?:AKIA|ASIA)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b",
    "a Google key": r"\bAIza[\w-]{35}",
    "a Slack token": r"\bxox[abeprs]-\d[\w-]{20,}",
    "a Stripe key": r"\b[sr]k_live_[A-Za-z0-9]{20,}",
    "an npm token": r"\bnpm_[A-Za-z0-9]{36}",
    "a PyPI token": r"\bpypi-AgE[\w-]{50,}",
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:\n-|\s|\\n)*[A-Za-z0-9+/=]{16,})+",
}
_PATTERNS = {kind: re.compile(shape) for kind, shape in _SHAPES.items()}
# A pattern that begins with `\b` is tried at every character. Without it, `re` skips to the first letters.
_HINTS = {kind: re.compile(shape.removeprefix(r"\b")) for kind, shape in _SHAPES.items()}
# Shorter values, such as "true" or "dummy", turn up in ordinary text.
_SHORTEST_SECRET = 12
_remembered: dict[str, str] = {}


def is_secret(name: str, value: str) -> bool:
    """Whether an environment variable must not be stored."""
    if _SECRET_NAME.search(name) and not _POINTS_TO_A_SECRET.search(name):
        return True
    return bool(_URL_PASSWORD.search(value)) or any(shape.search(value) for shape in _PATTERNS.values())


def remember(label: str, value: str) -> None:
    """Add a secret that no variable's name gives away, such as the token that `gh` holds."""
    if len(value) >= _SHORTEST_SECRET and not _stands_in(value):
        _remembered[value] = label


def _stands_in(value: str) -> bool:
    """Whether a variable's whole value is a placeholder, or a plain address with one for its password."""
    if re.fullmatch(r"[\w+]+://[^@]+@[\w.:/-]+", value) and (found := _URL_PASSWORD.search(value)):
        return not (_is_password(found) or len(found["user"]) >= _SHORTEST_SECRET)  # a token can be the user
    return bool(
        re.fullmatch(r"\$\{\w+\}|<[\w -]+>", value)
        or (re.fullmatch(r"[\w-]+", value) and _PLACEHOLDER.search(value))
    )


def _known(environ: Mapping[str, str]) -> dict[str, str]:
    named = {
        value: f"the value of {name}"
        for name, value in environ.items()
        if len(value) >= _SHORTEST_SECRET
        and _SECRET_NAME.search(name)
        and not (_POINTS_TO_A_SECRET.search(name) or _GOES_WITH_A_SECRET.search(name))
        and not _stands_in(value)
    }
    return named | _remembered


def _is_placeholder(token: re.Match[str]) -> bool:
    """An example of a private key may also be its first few characters, and three dots."""
    is_cut_short = token[0].startswith("-") and len(token[0]) < 80
    return bool(_PLACEHOLDER.search(token[0])) or (
        is_cut_short and token.string.startswith(("...", "…"), token.end())
    )


def _is_password(found: re.Match[str]) -> bool:
    user, password = found["user"].lower(), found["password"]
    is_stock = _STOCK_PASSWORD.fullmatch(password) or (
        user in _STOCK_USERS and password.lower() in (user, "secret")
    )
    return not (is_stock or _VARIABLE.search(password) or _PLACEHOLDER.search(password))


def _marked_token(found: re.Match[str]) -> str:
    """A key of many lines leaves its line ends and a diff's signs, so that later lines keep their numbers."""
    return found[0] if _is_placeholder(found) else MARK + "".join(re.findall(r"\n[-+ ]?", found[0]))


def _marked_password(found: re.Match[str]) -> str:
    return f"://{found['user']}:{MARK}" if _is_password(found) else found[0]


def _redact(text: str, known: list[str]) -> str:
    if len(text) >= _SHORTEST_SECRET:
        for value in known:
            text = text.replace(value, MARK)
        for kind, pattern in _PATTERNS.items():
            if _HINTS[kind].search(text):
                text = pattern.sub(_marked_token, text)
    return _URL_PASSWORD.sub(_marked_password, text) if "@" in text else text


def redact(text: str) -> str:
    return _redact(text, sorted(_known(os.environ), key=len, reverse=True))


def redacted(data: Any) -> Any:
    """JSON data, with each text redacted by itself: in the encoded form, escapes would hide a secret."""
    known = sorted(_known(os.environ), key=len, reverse=True)

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return _redact(value, known)
        if isinstance(value, Mapping):
            return {walk(key): walk(inner) for key, inner in value.items()}
        return [walk(inner) for inner in value] if isinstance(value, list | tuple) else value

    return walk(data)


def secrets_in(text: str) -> dict[str, str]:
    """Each key or token in the text, with what it is, such as "a GitHub token"."""
    likely = [kind for kind, hint in _HINTS.items() if hint.search(text)]
    shaped = {
        found[0]: kind
        for kind in likely
        for found in _PATTERNS[kind].finditer(text)
        if not _is_placeholder(found)
    }
    return shaped | {value: label for value, label in _known(os.environ).items() if value in text}


def what_is_redacted(text: str) -> str:
    """In words for the person, such as "a GitHub token". Empty if `redact` would change nothing."""
    kinds = set(secrets_in(text).values())
    if any(map(_is_password, _URL_PASSWORD.finditer(text))):
        kinds.add("a password in an address")
    return " and ".join(sorted(kinds))
