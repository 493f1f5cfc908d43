"""Real receivers on loopback: a webhook and an SMTP server."""

import email
import email.policy
import json
import socket

import pytest
from aiosmtpd.controller import Controller


@pytest.fixture
def addresses(tmp_path, monkeypatch):
    """Writes the policy's `notify`."""
    policy = tmp_path / "policy.yaml"

    def write(*given):
        policy.write_text(json.dumps({"notify": given}))
        monkeypatch.setenv("HELMCTL_POLICY", str(policy))
        return policy

    return write


@pytest.fixture
def silent():
    """A socket that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


class Mailbox:
    def __init__(self, port):
        self.received = []
        self.address = f"mailto://127.0.0.1:{port}?from=helm@example.org&to=me@example.org"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mailbox():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    box = Mailbox(port)
    controller = Controller(
        box, hostname="127.0.0.1", port=port, server_hostname="localhost", ready_timeout=60
    )
    controller.start()
    yield box
    controller.stop()
