"""One account's requests to a forge's REST API, through PyGithub.

Answers are remembered between processes, each with the version that it was true of.
"""

import hashlib
import itertools
import json
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from helm_tools.forge.model import ForgeUnavailable
from helm_tools.shared.data import Json
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import readable
from helm_tools.store.db import query, transaction

_FREE_TEXT = ("title", "body", "summary", "text", "description")
if TYPE_CHECKING:
    from github.Requester import Requester

TIMEOUT_SECONDS = 30
READ_PAUSES = (0.2, 1.0)
PAGE_SIZE = 100
CACHE_SECONDS = 7 * 24 * 3600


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


class RateLimited(ForgeUnavailable):
    """Asking again early can make the wait longer."""


class Api:
    def __init__(self, url: str, token: str, source: str) -> None:
        self.url = url
        self.token = token
        self.source = source  # where the token came from, for messages
        self._turn = threading.Lock()  # threads that share PyGithub's connection get each other's replies

    @cached_property
    def _requester(self) -> "Requester":
        import github

        return github.Github(
            auth=github.Auth.Token(self.token),
            base_url=self.url,
            timeout=TIMEOUT_SECONDS,
            user_agent="helmctl",
            retry=None,  # it would repeat writes
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version="2022-11-28",
        ).requester

    def send(self, verb: str, path: str, body: Json | None = None, etag: str | None = None) -> Reply:
        """One request. Raises for a bad login and for trouble that passes; other refusals are replies."""
        headers = {"If-None-Match": etag} if etag else {}
        try:
            with self._turn:
                status, received, text = self._requester.requestJson(verb, path, headers=headers, input=body)
        except (OSError, RuntimeError) as error:
            raise self._unreachable(error) from None
        reply = Reply(status, received, decode(text))
        if (wait := reply.rate_limit_seconds) is not None:
            raise RateLimited(f"{self.url} is limiting requests: {reply.message}", wait)
        if status >= 500 and not reply.absent:
            raise ForgeUnavailable(f"{self.url} answered {verb} {path} with {status}: {reply.message}")
        if status == 401:
            message = f"{self.url} refused the token from {self.source}: {reply.message}"
            raise HelmError(message, "log in again, or renew that token", code=Stop.FORGE_LOGIN)
        return reply

    def _unreachable(self, error: Exception) -> HelmError:
        message = redact(f"cannot reach {self.url}: {error}")
        if "CERTIFICATE_VERIFY_FAILED" in message or "WRONG_VERSION_NUMBER" in message:
            next_step = "check `api_url` in the policy; for a private authority, set REQUESTS_CA_BUNDLE"
            return HelmError(message, next_step, code=Stop.FORGE_ADDRESS)
        if isinstance(error, RuntimeError):  # a redirect to another host
            return HelmError(message, "set this host's `api_url` in the policy", code=Stop.FORGE_ADDRESS)
        return ForgeUnavailable(message)

    def read(self, path: str, **query: object) -> Reply:
        """A GET, which costs a 304 if nothing changed, and outlasts a moment's trouble."""
        path += f"?{urlencode(query)}" if query else ""
        for pause in READ_PAUSES:
            started = time.time()
            try:
                return self._read_once(path)
            except ForgeUnavailable as error:
                if isinstance(error, RateLimited) or time.time() - started > TIMEOUT_SECONDS / 2:
                    raise
            time.sleep(pause)
        return self._read_once(path)

    def _read_once(self, path: str) -> Reply:
        key = cache_key(self.url, self.token, path)
        etag, kept = recall(key)
        reply = self.send("GET", path, etag=etag)
        if reply.status == 304:
            return Reply(200, {"link": kept["link"]}, kept["data"])
        if reply.ok and "etag" in reply.headers:
            remember(key, reply.headers["etag"], {"link": reply.headers.get("link", ""), "data": reply.data})
        return reply

    def get(self, path: str, **query: object) -> Any:
        return self._json("GET", path, self.read(path, **query))

    def optional(self, path: str, **query: object) -> Any:
        """None if it is absent."""
        reply = self.read(path, **query)
        return None if reply.absent else self._json("GET", path, reply)

    def pages(self, path: str, inside: str = "", optional: bool = False, **query: object) -> list[Json]:
        """The items of every page. `inside` names the list, where a page is an object."""
        items: list[Json] = []
        previous = None
        for number in itertools.count(1):
            reply = self.read(path, **query, **self._page(number))
            if optional and reply.absent:
                break
            data = self._json("GET", path, reply)
            page = (data[inside] if inside else data) or []
            if page == previous:  # this route ignores paging
                break
            items += (previous := page)
            if not self._has_more(reply, page):
                break
        return items

    def _page(self, number: int) -> dict[str, int]:
        return {"per_page": PAGE_SIZE, "page": number}

    def _has_more(self, reply: Reply, page: list[Json]) -> bool:
        """A full page that is unchanged comes from the cache, without the link that it has gained."""
        return 'rel="next"' in reply.headers.get("link", "") or len(page) == PAGE_SIZE

    def write(self, verb: str, path: str, **body: object) -> Any:
        return self._json(verb, path, self.send(verb, path, body))

    def _json(self, verb: str, path: str, reply: Reply) -> Any:
        if not reply.ok:
            raise self.refusal(f"{verb} {path}", reply)
        if reply.data and isinstance(reply.data, str):
            message = f"{self.url} answered {verb} {path} with something other than JSON: {reply.message}"
            raise HelmError(message, "check this host's `api_url` in the policy", code=Stop.FORGE_ADDRESS)
        return reply.data

    def refusal(self, what: str, reply: Reply) -> HelmError:
        message = f"{self.url} refused {what} ({reply.status}): {reply.message}"
        if reply.absent:
            next_step = f"check that it exists, and that the token from {self.source} has access to it"
            return HelmError(
                message, next_step, code=Stop.NOT_FOUND if reply.status == 404 else "forge_access"
            )
        return HelmError(message, "fix what the forge reports, then try again", code=Stop.FORGE_REFUSED)


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def recall(key: str) -> tuple[str | None, Any]:
    """The version and the value."""
    rows = query("SELECT version, value FROM forge_cache WHERE key = ?", [key])
    return (rows[0]["version"], json.loads(rows[0]["value"])) if rows else (None, None)


def remember(key: str, version: str, value: object) -> None:
    now = time.time()
    with transaction():
        query("DELETE FROM forge_cache WHERE at < ?", [now - CACHE_SECONDS])
        query(
            "INSERT OR REPLACE INTO forge_cache VALUES (?, ?, ?, ?)", [key, version, json.dumps(value), now]
        )
