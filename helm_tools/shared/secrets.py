"""Recognises secrets, to keep them out of the store, logs, reports and pushes."""

import os
import re
from collections.abc import Mapping

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:KEY|APIKEY|TOKEN|SECRET|PASS|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTH|PAT|DSN|HEADERS)(?:_|$)"
    r"|(?:PASSWORD|TOKEN|SECRET)$",
    re.IGNORECASE,
)
_POINTS_TO_A_SECRET = re.compile(
    r"_(?:SOCK|FILE|PATH|DIR|ENV)$|^GIT_CONFIG_KEY_|^GOOGLE_APPLICATION_CREDENTIALS$"
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)")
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
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:\s|\\n)*[A-Za-z0-9+/=]{16,})+",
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
    if len(value) >= _SHORTEST_SECRET:
        _remembered[value] = label


def _known(environ: Mapping[str, str]) -> dict[str, str]:
    named = {
        value: f"the value of {name}"
        for name, value in environ.items()
        if len(value) >= _SHORTEST_SECRET
        and _SECRET_NAME.search(name)
        and not _POINTS_TO_A_SECRET.search(name)
    }
    return named | _remembered


def redact(text: str) -> str:
    for value in sorted(_known(os.environ), key=len, reverse=True):
        text = text.replace(value, "[redacted]")
    for kind, pattern in _PATTERNS.items():
        if _HINTS[kind].search(text):
            text = pattern.sub("[redacted]", text)
    return _URL_PASSWORD.sub(r"\1[redacted]", text)


def secrets_in(text: str) -> dict[str, str]:
    """Each secret in the text, with what it is, such as "a GitHub token"."""
    likely = [kind for kind, hint in _HINTS.items() if hint.search(text)]
    shaped = {found: kind for kind in likely for found in _PATTERNS[kind].findall(text)}
    return shaped | {value: label for value, label in _known(os.environ).items() if value in text}
