"""Passes a hook's event to the run's supervisor, and prints its answer.

It runs twice for each tool call, so it imports only what is built into Python.
"""

import _socket
import posix
import sys

SIGTERM = 15
# Less than the hook's own timeout, after which Claude Code would let the call go on.
PATIENCE_SECONDS = 540


def ask(event: bytes) -> bytes:
    link = _socket.socket(_socket.AF_UNIX)
    link.settimeout(PATIENCE_SECONDS)
    link.connect(posix.environ[b"HELMCTL_SOCKET"])
    link.sendall(event)
    link.shutdown(_socket.SHUT_WR)
    return b"".join(iter(lambda: link.recv(65536), b""))


def main() -> int:
    try:
        answer = ask(sys.stdin.buffer.read())
    except (OSError, KeyError):
        answer = b""
    if answer.endswith(b"\0"):
        sys.stdout.buffer.write(answer[:-1])
        return 0
    # A failed hook alone stops neither reading nor spending.
    print("Helm's supervisor did not answer, so this session ends.", file=sys.stderr)
    try:
        if (session := int(posix.environ[b"CLAUDE_PID"])) > 1:
            posix.kill(session, SIGTERM)
    except (OSError, KeyError, ValueError):
        pass
    return 2


if __name__ == "__main__":
    sys.exit(main())
