"""Reads the policy's `allowed_hosts`: `example.org`, `*.example.org`, or either with `:PORT`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

_HOST_NAME = re.compile(r"[a-z0-9_.:-]+")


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
