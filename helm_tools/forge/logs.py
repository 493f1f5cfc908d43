"""Cuts a CI log down to the part that explains a failure."""

import re

from helm_tools.shared.secrets import redact
from helm_tools.shared.text import plain

LIMIT = 12_000
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)


def failing_part(log: str) -> str:
    """What leads up to the last error that the runner marked, as clean-up follows it. Or else the end."""
    error = log.rfind("##[error]")
    if error >= 0 and (end := log.find("\n", error)) >= 0:
        log = log[:end]
    text = redact(plain(_TIMESTAMP.sub("", log[-20 * LIMIT :]))).strip()
    return text if len(text) <= LIMIT else "[…]\n" + text[-LIMIT:]
