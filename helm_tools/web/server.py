"""Serves the board from a thread, while the caller gets on with its own loop."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import uvicorn

from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person
from helm_tools.web import members
from helm_tools.web.access import LOOPBACK, Access, is_loopback, is_wildcard
from helm_tools.web.app import Pulse, board_app

USUAL_PORT = 7433
GRACE_SECONDS = 5


@contextmanager
def serving(host: str | None = None, port: int | None = None, *, demo: bool = False) -> Iterator[Access]:
    """With no port, it takes the usual one, or else any that is free. The links work from the start."""
    require_person("serve")
    host = LOOPBACK if host is None else host
    members.notice_removals()
    with _listening(host, port) as listener:
        access, pulse = Access(host, listener.getsockname()[1]), Pulse()
        config = uvicorn.Config(
            board_app(access, pulse, demo=demo),
            log_level="error",
            access_log=False,  # it would print the token
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        for job in (pulse.watch, pulse.follow_fleet):
            threading.Thread(target=job, daemon=True).start()
        try:
            yield access
        finally:
            pulse.closing.set()
            server.should_exit = True
            thread.join(2 * GRACE_SECONDS)


def _listening(host: str, port: int | None) -> socket.socket:
    if not host:  # the system would take it for every address
        raise BadInput("--host: it is empty", "name an address of this machine, or leave the option out")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        both = family == socket.AF_INET6 and is_wildcard(host)
        listener = socket.create_server(
            (host, USUAL_PORT if port is None else port), family=family, dualstack_ipv6=both
        )
    except (OSError, TypeError, ValueError) as error:
        taken = getattr(error, "errno", None) in (errno.EADDRINUSE, errno.EACCES)
        if taken and port is None:
            return _listening(host, 0)
        if taken:
            raise BadInput(f"--port: {port} is in use, or not allowed", "--port 0 takes a free one") from None
        raise BadInput(f'--host: cannot listen on "{host}"', "name an address of this machine") from None
    # asyncio does this only for sockets that it made. Without it, each small reply waits for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def links_text(access: Access, *, full: bool = True, read_only: bool = True) -> str:
    """The first link is the full one."""
    tokens = {"Board:    ": full and access.owner, "Read-only:": read_only and access.reader}
    return _listed(access, {label: token for label, token in tokens.items() if token})


def member_link_text(access: Access, role: str, token: str) -> str:
    lines = [_listed(access, {"Board:": token})]
    if role != "look":
        lines.append(
            "warning: steering and starting runs can run commands on this machine, as you.\n"
            "  give this link only to someone whom you would give a shell here"
        )
    if is_loopback(access.host):
        tunnel = f"ssh -L {access.port}:{access.host}:{access.port} THIS_MACHINE"
        lines.append(f"From another machine it needs a tunnel (`{tunnel}`), or `helmctl serve --host`.")
    return "\n".join(lines)


def _listed(access: Access, tokens: dict[str, str]) -> str:
    def links(host: str = "") -> list[str]:
        return [f"{label} {access.link(token, host)}" for label, token in tokens.items()]

    lines = links()
    if is_wildcard(access.host):
        lines += ["From another device:", *(f"  {link}" for host in _addresses() for link in links(host))]
    if not is_loopback(access.host):
        lines.append(
            "warning: other machines can reach the board, over plain HTTP. Whoever has a link that can "
            "steer, or can read this network's traffic, can run commands as you.\n  use it only on a network "
            "that you trust, such as a VPN; an SSH tunnel needs no --host"
        )
    return "\n".join(lines)


def _addresses() -> list[str]:
    found = [each for listed in psutil.net_if_addrs().values() for each in listed]
    return [each.address for each in found if each.family == socket.AF_INET and not is_loopback(each.address)]
