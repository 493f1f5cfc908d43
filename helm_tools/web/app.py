"""Binds the routes, the page and the rules of access to Starlette."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response, StreamingResponse
from starlette.routing import Mount
from starlette.routing import Route as Path
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from helm_tools import __version__
from helm_tools.run import fleet_copies, lock, registry
from helm_tools.run.state import SUPERVISED
from helm_tools.shared.errors import BadInput, BadInputs, HelmError
from helm_tools.shared.paths import plugin_root
from helm_tools.shared.secrets import redacted
from helm_tools.store.db import query
from helm_tools.web import members
from helm_tools.web.access import HEADERS, Access, Refused, Role, Viewer, check_origin, check_role, redeem
from helm_tools.web.call import AsTyped, Call
from helm_tools.web.routes import ROUTES, Route

LOOK_SECONDS = 0.5
FLEET_SECONDS = 5
HEARTBEAT_SECONDS = 20
LARGEST_BODY = 1024 * 1024
COOKIE_SECONDS = 30 * 86400
_NOT_FOUND = ("no_run", "no_session", "no_project", "no_schedule")


class Pulse:
    """Tells open pages when anything has changed. One thread looks, however many listen."""

    def __init__(self) -> None:
        self.closing = threading.Event()
        self._version = 0
        self._listeners = 0

    def watch(self) -> None:
        """Runs until `closing` is set."""
        last = None
        while not self.closing.wait(LOOK_SECONDS):
            members.notice_removals()
            if self._listeners and (now := _signs()) != last:
                last = now
                self._version += 1

    def follow_fleet(self) -> None:
        """In a thread of its own, so that a fleet out of reach holds up no page."""
        while not self.closing.wait(FLEET_SECONDS):
            if self._listeners:
                fleet_copies.sync_if_possible()

    async def stream(self, is_the_same_viewer: Callable[[], bool]) -> AsyncIterator[str]:
        """Server-sent events. They carry no data, so a page that missed one loses nothing."""
        self._listeners += 1
        try:
            yield "retry: 2000\n\n"
            told, spoke = None, time.monotonic()
            while not self.closing.is_set():
                if not await run_in_threadpool(is_the_same_viewer):
                    yield "event: access\ndata: changed\n\n"  # the page asks who it is now
                    return
                if told != self._version:
                    told, spoke = self._version, time.monotonic()
                    yield f"event: change\ndata: {told}\n\n"
                elif time.monotonic() - spoke > HEARTBEAT_SECONDS:
                    spoke = time.monotonic()
                    yield ": still here\n\n"
                await asyncio.sleep(LOOK_SECONDS / 2)
        finally:
            self._listeners -= 1


def _signs() -> object:
    """SQLite counts other connections' commits. A dying supervisor commits nothing, but frees its lock."""
    try:
        held = [run_id for run_id in registry.ids_in(*SUPERVISED) if lock.is_held(run_id)]
        return query("PRAGMA data_version")[0][0], held
    except (HelmError, OSError) as error:
        return str(error)  # a change too: the page asks again, and shows the error


def board_app(access: Access, pulse: Pulse, *, demo: bool) -> ASGIApp:
    folder = plugin_root() / "status" / "board"
    page = (folder / "index.html").read_bytes()

    def front(request: Request) -> Response:
        token = request.query_params.get("token", "")
        if (viewer := access.viewer_of(token)).role:
            return _signed_in(access.cookie_for(viewer), token)
        if token and redeem(token):
            return _signed_in(access.cookie, access.owner)
        # The page holds no data. Without the cookie, it says how to get in.
        return Response(page, 200 if _viewer(access, request).role else 401, media_type="text/html")

    def changes(request: Request) -> Response:
        viewer = _admit(access, request, Role.READER)

        def is_the_same_viewer() -> bool:
            with suppress(HelmError):
                return _viewer(access, request) == viewer
            return False

        return StreamingResponse(pulse.stream(is_the_same_viewer), media_type="text/event-stream")

    def session(call: Call) -> object:
        viewer = {"member": call.member or None, "role": call.role.word}
        return viewer | {"read_only": call.role is Role.READER, "demo": demo, "version": __version__}

    routes = [*ROUTES, Route("GET", "/api/session", session, Role.READER)]
    app = Starlette(
        routes=[
            Path("/", front),
            Path("/api/events", changes),
            *(Path(each.path, _endpoint(access, each), methods=[each.method]) for each in routes),
            Mount("/static", StaticFiles(directory=folder)),
        ],
        exception_handlers=dict.fromkeys((HelmError, OSError, HTTPException, ClientDisconnect, 500), _failed),
    )
    app.router.redirect_slashes = False
    return _guarded(app, access)


def _guarded(app: ASGIApp, access: Access) -> ASGIApp:
    """Around all else, so that no reply lacks the headers and no request skips the check of its host."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(HEADERS | {"cache-control": caching})
            await send(message)

        try:
            access.check_host(Headers(scope=scope).get("host", ""))
        except Refused as refusal:
            await _failed(Request(scope), refusal)(scope, receive, with_headers)
        else:
            await app(scope, receive, with_headers)

    return guarded


def _signed_in(cookie: str, token: str) -> Response:
    """The redirect takes the token out of the address bar."""
    response = RedirectResponse("/", 303)
    response.set_cookie(cookie, token, COOKIE_SECONDS, httponly=True, samesite="strict")
    return response


def _viewer(access: Access, request: Request) -> Viewer:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return access.viewer_of(token) if scheme.lower() == "bearer" else access.viewer_with(request.cookies)


def _admit(access: Access, request: Request, needed: Role) -> Viewer:
    check_origin(request.headers)
    viewer = _viewer(access, request)
    check_role(viewer.role, needed)
    return viewer


def _endpoint(access: Access, route: Route) -> Callable[[Request], Awaitable[Response]]:
    def answer(request: Request, body: bytes) -> Response:
        role, member = _admit(access, request, route.needs)
        return _json(route.answer(Call(role, request.path_params, request.query_params, body, member)))

    async def endpoint(request: Request) -> Response:
        body = b""
        if route.method == "POST":  # a stranger's body is not read, and a role may change while one arrives
            await run_in_threadpool(_admit, access, request, route.needs)
            body = await _body(request)
        return await run_in_threadpool(answer, request, body)

    return endpoint


async def _body(request: Request) -> bytes:
    """A form on another page cannot send this type."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refused(415, "not_json", "the body must be JSON", "send Content-Type: application/json")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY:
            raise Refused(413, "too_large", "the body is over 1 MB", "put long text in a file, and name that")
    return bytes(body)


def _json(value: object, status: int = 200) -> Response:
    """All data leaves through here, errors too. Only `json` can write a file name that is not UTF-8."""
    return Response(json.dumps(redacted(value), default=_plain), status, media_type="application/json")


def _plain(value: object) -> object:
    return value.value if isinstance(value, AsTyped) else redacted(msgspec.to_builtins(value))


def _failed(request: Request, fault: Exception) -> Response:
    error = _explained(request, fault)
    errors = error.errors if isinstance(error, BadInputs) else [error]
    listed = [{"code": each.code, "message": each.message, "next_step": each.next_step} for each in errors]
    return _json({"errors": listed}, _status(error))


def _explained(request: Request, fault: Exception) -> HelmError:
    if isinstance(fault, HelmError):
        return fault
    if isinstance(fault, HTTPException):
        message = f"there is no route {request.method} {request.scope['path']:.200}"
        return Refused(fault.status_code, "no_route", message, "docs/board.md lists the routes")
    if isinstance(fault, OSError):
        return Refused(500, "system", str(fault), "check that the path can be used, and its disk has space")
    return Refused(500, "internal", "the board failed", "`helmctl serve` has printed why")


def _status(error: HelmError) -> int:
    if isinstance(error, Refused):
        return error.status
    if error.code in _NOT_FOUND:
        return 404
    return 400 if isinstance(error, BadInput) else 409
