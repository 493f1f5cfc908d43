"""The stand-in itself: accounts, failure switches, ETags, and a record of every request.

A route that it does not know, or a message that GitHub's description does not allow, fails the test.
"""

import base64
import hashlib
import json
import re
import secrets
import threading
import time
import traceback
from dataclasses import dataclass, field
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.github import description, graphql, issues, pulls  # noqa: F401 - they add their routes
from tests.support.github.routing import REPO, ROUTES, Call
from tests.support.github.state import Refusal, Repository
from tests.support.github.transport import Handler, git_backend
from tests.support.repos import git

ALWAYS = 10**9
_GIT_PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-upload-pack|/git-receive-pack)")


@dataclass
class Fault:
    pattern: str
    status: int | None
    times: int
    after: bool
    message: str
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    line: str  # such as "GET /repos/owner/shop"
    login: str | None
    status: int | None


class GitHub:
    def __init__(self, folder):
        self.folder = folder
        self.repositories, self.tokens, self.downloads, self.async_merges = {}, {}, {}, {}
        self.requests, self.faults, self.problems = [], [], []
        self.spared = ()  # the logins that meet no fault
        self.scopes, self.fine_grained = {}, set()  # by login; a fine-grained token lists no scopes
        self.lock = threading.RLock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.github = self
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"
        self.api_url = f"{self.url}/api/v3"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        assert not self.problems, "\n".join(self.problems)

    def token(self, login):
        return self.tokens.setdefault(login, secrets.token_hex(20))

    def add_repository(self, full_name, source, permissions, parent=None):
        path = self.folder / full_name
        git(source, "clone", "-q", "--bare", source, path)
        self.repositories[full_name] = Repository(
            full_name, path, f"{self.url}/{full_name}", permissions, parent
        )
        return self.repositories[full_name]

    def fail(self, pattern, status=502, times=1, after=False, message="Server Error", headers=None):
        """Fail requests whose "VERB /path" matches; with `after`, once they have taken effect.

        A status of None drops the connection. `fail("graphql", 404, ALWAYS)` takes a route away.
        """
        self.faults.append(Fault(pattern, status, times, after, message, headers or {}))

    def rate_limit(self, seconds, times=1, secondary=False, pattern="/repos/"):
        spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time() + seconds)}
        headers = {"retry-after": seconds} if secondary else spent
        self.fail(pattern, 403, times, message="API rate limit exceeded", headers=headers)

    def respond(self, verb, target, headers, body):
        parts = urlsplit(target)
        path = parts.path.removeprefix("/api/v3")
        line, login = f"{verb} {unquote(path)}", self._login(headers.get("Authorization", ""))
        with self.lock:
            faults = () if login in self.spared else self.faults
            fault = next((it for it in faults if it.times and re.search(it.pattern, line)), None)
            try:
                if not fault or fault.after:
                    reply = self._serve(verb, path, parts.query, headers, body, login)
            except Exception:
                self.problems.append(f"{line}: {traceback.format_exc(limit=-2):.3000}")
                reply = 400, {}, b'{"message": "the stand-in failed"}'
            if fault:
                fault.times -= 1
                reply = fault.status, fault.headers, json.dumps({"message": fault.message}).encode()
            self.requests.append(Request(line, login, reply[0]))
        return reply

    def _login(self, authorization):
        scheme, _, token = authorization.partition(" ")
        if scheme == "Basic":
            token = base64.b64decode(token).decode().partition(":")[2]
        return next((login for login, known in self.tokens.items() if known == token), None)

    def _serve(self, verb, path, query, headers, body, login):
        if path in self.downloads:
            assert "Authorization" not in headers, "a token was sent to the host of logs"
            return 200, {"Content-Type": "text/plain"}, self.downloads[path].encode()
        if found := _GIT_PATH.fullmatch(path):
            repo = self.repositories.get(found[1])
            if repo and "receive-pack" in path + query and not repo.may_push(login):
                return 403 if login else 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
            return git_backend(self.folder, verb, f"/{found[1]}{found[2]}", query, headers, body)
        if login is None:
            return 401, {}, b'{"message": "Bad credentials"}'
        asked = json.loads(body) if body else None
        if path == "/api/graphql":
            return (
                200,
                {},
                json.dumps(graphql.answer(self, login, asked["query"], asked["variables"])).encode(),
            )
        call = Call(self, login, path, dict(parse_qsl(query)), asked)
        if login not in self.fine_grained and not login.endswith("[bot]"):
            call.headers["X-OAuth-Scopes"] = self.scopes.get(login, "repo, workflow")
        text = self._rest(verb, call)
        if verb == "GET" and call.status == 200:
            call.headers["ETag"] = f'W/"{hashlib.sha256(text).hexdigest()}"'
            if headers.get("If-None-Match") == call.headers["ETag"]:
                return 304, {}, b""
        return call.status, call.headers, text

    def _rest(self, verb, call):
        matches = ((pattern.fullmatch(f"{verb} {call.path}"), *rest) for pattern, *rest in ROUTES)
        match = next((match for match in matches if match[0]), None)
        assert match, "the stand-in does not know this route"
        found, route, call.status, handler = match
        description.check_request(route, call.query, call.body)
        values = [unquote(value) for value in found.groups()]
        try:
            if REPO in route:
                call.repo, values = self.repositories.get("/".join(values[:2])), values[2:]
                if call.repo is None:
                    raise Refusal(404, "Not Found")
            reply = handler(call, *values)
        except Refusal as refusal:
            call.status, reply = refusal.status, refusal.body
        return (
            b""
            if reply is None
            else description.checked_reply(route, call.status, json.dumps(reply)).encode()
        )
