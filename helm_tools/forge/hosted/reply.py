"""One reply of a forge's API, and what its status means."""

import json
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable

Json = dict[str, Any]
_FREE_TEXT = ("title", "body", "summary", "text", "description")


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, Any]
    data: Any  # JSON, or else text

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def absent(self) -> bool:
        """The thing or the route is not there, or not for this account."""
        return self.status in (403, 404, 410, 501)

    @property
    def message(self) -> str:
        if not isinstance(self.data, dict):
            return _clean(str(self.data or ""))[:200].strip() or f"HTTP {self.status}"
        causes = [
            cause.get("message") or " ".join(map(str, cause.values())) if isinstance(cause, dict) else cause
            for cause in self._errors
        ]
        said = ": ".join(str(part) for part in (self.data.get("message"), *causes) if part)
        return _clean(said)[:1000] or f"HTTP {self.status}"

    @property
    def rate_limit_seconds(self) -> float | None:
        """How long to wait, if this is a rate limit."""
        spent = self.headers.get("x-ratelimit-remaining") == "0"
        after = str(self.headers.get("retry-after", ""))
        refused = self.status == 403 and (spent or after or "rate limit" in self.message.lower())
        if not (refused or self.status == 429 or "RATE_LIMITED" in self.error_types):
            return None
        if after.isdecimal():
            return int(after)
        reset = str(self.headers.get("x-ratelimit-reset", ""))
        return max(int(reset) - time.time(), 1) if spent and reset.isdecimal() else 60

    @property
    def error_types(self) -> set[str]:
        """GraphQL reports its errors in a 200."""
        return {str(error.get("type")) for error in self._errors if isinstance(error, dict)}

    @property
    def _errors(self) -> list[Any]:
        """A proxy in front of the forge has its own idea of this field."""
        errors = self.data.get("errors") if isinstance(self.data, dict) else None
        return errors if isinstance(errors, list) else [errors]


def decode(text: str) -> Any:
    try:
        return json.loads(text, object_hook=_without_secrets)
    except ValueError:
        return text


def _without_secrets(record: Json) -> Json:
    """Replies are cached in the store, and people paste tokens into comments."""
    record.pop("temp_clone_token", None)
    return record | {key: _clean(text) for key in _FREE_TEXT if isinstance(text := record.get(key), str)}


def _clean(text: str) -> str:
    return readable(redact(text))


def login_of(user: Json | None) -> str:
    """Empty for an account that was deleted."""
    return str((user or {}).get("login") or "")


def seconds(moment: str | None) -> float:
    return datetime.fromisoformat(moment).timestamp() if moment else 0
