"""Real receivers on loopback: a webhook and an SMTP server."""

import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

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


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status == 200:
            self.server.received.append(body)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.received, server.statuses = [], []
        server.address = f"json://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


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
