"""An HTTP proxy on a Unix socket that connects to the policy's `allowed_hosts` only.

An entry is `example.org`, `*.example.org`, or either with `:PORT`.
"""

import base64
import re
import socket
import socketserver
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

_HOST_NAME = re.compile(r"[a-z0-9_.:-]+")
CONNECT_SECONDS = 30
LONGEST_HEAD = 65536
_PER_HOP = ("connection", "keep-alive", "proxy-authorization", "proxy-connection", "host")


def _split(entry: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry)
    host, port = (found[1], int(found[2])) if found else (entry, None)
    return host.strip("[]").lower().rstrip("."), port


def is_allowed(host: str, port: int, allowed: Sequence[str]) -> bool:
    host = host.lower().rstrip(".")
    if not _HOST_NAME.fullmatch(host):  # a resolver may read less of an odd name than was matched
        return False
    return any(
        only_port in (None, port) and fnmatchcase(host, name) for name, only_port in map(_split, allowed)
    )


def loopback_ports(allowed: Sequence[str]) -> dict[int, str]:
    """This machine's services that are allowed by port. Their clients, a database's say, use no proxy."""
    return {port: host for host, port in map(_split, allowed) if port and host in ("localhost", "127.0.0.1")}


@dataclass(frozen=True)
class Request:
    method: str
    url: SplitResult
    host: str
    port: int
    headers: list[str]
    body_start: bytes

    @property
    def is_tunnel(self) -> bool:
        return self.method == "CONNECT"


@contextmanager
def serving(path: Path, allowed: Sequence[str], environ: Mapping[str, str]) -> Iterator[None]:
    """Serve until the exit, through the user's own proxy if `environ` names one."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError):  # the client went away
                _answer(self.request, allowed, environ)

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 128

    with Server(str(path), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _answer(client: socket.socket, allowed: Sequence[str], environ: Mapping[str, str]) -> None:
    try:
        request = _read(client)
    except ValueError:
        return _refuse(client, 400, "not a proxy request")
    if not is_allowed(request.host, request.port, allowed):
        return _refuse(client, 403, f"{request.host!a} port {request.port} is not in allowed_hosts")
    try:
        outer = _outer_proxy(request, environ)
        address = (outer.hostname, outer.port or 80) if outer else (request.host, request.port)
        remote = socket.create_connection(address, CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        return _refuse(client, 502, f"cannot reach {request.host} port {request.port}: {error}")
    with remote:
        remote.settimeout(None)
        if request.is_tunnel and not outer:
            client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        else:
            remote.sendall(_head(request, outer))
        remote.sendall(request.body_start)
        threading.Thread(target=_copy, args=[client, remote], daemon=True).start()
        return _copy(remote, client)


def _read(client: socket.socket) -> Request:
    data = b""
    while b"\r\n\r\n" not in data:
        if len(data) > LONGEST_HEAD or not (more := client.recv(8192)):
            raise ValueError("no whole head")
        data += more
    head, _, body_start = data.partition(b"\r\n\r\n")
    first, *headers = head.decode("latin-1").split("\r\n")
    method, target, _ = first.split(" ")
    url = urlsplit(f"https://{target}" if method == "CONNECT" else target)
    if not url.hostname or (method != "CONNECT" and url.scheme != "http"):
        raise ValueError("no host")
    return Request(
        method, url, url.hostname, url.port or (443 if method == "CONNECT" else 80), headers, body_start
    )


def _outer_proxy(request: Request, environ: Mapping[str, str]) -> SplitResult | None:
    def setting(name: str) -> str:
        return environ.get(name) or environ.get(name.upper(), "")

    direct = {"localhost", "127.0.0.1", *(name.strip(" *.") for name in setting("no_proxy").split(","))}
    if setting("no_proxy") == "*" or any(f".{request.host}".endswith(f".{name}") for name in direct):
        return None
    address = setting(f"{request.url.scheme}_proxy")
    return urlsplit(address if "://" in address else f"http://{address}") if address else None


def _head(request: Request, outer: SplitResult | None) -> bytes:
    """The request as it is passed on. One request to a connection, as the next may name another host."""
    authority = request.url.netloc.rpartition("@")[2]
    path = (request.url.path or "/") + (f"?{request.url.query}" if request.url.query else "")
    target = authority if request.is_tunnel else f"http://{authority}{path}" if outer else path
    lines = [f"{request.method} {target} HTTP/1.1", f"Host: {authority}"]
    if not request.is_tunnel:
        lines += [line for line in request.headers if line.partition(":")[0].lower() not in _PER_HOP]
        lines.append("Connection: close")
    if outer and outer.username:
        login = f"{unquote(outer.username)}:{unquote(outer.password or '')}"
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _refuse(client: socket.socket, status: int, reason: str) -> None:
    """Many clients show only the status line, so the reason is there too."""
    text = f"Helm's sandbox: {reason}"
    head = f"HTTP/1.1 {status} {text}\r\nContent-Length: {len(text) + 1}\r\nConnection: close\r\n\r\n"
    client.sendall(f"{head}{text}\n".encode("ascii", errors="replace"))
