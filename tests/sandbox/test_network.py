import base64
import shlex
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.sandbox.proxy import is_allowed, serving
from tests.support.documents import jumbles

FETCH = """
import http.client, os, sys, urllib.parse
way, address = sys.argv[1:]
proxy = urllib.parse.urlsplit(os.environ.get("https_proxy", "")).netloc
connection = http.client.HTTPConnection(address if way == "direct" else proxy)
if way == "tunnel":
    connection.set_tunnel(address)
try:
    connection.request("POST", f"http://{address}/a?b" if way == "plain" else "/a?b", "x" * 5)
    print(connection.getresponse().read().decode())
except OSError as error:
    print(error)
"""


def fetch(way, address):
    return shlex.join(["python", "-S", "-c", FETCH, way, address])


def test_with_no_allowed_host_there_is_no_network(site, server):
    web = server()
    assert "refused" in site.run(fetch("direct", web.address)).stdout
    assert web.seen == []


@pytest.mark.parametrize("way", ["plain", "tunnel", "direct"])
def test_only_the_allowed_server_is_reached(site, server, way):
    allowed, other = server(), server()
    script = f"{fetch(way, allowed.address)}; {fetch(way, other.address)}"
    first, second = site.run(script, allowed_hosts=(allowed.address,)).stdout.strip().splitlines()
    assert first == "served xxxxx"
    assert ("refused" if way == "direct" else f"port {other.server_port} is not in allowed_hosts") in second
    assert [line for line, _ in allowed.seen] == ["POST /a?b HTTP/1.1"]
    assert other.seen == []


def test_a_suites_own_server_works_inside(site, server):
    code = (
        "import http.server as h, threading, urllib.request as u\n"
        "s = h.HTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)\n"
        "threading.Thread(target=s.handle_request).start()\n"
        "print(u.urlopen(f'http://127.0.0.1:{s.server_port}/app.py').read().decode())"
    )
    done = site.run(shlex.join(["python", "-S", "-c", code]), allowed_hosts=(server().address,))
    assert done.stdout.strip() == "x = 1", done.stderr


@pytest.mark.parametrize(
    ("host", "port", "expected"),
    [
        ("example.org", 443, True),
        ("EXAMPLE.org.", 80, True),
        ("www.example.org", 443, False),
        ("example.org.example.com", 443, False),
        ("a.b.example.net", 443, True),
        ("example.net", 443, False),
        ("notexample.net", 443, False),
        ("other\0.example.net", 443, False),
        ("db.example.com", 5432, True),
        ("db.example.com", 22, False),
        ("::1", 8000, True),
    ],
)
def test_host_patterns(host, port, expected):
    allowed = ("example.org", "*.example.net", "db.example.com:5432", "[::1]:8000")
    assert is_allowed(host, port, allowed) is expected


@contextmanager
def proxy(allowed, environ):
    def ask(head):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(f"{folder}/proxy")
            client.sendall(f"{head}\r\n\r\n".encode())
            return client.makefile().read()

    with tempfile.TemporaryDirectory() as folder, serving(Path(folder, "proxy"), allowed, environ):
        yield ask


@pytest.mark.parametrize("head", ["nonsense", "GET /path HTTP/1.1", "CONNECT localhost:port HTTP/1.1"])
def test_a_malformed_request_is_refused(head):
    with proxy((), {}) as ask:
        assert ask(head).startswith("HTTP/1.1 400 ")


def test_an_allowed_server_that_is_down_is_named(server):
    web = server()
    web.shutdown()
    web.server_close()
    with proxy((web.address,), {}) as ask:
        assert "502 Helm's sandbox: cannot reach 127.0.0.1" in ask(f"CONNECT {web.address} HTTP/1.1")


def test_the_users_own_proxy_carries_allowed_requests_only(server):
    outer = server()
    address = "://".join(["http", f"me:p%40ss@{outer.address}"])
    with proxy(("packages.test",), {"HTTPS_PROXY": address, "http_proxy": address}) as ask:
        assert "served" in ask("CONNECT packages.test:443 HTTP/1.1")
        assert "served" in ask("GET http://packages.test/a HTTP/1.1\r\nHost: other.test")
        assert " 403 " in ask("CONNECT other.test:443 HTTP/1.1")
    lines, headers = zip(*outer.seen, strict=True)
    assert lines == ("CONNECT packages.test:443 HTTP/1.1", "GET http://packages.test/a HTTP/1.1")
    assert headers[1].get_all("Host") == ["packages.test"]
    assert base64.b64decode(headers[0]["Proxy-Authorization"].split()[1]) == b"me:p@ss"


REQUEST_PIECES = ["GET ", "CONNECT ", "http://", "host", "99999", " HTTP/1.1", "\r\n", *":/@[] \0\xff"]


def test_any_request_for_a_host_that_is_not_allowed_gets_a_refusal():
    @given(jumbles(REQUEST_PIECES[:2]), jumbles(REQUEST_PIECES), st.sampled_from(["", " HTTP/1.1\r\n\r\n"]))
    def ask(start, middle, end):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(f"{folder}/proxy")
            client.sendall((start + middle + end).encode("latin-1"))
            client.shutdown(socket.SHUT_WR)
            assert client.recv(12) in (b"HTTP/1.1 400", b"HTTP/1.1 403")

    with tempfile.TemporaryDirectory(dir="/tmp") as folder, serving(Path(folder, "proxy"), [], {}):
        ask()
